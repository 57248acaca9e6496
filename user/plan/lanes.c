#include "user/plan/lanes.h"

#include "user/base/base.h"

/* A group is known by its first node. */
static int group_of(int *groups, int node)
{
	while (groups[node] != node)
		node = groups[node] = groups[groups[node]];
	return node;
}

/* Returns a group for each node, to which all belong that links between `members` join. */
static int *find_groups(const struct ws_fabric *fabric, const bool *members)
{
	int *groups = ws_zeros(fabric->node_count, sizeof(*groups));

	for (int node = 0; node < fabric->node_count; node++)
		groups[node] = node;
	for (int link = 0; link < fabric->link_count; link++) {
		const int *nodes = fabric->links[link].nodes;
		int one = group_of(groups, nodes[0]);
		int other = group_of(groups, nodes[1]);

		if (members[nodes[0]] && members[nodes[1]] && !fabric->links[link].is_switchable)
			groups[MAX(one, other)] = MIN(one, other);
	}
	for (int node = 0; node < fabric->node_count; node++)
		groups[node] = group_of(groups, node);
	return groups;
}

static void note_router(int *known, int router)
{
	if (router != WS_NO_LEAF)
		*known = *known == WS_NO_LEAF || *known == router ? router : WS_MANY_LEAVES;
}

/* By node, the router of a host or a group of switches. */
static int *find_routers(const struct ws_fabric *fabric)
{
	bool *is_switch = ws_zeros(fabric->node_count, sizeof(*is_switch));
	int *routers = ws_zeros(fabric->node_count, sizeof(*routers));

	for (int node = 0; node < fabric->node_count; node++) {
		is_switch[node] = fabric->nodes[node].kind == WS_SWITCH;
		routers[node] = WS_NO_LEAF;
	}

	int *groups = find_groups(fabric, is_switch);

	for (int end = 0; end < 2 * fabric->link_count; end++) {
		if (fabric->nodes[ws_node_across(fabric, end)].kind == WS_ROUTER)
			note_router(&routers[groups[ws_node_at(fabric, end)]],
				    ws_node_across(fabric, end));
	}
	for (int end = 0; end < 2 * fabric->link_count; end++) {
		if (!is_switch[ws_node_at(fabric, end)] && is_switch[ws_node_across(fabric, end)])
			note_router(&routers[ws_node_at(fabric, end)],
				    routers[groups[ws_node_across(fabric, end)]]);
	}
	free(groups);
	free(is_switch);
	return routers;
}

static void find_leaves(struct ws_clos *lanes)
{
	const struct ws_fabric *fabric = lanes->fabric;
	int *routers = find_routers(fabric);

	for (int node = 0; node < fabric->node_count; node++)
		lanes->leaf_of[node] = WS_NO_LEAF;
	for (int node = 0; node < fabric->node_count; node++) {
		int router = routers[node];

		if (fabric->nodes[node].kind != WS_HOST)
			continue;
		if (router >= 0 && lanes->leaf_of[router] == WS_NO_LEAF) {
			lanes->leaf_of[router] = lanes->leaf_count;
			WS_APPEND(lanes->leaf_nodes, lanes->leaf_count, router);
		}
		lanes->leaf_of[node] = router < 0 ? router : lanes->leaf_of[router];
	}
	free(routers);
}

/* Of a leaf's links into one plane, how many come before this one. */
static int place_in_plane(const struct ws_fabric *fabric, const int *planes, int end)
{
	int spine = ws_node_across(fabric, end);
	int place = 0;

	WS_EACH_END(other, fabric, ws_node_at(fabric, end)) {
		int node = ws_node_across(fabric, other);

		place += planes[node] == planes[spine] && !fabric->links[other / 2].is_switchable &&
			 (node < spine || (node == spine && other < end));
	}
	return place;
}

/* A plane to which a leaf has several links is as many lanes. */
static void find_lanes(struct ws_clos *lanes)
{
	const struct ws_fabric *fabric = lanes->fabric;
	bool *is_spine = ws_zeros(fabric->node_count, sizeof(*is_spine));
	int *firsts = ws_zeros(fabric->node_count + 1, sizeof(*firsts));
	int *uplinks = NULL;
	int count = 0;

	for (int node = 0; node < fabric->node_count; node++)
		is_spine[node] = fabric->nodes[node].kind == WS_ROUTER && lanes->leaf_of[node] < 0;

	int *planes = find_groups(fabric, is_spine);

	for (int leaf = 0; leaf < lanes->leaf_count; leaf++) {
		WS_EACH_END(end, fabric, lanes->leaf_nodes[leaf]) {
			int *width = &firsts[planes[ws_node_across(fabric, end)] + 1];

			if (!is_spine[ws_node_across(fabric, end)] ||
			    fabric->links[end / 2].is_switchable)
				continue;
			WS_APPEND(uplinks, count, end);
			*width = MAX(*width, place_in_plane(fabric, planes, end) + 1);
		}
	}
	for (int node = 0; node < fabric->node_count; node++)
		firsts[node + 1] += firsts[node];
	lanes->lane_count = firsts[fabric->node_count];
	lanes->ends = ws_nones(lanes->leaf_count * lanes->lane_count);
	for (int i = 0; i < count; i++) {
		int end = uplinks[i];

		lanes->ends[lanes->leaf_of[ws_node_at(fabric, end)] * lanes->lane_count +
			    firsts[planes[ws_node_across(fabric, end)]] +
			    place_in_plane(fabric, planes, end)] = end;
	}
	free(uplinks);
	free(planes);
	free(firsts);
	free(is_spine);
}

