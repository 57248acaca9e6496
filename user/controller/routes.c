/* Which routes each agent is to have. */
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

/* Routes from before a restart stay until their jobs have had time to come back. */
static void order(struct ws_box *box, json_t *needed)
{
	json_t *routes = json_object();

	if (ws_now_ns() < box->orphans_end_ns)
		json_object_update(routes, box->orphan_routes);
	json_object_update(routes, needed);
	if (!json_equal(routes, box->routes))
		box->session->send(box->session, json_pack("{sO}", "routes", routes));
	json_decref(box->routes);
	box->routes = routes;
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
	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.routes)
			order(box, box->agent.node < 0 ? NULL : by_node[box->agent.node]);
	}
	for (int node = 0; controller->fabric && node < controller->fabric->node_count; node++)
		json_decref(by_node[node]);
	free(by_node);
}
