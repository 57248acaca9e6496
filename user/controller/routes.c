/* Which routes each agent is to have, and which of its switchable links. */
#include "user/base/base.h"
#include "user/controller/controller.h"

static void add_pins(const struct ws_controller *controller, const struct ws_footprint *plan,
		     json_t **by_node)
{
	for (int i = 0; i < plan->pin_count; i++) {
		const struct ws_pin *pin = &plan->pins[i];
		const struct ws_ip *next_hop = &controller->end_addresses[pin->end ^ 1];

		if (ws_ip_is_set(next_hop))
			json_object_set_new(by_node[ws_node_at(controller->fabric, pin->end)],
					    ws_ip_text(&pin->to).text, ws_json_ip(next_hop));
	}
}

/* Routes from before a restart stay until their jobs, and the other agents, have had time to
 * return. */
static void order(struct ws_box *box, json_t *of_plans, json_t *of_flows)
{
	json_t *routes = json_object();

	if (ws_now_ns() < box->orphans_end_ns)
		json_object_update(routes, box->orphan_routes);
	json_object_update(routes, of_plans);
	json_object_update(routes, of_flows);
	if (!json_equal(routes, box->routes))
		box->session->send(box->session, json_pack("{sO}", "routes", routes));
	json_decref(box->routes);
	box->routes = routes;
}

/* A route that has been ordered anew is no orphan, and goes when its job does. */
static void adopt_orphans(struct ws_box *box, json_t *routes)
{
	const char *key;
	json_t *next_hop;

	json_object_foreach(json_object_size(box->orphan_routes) ? routes : NULL, key, next_hop)
		json_object_del(box->orphan_routes, key);
}

static void order_box(const struct ws_controller *controller, struct ws_box *box, json_t *of_plans)
{
	const struct ws_paths *paths = &controller->paths;
	int node = box->agent.node;
	int leaf = node < 0 ? WS_NO_LEAF : paths->spread.lanes.leaf_of[node];
	bool is_leaf = leaf >= 0 && paths->spread.lanes.leaf_nodes[leaf] == node;
	json_t *watched = json_incref(is_leaf ? paths->watched[leaf] : NULL) ?: json_object();
	json_t *switches = ws_circuits_switches(controller, box);

	if (json_object_size(switches) && !json_equal(switches, box->switches))
		box->session->send(box->session, json_pack("{sO}", "switch", switches));
	json_decref(box->switches);
	box->switches = switches;
	if (box->routes) {
		order(box, of_plans, is_leaf ? paths->routes[leaf] : NULL);
		adopt_orphans(box, is_leaf ? paths->routes[leaf] : NULL);
		adopt_orphans(box, of_plans);
	}
	if (!json_equal(watched, box->watched))
		box->session->send(box->session, json_pack("{sO}", "watch", watched));
	json_decref(box->watched);
	box->watched = watched;
}

void ws_routes_order(const struct ws_controller *controller)
{
	if (controller->is_stopping)
		return;

	json_t **by_node = ws_zeros(controller->fabric ? controller->fabric->node_count : 0,
				    sizeof(void *));
	const struct ws_job *job;
	struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.node >= 0 && !by_node[box->agent.node])
			by_node[box->agent.node] = json_object();
	}
	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (!controller->fabric)
			break;
		add_pins(controller, &job->sender.in_use, by_node);
		add_pins(controller, &job->sender.proposed, by_node);
	}
	ws_circuits_add_routes(controller, by_node);
	TAILQ_FOREACH(box, &controller->boxes, link)
		order_box(controller, box, box->agent.node < 0 ? NULL : by_node[box->agent.node]);
	for (int node = 0; controller->fabric && node < controller->fabric->node_count; node++)
		json_decref(by_node[node]);
	free(by_node);
}
