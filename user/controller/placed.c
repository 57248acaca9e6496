/* The requests of `wiresum place`. A reservation ends with its job, or else with its lease. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/controller/controller.h"

#define MOST_RESERVATIONS 10000
#define MOST_HOSTS 1024
#define LEAST_BPS 1000000
#define SETUP_NS (8 * WS_SECOND)

static struct ws_reservation *named(const struct ws_controller *controller, const char *name)
{
	struct ws_reservation *one;

	TAILQ_FOREACH(one, &controller->placement.reservations, link) {
		if (!strcmp(ws_text_in(one->record, "name"), name))
			break;
	}
	return one;
}

static json_t *describe(const struct ws_controller *controller, const struct ws_reservation *one)
{
	const struct ws_fabric *fabric = controller->fabric;
	json_t *hosts = json_array();
	json_t *links = json_array();

	for (int i = 0; i < one->tree.count; i++) {
		const struct ws_twig *twig = &one->tree.twigs[i];

		if (ws_is_host_twig(fabric, twig))
			json_array_append_new(
				hosts,
				json_string(ws_launch_name(&fabric->nodes[twig->node]).text));
		if (twig->parent >= 0)
			json_array_append_new(
				links,
				json_pack("{ss ss sb}", "from", fabric->nodes[twig->node].name,
					  "to",
					  fabric->nodes[ws_node_across(fabric, twig->end)].name,
					  "switched", fabric->links[twig->end / 2].is_switchable));
	}
	return json_pack("{ss ss so so? so? so sb sO? so?}", "name",
			 ws_text_in(one->record, "name"), "kind", ws_text_in(one->record, "kind"),
			 "hosts", hosts, "compute",
			 one->need.compute ? json_integer(one->need.compute) : NULL, "rate_bps",
			 one->need.rate_bps ? ws_json_u64(one->need.rate_bps) : NULL, "links",
			 links, "running", one->jobs > 0, "ends_at",
			 json_object_get(one->record, "ends_at"), "trouble",
			 *one->trouble ? ws_json_text(one->trouble) : NULL);
}

json_t *ws_placed_describe(const struct ws_controller *controller)
{
	const struct ws_reservation *one;
	json_t *all = json_array();

	TAILQ_FOREACH(one, &controller->placement.reservations, link) {
		if (!one->is_spent)
			json_array_append_new(all, describe(controller, one));
	}
	return all;
}

static bool is_over(const struct ws_reservation *one, bool is_wanted)
{
	bool is_done = ws_flag_in(one->record, "has_run") && !ws_flag_in(one->record, "keep");

	if (one->jobs || one->asker)
		return false;
	return (is_wanted && one->is_spent) ||
	       ((is_done || ws_term_is_over(one->record)) && ws_now_ns() >= one->spare_ns);
}

static void end_those_over(struct ws_controller *controller, bool are_wanted)
{
	int count = controller->placement.count;

	for (struct ws_reservation *next = TAILQ_FIRST(&controller->placement.reservations);
	     next;) {
		struct ws_reservation *one = next;

		next = TAILQ_NEXT(one, link);
		if (!is_over(one, are_wanted))
			continue;
		ws_log("reservation", ws_text_in(one->record, "name"), "has ended");
		ws_reservation_dismiss(controller, one);
	}
	if (count == controller->placement.count)
		return;
	ws_routes_order(controller);
	if (ws_reservations_save(controller))
		fprintf(stderr, "%s\n", ws_error());
}

static void answer(struct ws_controller *controller, struct ws_reservation *one)
{
	struct ws_session *asker = one->asker;
	int status = ws_circuits_confirm(controller, one);

	if (status == -EAGAIN && ws_now_ns() < one->give_up_ns)
		return;
	asker->awaited = NULL;
	one->asker = NULL;
	status = status ?: ws_reservations_save(controller);
	if (!status) {
		ws_log("reservation", ws_text_in(one->record, "name"), "has %d hosts",
		       one->need.hosts);
		asker->send(asker, describe(controller, one));
		return;
	}
	ws_set_error("%s, so nothing is reserved", ws_error());
	asker->send(asker, ws_failure_message(status));
	ws_reservation_dismiss(controller, one);
	ws_routes_order(controller);
}

void ws_placed_review(struct ws_controller *controller)
{
	if (!controller->fabric)
		return;
	for (struct ws_reservation *next = TAILQ_FIRST(&controller->placement.reservations);
	     next;) {
		struct ws_reservation *one = next;

		next = TAILQ_NEXT(one, link);
		if (one->asker)
			answer(controller, one);
	}
	end_those_over(controller, false);
	ws_speeds_save(controller);
}

static int read_need(const json_t *request, struct ws_need *need)
{
	json_int_t hosts = ws_number_in(request, "count");
	json_int_t compute = ws_number_in(request, "compute");
	json_int_t rate_bps = ws_number_in(request, "rate_bps");

	if (hosts < 1 || hosts > MOST_HOSTS || compute < 0 || compute > WS_MOST_COMPUTE)
		return ws_fail(EINVAL, "a job has 1 to %d hosts, and up to %d of compute on each",
			       MOST_HOSTS, WS_MOST_COMPUTE);
	if (rate_bps && (hosts < 2 || hosts > WS_MOST_JOINED_HOSTS || rate_bps < LEAST_BPS))
		return ws_fail(EINVAL, "a job with a rate has 2 to %d hosts, and 1 Mbit/s or more",
			       WS_MOST_JOINED_HOSTS);
	*need = (struct ws_need){ (int)hosts, compute, rate_bps };
	return 0;
}

static int check_room(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	const char *name = ws_text_in(request, "name");
	int status = ws_need_topology(controller, "reservations") ?: ws_check_job_name(name);

	if (status)
		return status;
	end_those_over(controller, true);
	if (session->awaited)
		return ws_fail(EBUSY, "one reservation at a time");
	if (named(controller, name))
		return ws_fail(EEXIST, "job '%s' has a reservation already: release it first",
			       name);
	if (controller->placement.count >= MOST_RESERVATIONS)
		return ws_fail(E2BIG, "it holds at most %d reservations", MOST_RESERVATIONS);
	return ws_speeds_check_kind(controller, ws_text_in(request, "kind"));
}

int ws_placed_add(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	struct ws_embedding tree = {};
	struct ws_need need = {};
	int status = read_need(request, &need) ?: check_room(session, request);

	status = status ?: ws_choose_place(controller, request, &need, &tree);
	if (status)
		return status;

	struct ws_reservation *new = ws_reservation_admit(
		controller,
		json_pack("{ss ss sI so si sb so* so}", "name", ws_text_in(request, "name"), "kind",
			  ws_text_in(request, "kind"), "compute", (json_int_t)need.compute,
			  "rate_bps", ws_json_u64(need.rate_bps), "meter",
			  (int)(ws_random_u64() >> 33), "keep", ws_flag_in(request, "keep"),
			  "ends_at", ws_end_of_term(request), "tree",
			  ws_tree_record(controller->fabric, &tree)));

	free(tree.twigs);
	new->asker = session;
	new->give_up_ns = ws_deadline(SETUP_NS);
	session->awaited = new;
	ws_routes_order(controller);
	answer(controller, new);
	return 0;
}

static int find(const struct ws_controller *controller, const json_t *request,
		struct ws_reservation **found)
{
	*found = named(controller, ws_text_in(request, "name"));
	return *found && !(*found)->asker ? 0 :
					    ws_fail(ENOENT, "no job '%.200s' has a reservation",
						    ws_text_in(request, "name"));
}

/* No link is taken from a job that runs. */
int ws_placed_release(struct ws_session *session, const json_t *request)
{
	struct ws_reservation *one;

	if (find(session->controller, request, &one))
		return -ENOENT;

	bool is_running = one->jobs;

	json_object_update_new(one->record, json_pack("{sb sb}", "keep", false, "has_run", true));
	one->is_spent = !is_running;
	end_those_over(session->controller, true);

	int status = ws_reservations_save(session->controller);

	if (!status)
		session->send(session, json_pack("{sb}", "running", is_running));
	return status;
}

int ws_placed_report(struct ws_session *session, const json_t *request)
{
	const struct ws_controller *controller = session->controller;
	struct ws_reservation *one;

	if (ws_need_topology(controller, "reservations"))
		return -EINVAL;
	if (!json_object_get(request, "name")) {
		session->send(session,
			      json_pack("{ss ss so so}", "learner", controller->learner->name,
					"embedder", controller->embedder->name, "reservations",
					ws_placed_describe(controller), "speeds",
					ws_speeds_describe(controller)));
		return 0;
	}
	if (find(controller, request, &one))
		return -ENOENT;
	if (*one->trouble)
		return ws_fail(ENOENT, "%s", one->trouble);
	session->send(session, describe(controller, one));
	return 0;
}
