#include "user/plan/guide.h"

#include <math.h>

#include "user/base/base.h"

#define TENSOR_BITS (64.0 * (1 << 20))
#define MOST_STEERED_HOPS 16

enum tariff { PLAIN, CURRENT, TARIFFS };

struct ws_chart {
	struct ws_ways ways;
	int *cheapest[TARIFFS]; /* by node, the end to leave by */
	int toll_changes;	/* when the second was worked out */
};

static double latency_of(const struct ws_scene *scene, int link)
{
	int64_t queue_ns = scene->conditions.queue_ns ? scene->conditions.queue_ns[link] : 0;

	return (2 * (double)scene->fabric->links[link].delay_ns + (double)queue_ns) / WS_SECOND;
}

void ws_guide_open(struct ws_guide *guide, const struct ws_scene *scene)
{
	int nodes = scene->fabric->node_count;
	int links = scene->fabric->link_count;

	*guide = (struct ws_guide){ .scene = scene,
				    .steers = true,
				    .agent_at = ws_zeros(nodes, sizeof(void *)),
				    .charts = ws_zeros(nodes, sizeof(*guide->charts)),
				    .plain_tolls = ws_zeros(links, sizeof(double)),
				    .sent = ws_zeros(nodes, sizeof(double)),
				    .front = ws_zeros(nodes, sizeof(int)),
				    .loads = ws_zeros(links, sizeof(double)),
				    .loaded = ws_zeros(links, sizeof(int)) };
	for (int i = scene->agent_count - 1; i >= 0; i--) {
		const struct ws_agent *agent = &scene->agents[i];

		if (agent->node >= 0 && (agent->xdp || !scene->demand->only_xdp))
			guide->agent_at[agent->node] = agent;
	}
	for (int link = 0; link < links; link++)
		guide->plain_tolls[link] = latency_of(scene, link) +
					   TENSOR_BITS / ws_spare_bps(scene, link);
}

void ws_guide_close(struct ws_guide *guide)
{
	for (int node = 0; node < guide->scene->fabric->node_count; node++) {
		ws_ways_free(&guide->charts[node].ways);
		free(guide->charts[node].cheapest[PLAIN]);
		free(guide->charts[node].cheapest[CURRENT]);
	}
	free(guide->agent_at);
	free(guide->charts);
	free(guide->plain_tolls);
	free(guide->sent);
	free(guide->front);
	free(guide->loads);
	free(guide->loaded);
}

void ws_guide_set_tolls(struct ws_guide *guide, const double *tolls)
{
	guide->toll_changes += tolls != guide->tolls;
	guide->tolls = tolls;
}

static const struct ws_ways *ways_to(struct ws_guide *guide, int node)
{
	struct ws_ways *ways = &guide->charts[node].ways;

	if (!ways->hops)
		*ways = ws_ways_to(guide->scene->fabric, node);
	return ways;
}

static int *find_cheapest(const struct ws_fabric *fabric, const struct ws_ways *ways,
			  const double *tolls)
{
	double *totals = ws_zeros(fabric->node_count, sizeof(*totals));
	int *cheapest = ws_zeros(fabric->node_count, sizeof(*cheapest));

	for (int i = 1; i < ways->reached; i++) {
		int node = ways->nearest[i];

		totals[node] = INFINITY;
		WS_EACH_WAY(end, ways, node) {
			double total = tolls[end / 2] + totals[ws_node_across(fabric, end)];

			if (total < totals[node] ||
			    (total == totals[node] && end < cheapest[node])) {
				totals[node] = total;
				cheapest[node] = end;
			}
		}
	}
	free(totals);
	return cheapest;
}

static int cheapest_end(struct ws_guide *guide, int from, int to, enum tariff tariff)
{
	const struct ws_ways *ways = ways_to(guide, to);
	struct ws_chart *chart = &guide->charts[to];

	if (!ws_ways_fork_at(ways, from))
		return ways->first_way[from];
	guide->met_fork = true;
	tariff = guide->tolls ? tariff : PLAIN;
	if (tariff == CURRENT && chart->toll_changes != guide->toll_changes) {
		chart->toll_changes = guide->toll_changes;
		free(chart->cheapest[CURRENT]);
		chart->cheapest[CURRENT] = NULL;
	}
	if (!chart->cheapest[tariff])
		chart->cheapest[tariff] = find_cheapest(guide->scene->fabric, ways,
							tariff == PLAIN ? guide->plain_tolls :
									  guide->tolls);
	return chart->cheapest[tariff][from];
}

int ws_guide_hops(struct ws_guide *guide, int from, int to)
{
	return ways_to(guide, to)->hops[from];
}

const struct ws_agent *ws_guide_next_agent(struct ws_guide *guide, int from, int to)
{
	while (ws_guide_hops(guide, from, to) > 0) {
		from = ws_node_across(guide->scene->fabric, cheapest_end(guide, from, to, CURRENT));
		if (guide->agent_at[from])
			return guide->agent_at[from];
	}
	return guide->agent_at[to];
}

double ws_guide_toll(struct ws_guide *guide, int from, int to)
{
	double toll = ws_guide_hops(guide, from, to) < 0 ? INFINITY : 0;

	while (ws_guide_hops(guide, from, to) > 0) {
		int end = cheapest_end(guide, from, to, CURRENT);

		toll += (guide->tolls ?: guide->plain_tolls)[end / 2];
		from = ws_node_across(guide->scene->fabric, end);
	}
	return toll;
}

