/* What agents must do for the reserved trees, and whether they have done it. */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define SHUN_NS (60 * WS_SECOND) /* a link that did not come up */

/* The latest to enlist, as elsewhere: an agent's old connection may outlast it. */
static const struct ws_box *box_on(const struct ws_controller *controller, int node)
{
	const struct ws_box *found = NULL;
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link)
		found = box->agent.node == node ? box : found;
	return found;
}

/* Routes name the addresses of routers' ports. */
static bool is_addressed(const struct ws_controller *controller, int end)
{
	return controller->fabric->nodes[ws_node_at(controller->fabric, end)].kind != WS_ROUTER ||
	       ws_ip_is_set(&controller->end_addresses[end]);
}

void ws_circuits_survey(struct ws_controller *controller)
{
	const struct ws_fabric *fabric = controller->fabric;
	struct ws_placement *placement = &controller->placement;
	const struct ws_box *box;

	memset(placement->substrate.is_able, 0, fabric->node_count * sizeof(bool));
	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.node >= 0 && fabric->nodes[box->agent.node].kind == WS_ROUTER)
			placement->substrate.is_able[box->agent.node] = box->agent.routes;
	}
	for (int link = 0; link < fabric->link_count; link++)
		placement->substrate.is_closed[link] =
			!is_addressed(controller, 2 * link) ||
			!is_addressed(controller, 2 * link + 1) ||
			(fabric->links[link].is_switchable ?
				 ws_now_ns() < placement->failed_ns[link] + SHUN_NS &&
					 placement->failed_ns[link] :
				 controller->paths.spread.lanes.is_down[link]);
}

json_t *ws_circuits_switches(const struct ws_controller *controller, const struct ws_box *box)
{
	json_t *switches = json_object();

	if (box->agent.node < 0 || !box->agent.routes)
		return switches;
	WS_EACH_END(end, controller->fabric, box->agent.node) {
		const struct ws_cable *link = &controller->fabric->links[end / 2];

		if (link->is_switchable && ws_ip_is_set(&link->addresses[end % 2]))
			json_object_set_new(
				switches, ws_ip_text(&link->addresses[end % 2]).text,
				json_boolean(controller->placement.substrate.streams[end / 2]));
	}
	return switches;
}

static void add_route(json_t *routes, const struct ws_ip *from, const struct ws_ip *to,
		      const struct ws_ip *next_hop)
{
	if (routes && ws_ip_is_set(from) && ws_ip_is_set(to) && ws_ip_is_set(next_hop) &&
	    !ws_same_ip(to, next_hop))
		json_object_set_new(routes, ws_route_key(to, from).text, ws_json_ip(next_hop));
}

/* A stream goes from its first port's address to its last one's, and its results come back. */
static void route_stretch(const struct ws_controller *controller, const struct ws_twig *twigs,
			  struct ws_stretch stretch, json_t **by_node)
{
	const struct ws_node *nodes = controller->fabric->nodes;
	const struct ws_ip *addresses = controller->end_addresses;
	const struct ws_twig *from = &twigs[stretch.first];
	const struct ws_ip *source = nodes[from->node].kind == WS_HOST ?
					     &nodes[from->node].address :
					     &addresses[from->end];
	const struct ws_ip *target = &addresses[twigs[stretch.last].end ^ 1];
	const struct ws_ip *behind = source;

	for (int at = stretch.first; at >= stretch.last; at = twigs[at].parent) {
		int node = twigs[twigs[at].parent].node;

		if (nodes[node].kind == WS_SWITCH)
			continue;
		if (nodes[from->node].kind == WS_ROUTER)
			add_route(by_node[from->node], source, target,
				  &addresses[twigs[at].end ^ 1]);
		if (at == stretch.last)
			break;
		add_route(by_node[node], target, source, behind);
		from = &twigs[twigs[at].parent];
		behind = &addresses[from->end];
	}
}

