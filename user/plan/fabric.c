#include "user/plan/fabric.h"

#include <string.h>

#include "user/base/base.h"

int ws_fabric_add_node(struct ws_fabric *fabric, struct ws_node node)
{
	node.first_end = -1;
	WS_APPEND(fabric->nodes, fabric->node_count, node);
	return fabric->node_count - 1;
}

void ws_fabric_add_link(struct ws_fabric *fabric, struct ws_cable link)
{
	for (int side = 0; side < 2; side++) {
		link.next_end[side] = fabric->nodes[link.nodes[side]].first_end;
		fabric->nodes[link.nodes[side]].first_end = 2 * fabric->link_count + side;
	}
	WS_APPEND(fabric->links, fabric->link_count, link);
}

void ws_fabric_free(struct ws_fabric *fabric)
{
	free(fabric->nodes);
	free(fabric->links);
	*fabric = (struct ws_fabric){};
}

int ws_fabric_node_with(const struct ws_fabric *fabric, const struct ws_ip *address)
{
	int node = ws_ip_is_set(address) ? fabric->node_count - 1 : -1;

	while (node >= 0 && !ws_same_ip(&fabric->nodes[node].address, address))
		node--;
	return node;
}

int ws_fabric_node_named(const struct ws_fabric *fabric, const char *name)
{
	int node = fabric->node_count - 1;

	while (node >= 0 && strcmp(fabric->nodes[node].name, name) != 0)
		node--;
	return node;
}

bool ws_fabric_has_twin(const struct ws_fabric *fabric, int end)
{
	WS_EACH_END(other, fabric, ws_node_at(fabric, end)) {
		if (other != end && ws_node_across(fabric, other) == ws_node_across(fabric, end))
			return true;
	}
	return false;
}

struct ws_ways ws_ways_to(const struct ws_fabric *fabric, int node)
{
	struct ws_ways ways = { .hops = ws_nones(fabric->node_count),
				.nearest = ws_nones(fabric->node_count),
				.reached = 1,
				.first_way = ws_nones(fabric->node_count),
				.next_way = ws_nones(2 * fabric->link_count) };

	ways.hops[node] = 0;
	ways.nearest[0] = node;
	for (int i = 0; i < ways.reached; i++) {
		int from = ways.nearest[i];

		if (i && fabric->nodes[from].kind < WS_ROUTER)
			continue;
		WS_EACH_END(end, fabric, from) {
			int other = ws_node_across(fabric, end);

			if (fabric->links[end / 2].is_switchable)
				continue;
			if (ways.hops[other] < 0) {
				ways.hops[other] = ways.hops[from] + 1;
				ways.nearest[ways.reached++] = other;
			}
			if (ways.hops[other] == ways.hops[from] + 1) {
				ways.has_fork |= ways.first_way[other] >= 0;
				ways.next_way[end ^ 1] = ways.first_way[other];
				ways.first_way[other] = end ^ 1;
			}
		}
	}
	return ways;
}

void ws_ways_free(struct ws_ways *ways)
{
	free(ways->hops);
	free(ways->nearest);
	free(ways->first_way);
	free(ways->next_way);
}
