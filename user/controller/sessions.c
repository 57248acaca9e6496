/* Admits requests, and hands each to its handler. */
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"

#define TICKS_PER_CHORES 5
#define REQUESTS_PER_SECOND 500
#define REQUESTS_AT_ONCE 2000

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

/* What has a job's token has an allowance for each group. All that lack a job share theirs. */
static int check_rate(struct ws_session *session)
{
	const int64_t each_ns = WS_SECOND / REQUESTS_PER_SECOND;
	int64_t now_ns = ws_now_ns();

	if (session->grant.role == WS_OPERATOR)
		return 0;

	int64_t *busy_ns = session->job ? &session->job->busy_ns :
					  &session->controller->busy_ns[session->grant.role];

	if (*busy_ns >= now_ns + REQUESTS_AT_ONCE * each_ns)
		return ws_fail(EAGAIN,
			       "it takes at most %d requests a second without the operator's token",
			       REQUESTS_PER_SECOND);
	*busy_ns = MAX(*busy_ns, now_ns) + each_ns;
	return 0;
}

/* A request that needs no token acts on its session's own job or agent, or only reads. */
static int admit(struct ws_session *session, const json_t *request, enum ws_role needed)
{
	int status = needed == WS_STRANGER ?
			     0 :
			     ws_grant_read(session->controller->token, ws_text_in(request, "token"),
					   &session->grant);

	if (!status && session->grant.role < needed)
		return ws_fail(EACCES, "that needs the operator's token, and this is a job's");
	return status;
}

static int grant(struct ws_session *session, const json_t *request)
{
	char token[WS_TOKEN_BYTES];
	int status = ws_grant_write(session->controller->token, request, token);

	if (status)
		return status;
	ws_log("job", ws_text_in(request, "name"), "has been given a token");
	session->send(session, json_pack("{ss}", "token", token));
	return 0;
}

/* For a client that only wants to know whether its token will do. */
static int acknowledge(struct ws_session *session, const json_t *request)
{
	(void)request;
	session->send(session, json_object());
	return 0;
}

static int check_form(const json_t *request)
{
	if (!json_is_object(request))
		return ws_fail(EPROTO,
			       "a request is a JSON object on one line, nested at most %d deep",
			       JSON_PARSER_MAX_DEPTH);
	if (ws_number_in(request, "version") != WS_VERSION)
		return ws_fail(EPROTO,
			       "it speaks protocol version %d, and this client version %lld",
			       WS_VERSION, ws_number_in(request, "version"));
	return 0;
}

static int dispatch(struct ws_session *session, const json_t *request)
{
	static const struct {
		const char *verb;
		enum ws_role needed;
		int (*handle)(struct ws_session *session, const json_t *request);
	} handlers[] = {
		{ "show", WS_STRANGER, ws_report_request },
		{ "check", WS_JOB, acknowledge },
		{ "grant", WS_OPERATOR, grant },
		{ "enlist", WS_OPERATOR, ws_box_enlist },
		{ "counters", WS_STRANGER, ws_report_take_counters },
		{ "loads", WS_STRANGER, ws_steering_take_loads },
		{ "carriers", WS_STRANGER, ws_paths_take_carriers },
		{ "flows", WS_STRANGER, ws_routed_take_flows },
		{ "route", WS_OPERATOR, ws_routed_add },
		{ "unroute", WS_OPERATOR, ws_routed_delete },
		{ "flows-of", WS_STRANGER, ws_routed_report },
		{ "place", WS_OPERATOR, ws_placed_add },
		{ "release", WS_OPERATOR, ws_placed_release },
		{ "reservations", WS_STRANGER, ws_placed_report },
		{ "plan", WS_JOB, ws_job_plan },
		{ "keep", WS_STRANGER, ws_job_keep },
		{ "phase", WS_STRANGER, ws_tenancy_take_phase },
		{ "progress", WS_STRANGER, ws_steering_take_progress },
		{ "waits", WS_STRANGER, ws_job_take_waits },
	};
	const char *verb = ws_text_in(request, "request");
	size_t i = 0;

	while (i < WS_COUNT_OF(handlers) && strcmp(verb, handlers[i].verb) != 0)
		i++;

	int status = check_form(request);

	if (!status && i == WS_COUNT_OF(handlers))
		status = ws_fail(EPROTO, "there is no request '%.40s'", verb);
	status = status ?: admit(session, request, handlers[i].needed);
	/* Refusals count too, against the allowance of the token that it has just shown. */
	status = check_rate(session) ?: status;
	return status ?: handlers[i].handle(session, request);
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
