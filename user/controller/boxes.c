/* Agents, as they come and go. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/proto/networks.h"

struct ws_box *ws_box_with_id(const struct ws_controller *controller, int id)
{
	struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.id == id)
			break;
	}
	return box;
}

/* An interface that is taken down has no addresses. */
bool ws_box_has_lost(const struct ws_box *box, const struct ws_ip *address)
{
	return box && ws_ip_is_set(address) &&
	       (json_object_get(box->dead_addresses, ws_ip_text(address).text) ||
		!ws_network_at(box->agent.networks, box->agent.network_count, address));
}

int ws_boxes_list_agents(const struct ws_controller *controller, struct ws_agent **agents)
{
	const struct ws_box *box;
	int count = 0;

	*agents = NULL;
	TAILQ_FOREACH(box, &controller->boxes, link)
		WS_APPEND(*agents, count, box->agent);
	return count;
}

/* Stages from before a restart go on running until their jobs have moved to new plans. */
static void adopt_stages(struct ws_box *box, const json_t *stages)
{
	bool is_taken[WS_MAX_STAGES] = {};

	for (size_t i = 0; i < json_array_size(stages); i++) {
		struct ws_lease *lease = ws_zeros(1, sizeof(*lease));

		lease->expires_ns = ws_deadline(WS_ORPHAN_NS);
		if (ws_order_from_json(json_array_get(stages, i), box->pool, &lease->order) ||
		    is_taken[lease->order.stage.index]) {
			free(lease);
			continue;
		}
		is_taken[lease->order.stage.index] = true;
		LIST_INSERT_HEAD(&box->leases, lease, link);
	}
}

/* An agent may give up a connection, and come back, before the controller has missed it. */
static void forget_earlier_self(const struct ws_box *box)
{
	struct ws_box *earlier;

	TAILQ_FOREACH(earlier, &box->session->controller->boxes, link) {
		if (earlier != box && box->life && earlier->life == box->life) {
			ws_box_leave(earlier);
			return;
		}
	}
}

static struct ws_box *add_box(struct ws_session *session, const json_t *request)
{
	struct ws_box *box = ws_zeros(1, sizeof(*box));

	box->session = session;
	box->life = ws_number_in(request, "life");
	do
		box->agent.id = (int)(ws_random_u64() >> 33);
	while (ws_box_with_id(session->controller, box->agent.id));
	box->agent.xdp = ws_flag_in(request, "xdp");
	if (json_is_object(json_object_get(request, "routes")))
		box->orphan_routes = json_incref(json_object_get(request, "routes"));
	box->agent.routes = box->agent.xdp && box->orphan_routes;
	box->orphans_end_ns = ws_deadline(WS_ORPHAN_NS);
	box->routes = json_incref(box->orphan_routes);
	box->agent.seen = session->remote_ip;
	box->pool = (struct ws_pool_size){ ws_number_in(request, "slots"),
					   ws_number_in(request, "rows") };
	adopt_stages(box, json_object_get(request, "stages"));
	TAILQ_INSERT_TAIL(&session->controller->boxes, box, link);
	return box;
}

/* An agent enlists again whenever its addresses change. */
int ws_box_enlist(struct ws_session *session, const json_t *request)
{
	const struct ws_fabric *fabric = session->controller->fabric;
	const json_t *listed = json_object_get(request, "networks");
	int count = (int)MIN(json_array_size(listed), WS_MAX_NETWORKS);
	struct ws_network *networks = ws_zeros(count, sizeof(*networks));
	struct ws_box *box = session->box = session->box ?: add_box(session, request);

	for (int i = 0; i < count; i++)
		networks[i] = ws_network_from_json(json_array_get(listed, i));
	free((void *)box->agent.networks);
	box->agent.networks = networks;
	box->agent.network_count = count;
	box->agent.capacity_bps = MAX(ws_number_in(request, "capacity_bps"), 0);

	int node = box->agent.node = fabric ? ws_agent_node(fabric, &box->agent) : -1;

	snprintf(box->name, sizeof(box->name), "%s",
		 node < 0 ? ws_text_in(request, "name") : fabric->nodes[node].name);
	forget_earlier_self(box);
	ws_log("agent", box->name, "has enlisted%s",
	       fabric && node < 0 ? ", but no node of the topology has any of its addresses" : "");
	session->controller->needs_trails = true;
	ws_steering_survey(session->controller);
	ws_paths_survey(session->controller);
	ws_jobs_nudge(session->controller);
	return 0;
}

void ws_box_leave(struct ws_box *box)
{
	struct ws_controller *controller = box->session->controller;

	for (struct ws_lease *next = LIST_FIRST(&box->leases); next;) {
		struct ws_lease *lease = next;
		struct ws_job *job = ws_job_with_id(controller, lease->order.job);

		if (job && job->in_use.number == lease->order.plan)
			job->in_use.number = 0;
		if (job && job->on_trial.number == lease->order.plan)
			job->on_trial.number = 0;
		next = LIST_NEXT(lease, link);
		free(lease);
	}
	ws_log("agent", box->name, "has gone");
	TAILQ_REMOVE(&controller->boxes, box, link);
	box->session->box = NULL;
	free((void *)box->agent.networks);
	json_decref(box->report);
	json_decref(box->routes);
	json_decref(box->watched);
	json_decref(box->switches);
	json_decref(box->dead_addresses);
	json_decref(box->orphan_routes);
	free(box);
	controller->needs_trails = true;
	ws_steering_survey(controller);
	ws_paths_survey(controller);
	ws_jobs_nudge(controller);
}
