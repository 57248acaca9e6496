/* Admits requests, and hands each to its handler. */
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"

#define TICKS_PER_CHORES 5

int ws_controller_init(struct ws_controller *controller)
{
	TAILQ_INIT(&controller->boxes);
	TAILQ_INIT(&controller->jobs);
	LIST_INIT(&controller->viewers);
	TAILQ_INIT(&controller->paths.jobs);
	TAILQ_INIT(&controller->placement.reservations);
	if (!controller->fabric)
		return 0;

	int ends = 2 * controller->fabric->link_count;

	controller->end_addresses = ws_zeros(ends, sizeof(*controller->end_addresses));
	controller->heard_ns = ws_zeros(ends, sizeof(*controller->heard_ns));
	ws_traffic_open(&controller->traffic, controller->fabric);
	ws_traffic_update(&controller->traffic, ws_now_ns());
	controller->hosts = ws_index_hosts(controller->fabric);
	ws_paths_open(controller);
	return ws_reservations_open(controller) ?: ws_routed_load(controller);
}

void ws_controller_end(struct ws_controller *controller)
{
	if (!controller->fabric)
		return;
	ws_reservations_close(controller);
	ws_routed_end(controller);
	ws_paths_close(controller);
	json_decref(controller->hosts);
	free(controller->end_addresses);
	free(controller->heard_ns);
	ws_traffic_close(&controller->traffic);
}

/* Takes the same time wherever the first difference lies. */
static int check_token(const struct ws_controller *controller, const char *offered)
{
	char padded[WS_TOKEN_BYTES] = "";
	unsigned difference = 0;

	snprintf(padded, sizeof(padded), "%s", offered);
	for (size_t i = 0; i < sizeof(padded); i++)
		difference |= padded[i] ^ controller->token[i];
	return difference ? ws_fail(EACCES, "wrong token") : 0;
}

/* For a client that only wants to know whether its token will do. */
static int acknowledge(struct ws_session *session, const json_t *request)
{
	(void)request;
	session->send(session, json_object());
	return 0;
}

static int dispatch(struct ws_session *session, const json_t *request)
{
	static const struct {
		const char *verb;
		bool needs_token;
		int (*handle)(struct ws_session *session, const json_t *request);
	} handlers[] = {
		{ "show", false, ws_report_request },
		{ "check", true, acknowledge },
		{ "enlist", true, ws_box_enlist },
		{ "counters", false, ws_report_take_counters },
		{ "loads", false, ws_steering_take_loads },
		{ "carriers", false, ws_paths_take_carriers },
		{ "flows", false, ws_routed_take_flows },
		{ "route", true, ws_routed_add },
		{ "unroute", true, ws_routed_delete },
		{ "flows-of", false, ws_routed_report },
		{ "place", true, ws_placed_add },
		{ "release", true, ws_placed_release },
		{ "reservations", false, ws_placed_report },
		{ "plan", true, ws_job_plan },
		{ "keep", false, ws_job_keep },
		{ "phase", false, ws_tenancy_take_phase },
		{ "progress", false, ws_steering_take_progress },
		{ "waits", false, ws_job_take_waits },
	};
	const char *verb = ws_text_in(request, "request");

	if (!json_is_object(request))
		return ws_fail(EPROTO, "a request is a JSON object on one line");
	if (ws_number_in(request, "version") != WS_VERSION)
		return ws_fail(EPROTO,
			       "it speaks protocol version %d, and this client version %lld",
			       WS_VERSION, ws_number_in(request, "version"));
	for (size_t i = 0; i < WS_COUNT_OF(handlers); i++) {
		if (strcmp(verb, handlers[i].verb) != 0)
			continue;
		if (handlers[i].needs_token &&
		    check_token(session->controller, ws_text_in(request, "token")))
			return -EACCES;
		return handlers[i].handle(session, request);
	}
	return ws_fail(EPROTO, "there is no request '%.40s'", verb);
}

void ws_session_handle(struct ws_session *session, const json_t *request)
{
	int status = dispatch(session, request);

	if (!status)
		return;

	json_t *refusal = ws_failure_message(status);

	json_object_set(refusal, "number", json_object_get(request, "number"));
	session->send(session, refusal);
}

void ws_session_end(struct ws_session *session)
{
	if (session->census)
		LIST_REMOVE(session, viewer_link);
	if (session->awaited)
		ws_reservation_dismiss(session->controller, session->awaited);
	if (session->job)
		ws_job_leave(session->job);
	if (session->box)
		ws_box_leave(session->box);
}

void ws_controller_tick(struct ws_controller *controller)
{
	ws_steering_review(controller);
	ws_sharing_step(controller);
	ws_placed_review(controller);
	if (controller->ticks++ % TICKS_PER_CHORES)
		return;
	ws_leases_expire(controller);
	ws_routed_review(controller);
	ws_paths_settle(controller);
	ws_routes_order(controller);
	ws_links_order_probes(controller);
	ws_report_answer_viewers(controller);
}
