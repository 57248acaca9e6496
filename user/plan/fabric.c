#include "user/plan/fabric.h"

#include <string.h>

#include "user/base/base.h"

/* The room is the next power of two. */
static void *make_room(void *array, int count, size_t bytes)
{
	void *bigger = powerof2(count) ? reallocarray(array, MAX(2 * count, 1), bytes) : array;

	if (!bigger)
		abort();
	return bigger;
}

int ws_fabric_add_node(struct ws_fabric *fabric, struct ws_node node)
{
	node.first_end = -1;
	fabric->nodes = make_room(fabric->nodes, fabric->node_count, sizeof(node));
	fabric->nodes[fabric->node_count] = node;
	return fabric->node_count++;
}

void ws_fabric_add_link(struct ws_fabric *fabric, struct ws_cable link)
{
	for (int side = 0; side < 2; side++) {
		link.next_end[side] = fabric->nodes[link.nodes[side]].first_end;
		fabric->nodes[link.nodes[side]].first_end = 2 * fabric->link_count + side;
	}
	fabric->links = make_room(fabric->links, fabric->link_count, sizeof(link));
	fabric->links[fabric->link_count++] = link;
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

static bool lets_through(const struct ws_fabric *fabric, const struct ws_ways *ways, int node)
{
	return !ways->hops[node] || fabric->nodes[node].kind >= WS_ROUTER;
}

struct ws_ways ws_ways_to(const struct ws_fabric *fabric, int node)
{
	struct ws_ways ways = { ws_zeros(fabric->node_count, sizeof(int)),
				ws_zeros(fabric->node_count, sizeof(int)), 1 };

	memset(ways.hops, -1, fabric->node_count * sizeof(int));
	ways.hops[node] = 0;
	ways.nearest[0] = node;
	for (int i = 0; i < ways.reached; i++) {
		int from = ways.nearest[i];

		WS_EACH_END(end, fabric, from) {
			int other = ws_node_across(fabric, end);

			if (ways.hops[other] < 0 && lets_through(fabric, &ways, from)) {
				ways.hops[other] = ways.hops[from] + 1;
				ways.nearest[ways.reached++] = other;
			}
		}
	}
	return ways;
}

void ws_ways_free(struct ws_ways *ways)
{
	free(ways->hops);
	free(ways->nearest);
}

bool ws_ways_take(const struct ws_fabric *fabric, const struct ws_ways *ways, int end)
{
	int next = ws_node_across(fabric, end);

	return ways->hops[next] >= 0 &&
	       ways->hops[next] == ways->hops[ws_node_at(fabric, end)] - 1 &&
	       lets_through(fabric, ways, next);
}

void ws_ways_load(const struct ws_fabric *fabric, const struct ws_ways *ways, double *sent,
		  double *loads)
{
	for (int i = ways->reached - 1; i > 0; i--) {
		int node = ways->nearest[i];
		int choices = 0;

		if (sent[node] == 0)
			continue;
		WS_EACH_END(end, fabric, node)
			choices += ws_ways_take(fabric, ways, end);
		WS_EACH_END(end, fabric, node) {
			if (ws_ways_take(fabric, ways, end)) {
				loads[end / 2] += sent[node] / choices;
				sent[ws_node_across(fabric, end)] += sent[node] / choices;
			}
		}
		sent[node] = 0;
	}
	sent[ways->nearest[0]] = 0;
}
