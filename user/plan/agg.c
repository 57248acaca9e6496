/*
 * AGG and its baselines. Each worker sends to one aggregator, and each of those to one parameter
 * server, which is the agent nearest to the first member.
 */
#include "user/base/base.h"
#include "user/plan/assign.h"
#include "user/plan/planners.h"

#define HOP_CHARGE 1e-3 /* for each link that a worker's chunks cross before they are summed */
#define MOVE_CHARGE 1e-2
#define ROAMING_SERVERS 8

/* Returns -1 if there is none. */
static int find_server(struct ws_guide *guide)
{
	int first = guide->scene->member_nodes[0];
	int roots[WS_MOST_ROOTS];
	int server = -1;

	if (!ws_list_roots(guide, roots))
		return -1;
	for (int node = 0; node < guide->scene->fabric->node_count; node++) {
		int hops = guide->agent_at[node] ? ws_guide_hops(guide, node, first) : -1;

		if (hops >= 0 && (server < 0 || hops < ws_guide_hops(guide, server, first)))
			server = node;
	}
	return server;
}

/* Two levels, or one if all would send straight to the server or the job allows no more. */
static bool build(struct ws_guide *guide, int server, const int *first_nodes, struct ws_plan *plan,
		  struct ws_footprint *footprint)
{
	for (int depth = guide->scene->demand->flat ? 1 : 2; server >= 0 && depth; depth--) {
		ws_footprint_free(footprint);
		if (ws_build_candidate(guide,
				       (struct ws_candidate){ .root = server,
							      .depth = depth,
							      .first_nodes = first_nodes },
				       &plan->trees[0], footprint))
			return true;
	}
	return false;
}

/* The server, and the agents that are not on hosts. The caller frees them. */
static int list_aggregators(const struct ws_guide *guide, int server, int **nodes)
{
	const struct ws_fabric *fabric = guide->scene->fabric;
	int count = 0;

	*nodes = NULL;
	WS_APPEND(*nodes, count, server);
	for (int node = 0; node < fabric->node_count; node++) {
		if (node != server && guide->agent_at[node] && fabric->nodes[node].kind != WS_HOST)
			WS_APPEND(*nodes, count, node);
	}
	return count;
}

static bool assign_workers(struct ws_guide *guide, int server, int *first_nodes)
{
	const struct ws_scene *scene = guide->scene;
	const struct ws_footprint *present = scene->conditions.present;
	int workers = scene->demand->member_count;
	int *nodes;
	int places = list_aggregators(guide, server, &nodes);
	double *seconds = ws_zeros(workers * places, sizeof(*seconds));
	double *charges = ws_zeros(workers * places, sizeof(*charges));

	for (int pair = 0; pair < workers * places; pair++) {
		int from = scene->member_nodes[pair / places];
		int via = nodes[pair % places];

		seconds[pair] = ws_guide_seconds(guide, from, via, server);
		charges[pair] = HOP_CHARGE * ws_guide_hops(guide, from, via) +
				MOVE_CHARGE *
					(present && present->first_nodes[pair / places] != via);
	}

	bool is_assigned = ws_assign(&(struct ws_assignment){ workers, places, WS_MAX_CHILDREN,
							      seconds, charges },
				     first_nodes);

	for (int worker = 0; is_assigned && worker < workers; worker++)
		first_nodes[worker] = nodes[first_nodes[worker]];
	free(charges);
	free(seconds);
	free(nodes);
	return is_assigned;
}

/* Its model sees no shared link, so it is given the best of what it leaves open. */
static bool choose_among(struct ws_guide *guide, const int *servers, int count,
			 struct ws_plan *plan, struct ws_footprint *footprint)
{
	const struct ws_scene *scene = guide->scene;
	int first_nodes[WS_MAX_RANKS];
	double best_bps = 0;
	int best = -1;

	for (int i = 0; i <= 2 * count; i++) {
		int way = i < 2 * count ? i : best; /* the best is built again */

		if (way < 0 || servers[way / 2] < 0)
			return false;
		guide->steers = way % 2;
		if (!assign_workers(guide, servers[way / 2], first_nodes) ||
		    !build(guide, servers[way / 2], first_nodes, plan, footprint))
			continue;

		struct ws_limit limit = ws_footprint_limit(footprint, scene->fabric,
							   scene->conditions.spare_bps);

		if (limit.rate_bps > best_bps) {
			best_bps = limit.rate_bps;
			best = way;
		}
	}
	return true;
}

bool ws_choose_agg(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	return choose_among(guide, &(int){ find_server(guide) }, 1, plan, footprint);
}

bool ws_choose_agg_roaming(struct ws_guide *guide, struct ws_plan *plan,
			   struct ws_footprint *footprint)
{
	int roots[WS_MOST_ROOTS];
	int count = ws_list_roots(guide, roots);

	return choose_among(guide, roots, MIN(count, ROAMING_SERVERS), plan, footprint);
}

bool ws_choose_server(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	int first_nodes[WS_MAX_RANKS];
	int server = find_server(guide);

	guide->steers = false;
	for (int member = 0; member < guide->scene->demand->member_count; member++)
		first_nodes[member] = server;
	return build(guide, server, first_nodes, plan, footprint);
}

bool ws_choose_leaves(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	guide->steers = false;
	return build(guide, find_server(guide), NULL, plan, footprint);
}

bool ws_choose_at_random(struct ws_guide *guide, struct ws_plan *plan,
			 struct ws_footprint *footprint)
{
	int first_nodes[WS_MAX_RANKS];
	int server = find_server(guide);
	int *nodes;
	int count = list_aggregators(guide, server, &nodes);
	unsigned state = guide->scene->seed;

	guide->steers = false;
	for (int member = 0; member < guide->scene->demand->member_count; member++)
		first_nodes[member] = nodes[rand_r(&state) % count];
	free(nodes);
	return build(guide, server, first_nodes, plan, footprint);
}