static void route_tree(const struct ws_controller *controller, const struct ws_embedding *tree,
		       json_t **by_node)
{
	struct ws_stretch *stretches;

	for (int i = ws_embedding_stretches(tree, &stretches) - 1; i >= 0; i--)
		route_stretch(controller, tree->twigs, stretches[i], by_node);
	free(stretches);
}

void ws_circuits_add_routes(const struct ws_controller *controller, json_t **by_node)
{
	const struct ws_reservation *one;

	TAILQ_FOREACH(one, &controller->placement.reservations, link) {
		if (one->need.rate_bps)
			route_tree(controller, &one->tree, by_node);
	}
}

static const char *trouble_with(const struct ws_box *box, const char *key)
{
	return json_string_value(json_object_get(json_object_get(box->report, "troubles"), key));
}

static int confirm_end(struct ws_controller *controller, int end, bool is_last_chance)
{
	const struct ws_fabric *fabric = controller->fabric;
	const struct ws_ip *address = &controller->end_addresses[end];
	const struct ws_box *box = box_on(controller, ws_node_at(fabric, end));
	const char *trouble = trouble_with(box, ws_ip_text(address).text);

	if (!trouble && !ws_box_has_lost(box, address) &&
	    !json_object_get(json_object_get(box->report, "settling"), ws_ip_text(address).text))
		return 0;
	if (trouble || is_last_chance)
		controller->placement.failed_ns[end / 2] = ws_now_ns();
	return ws_fail(trouble ? EIO : EAGAIN, "the link from %s to %s does not come up: %s",
		       box->name, fabric->nodes[ws_node_across(fabric, end)].name,
		       trouble ?: "it has no carrier");
}

static int confirm_routes(const struct ws_controller *controller, const struct ws_embedding *tree)
{
	json_t **by_node = ws_zeros(controller->fabric->node_count, sizeof(void *));
	const char *key;
	json_t *next_hop;
	int status = 0;

	for (int i = 0; i < tree->count; i++)
		by_node[tree->twigs[i].node] = by_node[tree->twigs[i].node] ?: json_object();
	route_tree(controller, tree, by_node);
	for (int node = 0; node < controller->fabric->node_count; node++) {
		json_object_foreach(by_node[node], key, next_hop) {
			const struct ws_box *box = box_on(controller, node);

			if (trouble_with(box, key))
				status = ws_fail(EAGAIN, "%s cannot route to %s: %s", box->name,
						 key, trouble_with(box, key));
		}
		json_decref(by_node[node]);
	}
	free(by_node);
	return status;
}

/* An agent answers a census only after it has carried out its earlier orders. */
static int confirm_agents(const struct ws_controller *controller,
			  const struct ws_reservation *reservation)
{
	for (int i = 0; i < reservation->tree.count; i++) {
		int node = reservation->tree.twigs[i].node;
		const struct ws_node *router = &controller->fabric->nodes[node];
		const struct ws_box *box = box_on(controller, node);

		if (router->kind == WS_ROUTER &&
		    (!box || ws_number_in(box->report, "census") < reservation->census))
			return ws_fail(EAGAIN, "the agent on %s does not answer", router->name);
	}
	return 0;
}

int ws_circuits_confirm(struct ws_controller *controller, struct ws_reservation *reservation)
{
	const struct ws_embedding *tree = &reservation->tree;
	bool is_last_chance = ws_now_ns() >= reservation->give_up_ns;

	if (!reservation->need.rate_bps)
		return 0;
	reservation->census = reservation->census ?: ws_report_take_census(controller);

	int status = confirm_agents(controller, reservation);

	if (status)
		return status;
	for (int i = 2; i < 2 * tree->count && !status; i++) {
		int end = tree->twigs[i / 2].end ^ i % 2;

		if (controller->fabric->links[end / 2].is_switchable)
			status = confirm_end(controller, end, is_last_chance);
	}
	status = status ?: confirm_routes(controller, tree);
	if (status) /* for fresh reports at the next try */
		ws_report_take_census(controller);
	return status;
}
