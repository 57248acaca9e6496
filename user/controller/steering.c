/* Follows the traffic on the operator's fabric, and finds the jobs that could do better. */
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/plan/survey.h"

#define AGENTS_PER_REPORT 128 /* more report less often */
#define JOBS_PER_TICK 16
#define NUDGES_PER_TICK 2 /* each costs a plan */
#define NUDGE_PAUSE_NS WS_REPORT_NS

int64_t ws_steering_period_ns(const struct ws_controller *controller)
{
	const struct ws_box *box;
	int count = 0;

	if (!controller->fabric || !controller->planner->watches)
		return 0;
	TAILQ_FOREACH(box, &controller->boxes, link)
		count++;
	return (int64_t)WS_REPORT_NS * howmany(count, AGENTS_PER_REPORT);
}

void ws_steering_survey(struct ws_controller *controller)
{
	struct ws_agent *agents;

	if (!controller->fabric)
		return;

	int count = ws_boxes_list_agents(controller, &agents);

	ws_survey(controller->fabric, agents, count, controller->end_addresses);
	free(agents);
}

/* Behind a switch, one sender's queue may be on its own link. */
static int64_t queue_in(const json_t *port, bool is_shared)
{
	return ws_number_in(port, "senders") > is_shared ? MAX(ws_number_in(port, "queue_ns"), 0) :
							   WS_UNKNOWN_NS;
}

/* A link's far end knows best what it carries. Where that is silent, the near end will do. */
static void take_port(struct ws_controller *controller, int end, const json_t *port)
{
	const struct ws_fabric *fabric = controller->fabric;
	struct ws_traffic *traffic = &controller->traffic;
	bool is_down = ws_flag_in(port, "down");
	bool is_shared = fabric->nodes[ws_node_across(fabric, end)].kind == WS_SWITCH;

	ws_traffic_read(traffic, end ^ 1,
			(struct ws_reading){ (double)MAX(ws_number_in(port, "in_bps"), 0),
					     queue_in(port, is_shared), is_down });
	controller->heard_ns[end] = traffic->now_ns;
	if (traffic->now_ns >
	    controller->heard_ns[end ^ 1] + 10 * ws_steering_period_ns(controller))
		ws_traffic_read(traffic, end,
				(struct ws_reading){ (double)MAX(ws_number_in(port, "out_bps"), 0),
						     WS_UNKNOWN_NS, is_down });
}

int ws_steering_take_loads(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;

	if (!session->box)
		return ws_fail(EACCES, "only an agent that has enlisted has loads");
	if (!controller->fabric || session->box->agent.node < 0)
		return 0;
	WS_EACH_END(end, controller->fabric, session->box->agent.node) {
		const json_t *port =
			json_object_get(json_object_get(request, "ports"),
					ws_ip_text(&controller->end_addresses[end]).text);

		if (port)
			take_port(controller, end, port);
	}
	return 0;
}

int ws_steering_take_progress(struct ws_session *session, const json_t *request)
{
	double elapsed_ns = (double)MAX(ws_number_in(request, "elapsed_ns"), 1);
	double duty = (double)ws_number_in(request, "flowing_ns") / elapsed_ns;
	struct ws_job *job = session->job;
	double tree_bps[WS_MAX_TREES];
	double all_bps = 0;

	if (!job || (job->in_use.number && ws_number_in(request, "plan") != job->in_use.number))
		return 0;
	for (int tree = 0; tree < WS_MAX_TREES; tree++) {
		json_int_t bytes =
			json_integer_value(json_array_get(json_object_get(request, "bytes"), tree));

		tree_bps[tree] = MIN(8e9 * (double)MAX(bytes, 0) / elapsed_ns, WS_FASTEST_BPS);
		all_bps += tree_bps[tree];
	}
	ws_tenancy_note_progress(job, all_bps, duty, ws_number_in(request, "path_ns"));
	ws_sender_report(&job->sender, tree_bps, MIN(MAX(duty, 1e-6), 1));
	return 0;
}

void ws_steering_review(struct ws_controller *controller)
{
	struct ws_traffic *traffic = &controller->traffic;
	int nudges = NUDGES_PER_TICK;

	if (!ws_steering_period_ns(controller))
		return;
	ws_traffic_update(traffic, ws_now_ns());
	for (int turn = 0; turn < JOBS_PER_TICK && nudges; turn++) {
		struct ws_job *next = TAILQ_FIRST(&controller->jobs);
		struct ws_job *job;

		TAILQ_FOREACH(job, &controller->jobs, link)
			next = job->review_ns < next->review_ns ? job : next;
		if (!next || next->review_ns >= traffic->now_ns)
			return;
		next->review_ns = traffic->now_ns;
		if (ws_traffic_is_stale(traffic, &next->sender)) {
			next->review_ns += NUDGE_PAUSE_NS;
			ws_job_nudge(next);
			nudges--;
		}
	}
}
