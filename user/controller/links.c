/* The fabric's links as telemetry shows them. */
#include <string.h>

#include "user/base/base.h"
#include "user/controller/controller.h"
#include "user/plan/trails.h"

#define MOST_CABLES 2000 /* of a larger topology, a report has only those that are measured */

void ws_links_order_probes(struct ws_controller *controller)
{
	uint64_t key = ws_random_u64();
	struct ws_trail *trails;
	struct ws_agent *agents;
	struct ws_box *box;

	if (!controller->needs_trails)
		return;
	controller->needs_trails = false;

	int count = ws_boxes_list_agents(controller, &agents);
	json_int_t period_ns = ws_steering_period_ns(controller);
	int trail_count = ws_plan_trails(agents, count, &trails);

	TAILQ_FOREACH(box, &controller->boxes, link) {
		json_t *own = json_array();

		for (int i = 0; i < trail_count; i++) {
			if (agents[trails[i].agent].id == box->agent.id)
				json_array_append_new(own, ws_trail_to_json(&trails[i].probe));
		}
		box->session->send(box->session,
				   json_pack("{s{so so sI}}", "probe", "key", ws_json_u64(key),
					     "trails", own, "report_ns", period_ns));
	}
	free(trails);
	free(agents);
}

static const struct ws_box *box_at(const struct ws_controller *controller, const struct ws_ip *ip)
{
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (ws_network_at(box->agent.networks, box->agent.network_count, ip))
			break;
	}
	return box;
}

json_t *ws_name_at(const struct ws_controller *controller, const struct ws_ip *ip)
{
	const struct ws_box *box = box_at(controller, ip);
	int node = controller->fabric ? ws_fabric_node_with(controller->fabric, ip) : -1;

	if (box)
		return ws_json_text(box->name);
	return node < 0 ? ws_json_ip(ip) : ws_json_text(controller->fabric->nodes[node].name);
}

static json_int_t rate_between(const struct ws_fabric *fabric, int node, const char *other)
{
	if (node < 0)
		return 0;
	WS_EACH_END(end, fabric, node) {
		if (!strcmp(fabric->nodes[ws_node_across(fabric, end)].name, other))
			return (json_int_t)fabric->links[end / 2].rate_bps;
	}
	return 0;
}

struct listing {
	json_t *links;
	json_t *listed; /* by one end's name, the other's */
};

/* What nobody has measured is null. */
static void add_link(struct listing *listing, const char *from, const char *to, json_int_t rate_bps,
		     json_t *load_bps, const json_t *inbound)
{
	json_t *ends = json_pack("{s{sb}}", from, to, true);

	json_array_append_new(listing->links,
			      json_pack("{so so so? sO? sO? sO?}", "from", ws_json_text(from), "to",
					ws_json_text(to), "rate_bps",
					rate_bps ? json_integer(rate_bps) : NULL, "load_bps",
					load_bps, "queue_ns", json_object_get(inbound, "queue_ns"),
					"loss", json_object_get(inbound, "loss")));
	json_object_update_recursive(listing->listed, ends);
	json_decref(ends);
}

static void add_inbound(struct listing *listing, const struct ws_box *box, const json_t *inbound)
{
	const struct ws_controller *controller = box->session->controller;
	const json_t *port = json_object_get(json_object_get(box->report, "ports"),
					     ws_text_in(inbound, "port"));
	struct ws_ip ip = ws_ip_in(inbound, "from");
	json_t *name = ws_name_at(controller, &ip);
	const char *there = json_string_value(name);
	json_int_t rate_bps = rate_between(controller->fabric, box->agent.node, there);

	add_link(listing, there, box->name, rate_bps, json_object_get(port, "in_bps"), inbound);
	if (!box_at(controller, &ip)) /* nobody watches the other direction's far end */
		add_link(listing, box->name, there, rate_bps, json_object_get(port, "out_bps"),
			 NULL);
	json_decref(name);
}

json_t *ws_links_describe(const struct ws_controller *controller)
{
	const struct ws_fabric *fabric = controller->fabric;
	struct listing listing = { json_array(), json_object() };
	int cables = fabric && fabric->link_count <= MOST_CABLES ? fabric->link_count : 0;
	const struct ws_box *box;
	const json_t *inbound;
	size_t i;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		json_array_foreach(json_object_get(box->report, "inbound"), i, inbound)
			add_inbound(&listing, box, inbound);
	}
	for (int end = 0; end < 2 * cables; end++) {
		const char *from = fabric->nodes[ws_node_at(fabric, end)].name;
		const char *to = fabric->nodes[ws_node_across(fabric, end)].name;

		if (!ws_flag_in(json_object_get(listing.listed, from), to))
			add_link(&listing, from, to, (json_int_t)fabric->links[end / 2].rate_bps,
				 NULL, NULL);
	}
	json_decref(listing.listed);
	return listing.links;
}
