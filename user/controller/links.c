/* The fabric's links as telemetry shows them. */
#include "user/base/base.h"
#include "user/controller/controller.h"
#include "user/plan/trails.h"

void ws_links_order_probes(struct ws_controller *controller)
{
	uint64_t key = ws_random_u64();
	struct ws_trail *trails;
	struct ws_box *box;
	int count = 0;

	if (!controller->needs_trails)
		return;
	controller->needs_trails = false;
	TAILQ_FOREACH(box, &controller->boxes, link)
		count++;

	struct ws_agent *agents = ws_zeros(count, sizeof(*agents));

	count = 0;
	TAILQ_FOREACH(box, &controller->boxes, link)
		agents[count++] = box->agent;

	int trail_count = ws_plan_trails(agents, count, &trails);

	TAILQ_FOREACH(box, &controller->boxes, link) {
		json_t *own = json_array();

		for (int i = 0; i < trail_count; i++) {
			if (agents[trails[i].agent].id == box->agent.id)
				json_array_append_new(own, ws_trail_to_json(&trails[i].probe));
		}
		box->session->send(box->session, json_pack("{s{so so}}", "probe", "key",
							   ws_json_u64(key), "trails", own));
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

/* Takes the names. What nobody has measured is null. */
static json_t *add_link(json_t *links, json_t *from, json_t *to)
{
	json_t *link = json_pack("{so so sn sn sn sn}", "from", from, "to", to, "rate_bps",
				 "load_bps", "queue_ns", "loss");

	json_array_append_new(links, link);
	return link;
}

/* The topology's cable between them, if that has no figures yet, or else a new link. */
static json_t *link_for(json_t *links, json_t *from, json_t *to)
{
	json_t *link;
	size_t i;

	json_array_foreach(links, i, link) {
		if (json_equal(json_object_get(link, "from"), from) &&
		    json_equal(json_object_get(link, "to"), to) &&
		    json_is_null(json_object_get(link, "load_bps")))
			return link;
	}
	return add_link(links, json_incref(from), json_incref(to));
}

static void add_inbound(json_t *links, const struct ws_box *box, const json_t *inbound)
{
	const struct ws_controller *controller = box->session->controller;
	const json_t *port = json_object_get(json_object_get(box->report, "ports"),
					     ws_text_in(inbound, "port"));
	struct ws_ip ip = ws_ip_in(inbound, "from");
	json_t *there = ws_name_at(controller, &ip);
	json_t *here = ws_json_text(box->name);

	if (port)
		json_object_update_new(link_for(links, there, here),
				       json_pack("{sO? sO? sO?}", "load_bps",
						 json_object_get(port, "in_bps"), "queue_ns",
						 json_object_get(inbound, "queue_ns"), "loss",
						 json_object_get(inbound, "loss")));
	if (port && !box_at(controller, &ip)) /* nobody watches the other direction's far end */
		json_object_set(link_for(links, here, there), "load_bps",
				json_object_get(port, "out_bps"));
	json_decref(there);
	json_decref(here);
}

json_t *ws_links_describe(const struct ws_controller *controller)
{
	const struct ws_fabric *fabric = controller->fabric;
	json_t *links = json_array();
	const struct ws_box *box;
	const json_t *inbound;
	size_t i;

	for (int end = 0; fabric && end < 2 * fabric->link_count; end++) {
		json_t *link =
			add_link(links, ws_json_text(fabric->nodes[ws_node_at(fabric, end)].name),
				 ws_json_text(fabric->nodes[ws_node_across(fabric, end)].name));

		if (fabric->links[end / 2].rate_bps)
			json_object_set_new(link, "rate_bps",
					    ws_json_u64(fabric->links[end / 2].rate_bps));
	}
	TAILQ_FOREACH(box, &controller->boxes, link) {
		json_array_foreach(json_object_get(box->report, "inbound"), i, inbound)
			add_inbound(links, box, inbound);
	}
	return links;
}