double ws_guide_seconds(struct ws_guide *guide, int from, int via, int to)
{
	const int stops[] = { via, to };
	double narrowest_bps = WS_FASTEST_BPS;
	double latency = 0;

	for (size_t i = 0; i < WS_COUNT_OF(stops); i++) {
		if (ws_guide_hops(guide, from, stops[i]) < 0)
			return INFINITY;
		while (from != stops[i]) {
			int end = cheapest_end(guide, from, stops[i], PLAIN);

			narrowest_bps = MIN(narrowest_bps, ws_spare_bps(guide->scene, end / 2));
			latency += latency_of(guide->scene, end / 2);
			from = ws_node_across(guide->scene->fabric, end);
		}
	}
	return latency + TENSOR_BITS / narrowest_bps;
}

static void load(struct ws_guide *guide, int end, double part)
{
	if (guide->loads[end / 2] == 0)
		guide->loaded[guide->loaded_count++] = end / 2;
	guide->loads[end / 2] += part;
}

static void split_evenly(struct ws_guide *guide, int from, int to)
{
	const struct ws_ways *ways = ways_to(guide, to);
	int count = 1;

	guide->front[0] = from;
	guide->sent[from] = 1;
	for (int i = 0; i < count; i++) {
		int node = guide->front[i];
		int choices = 0;

		WS_EACH_WAY(end, ways, node)
			choices++;
		WS_EACH_WAY(end, ways, node) {
			int next = ws_node_across(guide->scene->fabric, end);

			if (guide->sent[next] == 0)
				guide->front[count++] = next;
			guide->sent[next] += guide->sent[node] / choices;
			load(guide, end, guide->sent[node] / choices);
		}
		guide->sent[node] = 0;
	}
}

/* The end by which the cheapest way arrives, or -1 if it is the only way. */
static int choose_entry(struct ws_guide *guide, int from, int to)
{
	bool has_choice = false;
	int end = -1;

	while (from != to) {
		has_choice |= ws_ways_fork_at(ways_to(guide, to), from);
		end = cheapest_end(guide, from, to, CURRENT);
		from = ws_node_across(guide->scene->fabric, end);
	}
	return has_choice ? end ^ 1 : -1;
}

/* A node has one route to an address, so the first job to need it chooses for all. */
static int end_towards(struct ws_guide *guide, int from, int entry)
{
	const struct ws_conditions *known = &guide->scene->conditions;
	const struct ws_fabric *fabric = guide->scene->fabric;

	for (int i = 0; i < known->pin_count; i++) {
		if (ws_node_at(fabric, known->pins[i].end) == from &&
		    ws_same_ip(&known->pins[i].to, &known->end_addresses[entry]))
			return known->pins[i].end;
	}
	return cheapest_end(guide, from, ws_node_across(fabric, entry), PLAIN);
}

static bool can_pin(const struct ws_guide *guide, int end)
{
	const struct ws_scene *scene = guide->scene;
	const struct ws_agent *agent = guide->agent_at[ws_node_at(scene->fabric, end)];

	return agent && agent->routes && ws_ip_is_set(&scene->conditions.end_addresses[end ^ 1]);
}

/* The address of the port at the entry picks the last link, and routes pick those before it. */
static bool steer(struct ws_guide *guide, int from, int entry, struct ws_footprint *footprint)
{
	const struct ws_fabric *fabric = guide->scene->fabric;
	const struct ws_ways *ways = ways_to(guide, ws_node_at(fabric, entry));
	const struct ws_ip *address = &guide->scene->conditions.end_addresses[entry];
	int ends[MOST_STEERED_HOPS];
	int count = 0;

	if (!ws_ip_is_set(address))
		return false;
	while (from != ws_node_across(fabric, entry)) {
		int end = end_towards(guide, from, entry);
		bool needs_route = fabric->nodes[from].kind == WS_ROUTER ||
				   ws_ways_fork_at(ways, from);

		if (count == MOST_STEERED_HOPS || (needs_route && !can_pin(guide, end)))
			return false;
		ends[count++] = end;
		from = ws_node_across(fabric, end);
	}
	load(guide, entry, 1);
	for (int i = 0; i < count; i++) {
		load(guide, ends[i], 1);
		if (can_pin(guide, ends[i]))
			ws_footprint_pin(footprint, (struct ws_pin){ *address, ends[i] });
	}
	return true;
}

void ws_guide_hop(struct ws_guide *guide, int from, int to, struct ws_ip *dial,
		  struct ws_footprint *footprint)
{
	const struct ws_ip *addresses = guide->scene->conditions.end_addresses;
	bool may_steer = dial && guide->steers && addresses && ways_to(guide, to)->has_fork;
	int entry = may_steer ? choose_entry(guide, from, to) : -1;

	if (entry >= 0 && ws_ip_is_v4(&addresses[entry]) == ws_ip_is_v4(dial) &&
	    steer(guide, from, entry, footprint))
		*dial = addresses[entry];
	else
		split_evenly(guide, from, to);
}

void ws_guide_hand_over(struct ws_guide *guide, int tree, struct ws_footprint *footprint)
{
	while (guide->loaded_count) {
		int link = guide->loaded[--guide->loaded_count];

		WS_APPEND(footprint->uses, footprint->use_count,
			  (struct ws_use){ link, tree, guide->loads[link] });
		guide->loads[link] = 0;
	}
}