void ws_lanes_open(struct ws_clos *lanes, const struct ws_fabric *fabric)
{
	*lanes = (struct ws_clos){ .fabric = fabric,
				   .leaf_of = ws_zeros(fabric->node_count, sizeof(int)),
				   .is_down = ws_zeros(fabric->link_count, sizeof(bool)),
				   .core_nodes = ws_zeros(fabric->node_count, sizeof(int)) };
	find_leaves(lanes);
	find_lanes(lanes);
	lanes->hops = ws_zeros(lanes->leaf_count, sizeof(*lanes->hops));
}

static void forget_ways(struct ws_clos *lanes)
{
	for (int leaf = 0; lanes->core.node_count && leaf < lanes->leaf_count; leaf++) {
		free(lanes->hops[leaf]);
		lanes->hops[leaf] = NULL;
	}
	ws_fabric_free(&lanes->core);
}

void ws_lanes_close(struct ws_clos *lanes)
{
	forget_ways(lanes);
	free(lanes->hops);
	free(lanes->core_nodes);
	free(lanes->is_down);
	free(lanes->ends);
	free(lanes->leaf_nodes);
	free(lanes->leaf_of);
}

bool ws_lanes_set_down(struct ws_clos *lanes, int link, bool is_down)
{
	if (lanes->is_down[link] == is_down)
		return false;
	lanes->is_down[link] = is_down;
	forget_ways(lanes);
	return true;
}

/* There a leaf is a host, since it passes on nothing from one spine to another. */
static void make_core(struct ws_clos *lanes)
{
	const struct ws_fabric *fabric = lanes->fabric;

	for (int node = 0; node < fabric->node_count; node++) {
		struct ws_node copy = { .kind = lanes->leaf_of[node] < 0 ? WS_ROUTER : WS_HOST };

		lanes->core_nodes[node] = fabric->nodes[node].kind == WS_ROUTER ?
						  ws_fabric_add_node(&lanes->core, copy) :
						  -1;
	}
	for (int link = 0; link < fabric->link_count; link++) {
		const int *nodes = fabric->links[link].nodes;
		struct ws_cable copy = { .nodes = { lanes->core_nodes[nodes[0]],
						    lanes->core_nodes[nodes[1]] } };

		if (!lanes->is_down[link] && !fabric->links[link].is_switchable &&
		    MIN(copy.nodes[0], copy.nodes[1]) >= 0)
			ws_fabric_add_link(&lanes->core, copy);
	}
}

static int hops_to(struct ws_clos *lanes, int node, int leaf)
{
	if (!lanes->core.node_count)
		make_core(lanes);
	if (!lanes->hops[leaf]) {
		struct ws_ways ways = ws_ways_to(&lanes->core,
						 lanes->core_nodes[lanes->leaf_nodes[leaf]]);

		lanes->hops[leaf] = ways.hops;
		ways.hops = NULL;
		ws_ways_free(&ways);
	}
	return lanes->hops[leaf][lanes->core_nodes[node]];
}

bool ws_lane_is_live(const struct ws_clos *lanes, int leaf, int lane)
{
	int end = ws_lane_end(lanes, leaf, lane);

	return end >= 0 && !lanes->is_down[end / 2];
}

bool ws_lane_joins(struct ws_clos *lanes, int from_leaf, int to_leaf, int lane)
{
	if (!ws_lane_is_live(lanes, from_leaf, lane) || !ws_lane_is_live(lanes, to_leaf, lane))
		return false;

	int spine = ws_node_across(lanes->fabric, ws_lane_end(lanes, from_leaf, lane));

	if (spine == ws_node_across(lanes->fabric, ws_lane_end(lanes, to_leaf, lane)))
		return true;

	int hops = hops_to(lanes, spine, to_leaf);

	return hops > 0 && hops < hops_to(lanes, lanes->leaf_nodes[from_leaf], to_leaf);
}
