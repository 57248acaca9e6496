/* The embedders that rank hosts first, and then join those by the fewest links. */
#include <math.h>

#include "user/base/base.h"
#include "user/plan/embedders.h"

#define GRC_DAMPING 0.85
#define GRC_ROUNDS 30
#define MOST_ALTERNATIONS 8
#define LARGE_FLOW 0.25	  /* of a switchable link's rate */
#define OTHER_KIND_HOPS 3 /* that a link of the kind that a flow should not have counts for */

struct ranking {
	struct ws_grower *grower;
	int nodes;
	int *sites;    /* by node, for a host that may be taken; or -1 */
	double *ranks; /* by node */
	double *free_bps;
};

/* Of a link between two sites. */
static double usable_bps(const struct ws_grower *grower, int link)
{
	const struct ws_fabric *fabric = grower->substrate->fabric;
	const int *nodes = fabric->links[link].nodes;

	return fabric->nodes[nodes[0]].kind == WS_HOST || fabric->nodes[nodes[1]].kind == WS_HOST ||
			       ws_is_dark(grower->substrate, link) ||
			       grower->link_prices[link] == INFINITY ?
		       0 :
		       MAX(ws_free_bps(grower->substrate, link), 0);
}

static struct ranking start(struct ws_grower *grower, bool switches)
{
	const struct ws_fabric *fabric = grower->substrate->fabric;
	struct ranking ranking = { grower, fabric->node_count, ws_list_sites(grower->substrate),
				   ws_zeros(fabric->node_count, sizeof(double)),
				   ws_zeros(fabric->node_count, sizeof(double)) };

	for (int link = 0; link < fabric->link_count; link++) {
		grower->link_prices[link] = fabric->links[link].is_switchable && !switches ?
						    INFINITY :
						    1;
		for (int side = 0; side < 2; side++)
			ranking.free_bps[fabric->links[link].nodes[side]] += usable_bps(grower,
											link);
	}
	for (int node = 0; node < ranking.nodes; node++) {
		if (grower->host_prices[node] != 0)
			ranking.sites[node] = -1;
	}
	return ranking;
}

static void end(struct ranking *ranking)
{
	free(ranking->sites);
	free(ranking->ranks);
	free(ranking->free_bps);
}

static void rank_by_nrm(struct ranking *ranking)
{
	for (int node = 0; node < ranking->nodes; node++) {
		if (ranking->sites[node] >= 0)
			ranking->ranks[node] = (double)ws_free_compute(ranking->grower->substrate,
								       node) *
					       (1 + ranking->free_bps[ranking->sites[node]]);
	}
}

/* Leaves the best hosts as the only ones that have a price. Returns the first one's site, or -1. */
static int pick(const struct ranking *ranking, bool minds_distance)
{
	struct ws_grower *grower = ranking->grower;
	double *distances = ws_zeros(ranking->nodes, sizeof(*distances));
	int first = -1;

	for (int node = 0; node < ranking->nodes; node++)
		grower->host_prices[node] = INFINITY;
	for (int taken = 0; taken < grower->need.hosts; taken++) {
		double most = -1;
		int best = -1;

		for (int node = 0; node < ranking->nodes; node++) {
			if (ranking->sites[node] < 0 || grower->host_prices[node] == 0)
				continue;

			double rank = ranking->ranks[node] /
				      (1 + distances[ranking->sites[node]] / MAX(taken, 1));

			best = rank > most ? node : best;
			most = MAX(most, rank);
		}
		if (best < 0)
			break;
		grower->host_prices[best] = 0;
		first = taken ? first : ranking->sites[best];
		if (minds_distance)
			ws_grower_measure(grower, ranking->sites[best]);
		for (int node = 0; minds_distance && node < ranking->nodes; node++)
			distances[node] += grower->distances[node];
	}
	free(distances);
	return first;
}

static void join_the_best(struct ranking *ranking, struct ws_embedding *tree)
{
	int site = pick(ranking, false);

	if (site >= 0)
		ws_grower_try(ranking->grower, ws_seedling(site), tree, &(double){ INFINITY });
	end(ranking);
}

void ws_embed_nrm(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree)
{
	struct ranking ranking = start(grower, false);

	(void)bid;
	rank_by_nrm(&ranking);
	join_the_best(&ranking, tree);
}

void ws_embed_at_random(struct ws_grower *grower, const struct ws_bid *bid,
			struct ws_embedding *tree)
{
	struct ranking ranking = start(grower, false);

	for (int node = 0; node < ranking.nodes; node++)
		ranking.ranks[node] = ws_roll_fraction(bid->dice);
	join_the_best(&ranking, tree);
}

/* Each site passes its rank on to its neighbours, in proportion to their links' free bandwidth. */
static void spread(const struct ranking *ranking, const double *computes, double *next)
{
	const struct ws_fabric *fabric = ranking->grower->substrate->fabric;

	for (int node = 0; node < ranking->nodes; node++)
		next[node] = (1 - GRC_DAMPING) * computes[node];
	for (int end = 0; end < 2 * fabric->link_count; end++) {
		int node = ws_node_at(fabric, end);

		next[ws_node_across(fabric, end)] += GRC_DAMPING * ranking->ranks[node] *
						     usable_bps(ranking->grower, end / 2) /
						     MAX(ranking->free_bps[node], 1);
	}
	memcpy(ranking->ranks, next, ranking->nodes * sizeof(*next));
}

void ws_embed_grc(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree)
{
	struct ranking ranking = start(grower, false);
	double *computes = ws_zeros(ranking.nodes, sizeof(*computes));
	double *next = ws_zeros(ranking.nodes, sizeof(*next));

	(void)bid;
	for (int node = 0; node < ranking.nodes; node++) {
		if (ranking.sites[node] >= 0)
			computes[ranking.sites[node]] += (double)ws_free_compute(grower->substrate,
										 node);
	}
	memcpy(ranking.ranks, computes, ranking.nodes * sizeof(*computes));
	for (int round = 0; round < GRC_ROUNDS; round++)
		spread(&ranking, computes, next);
	for (int node = 0; node < ranking.nodes; node++) {
		if (ranking.sites[node] >= 0)
			ranking.ranks[node] = ranking.ranks[ranking.sites[node]];
	}
	free(computes);
	free(next);
	join_the_best(&ranking, tree);
}

/* Distances are over the links that are up, with those that the last tree would bring up. */
static void price_for_placing(struct ws_grower *grower, const struct ws_embedding *tree)
{
	for (int link = 0; link < grower->substrate->fabric->link_count; link++) {
		grower->link_prices[link] = 1;
		grower->switch_prices[link] = OTHER_KIND_HOPS - 1;
	}
	for (int i = 1; i < tree->count; i++)
		grower->switch_prices[tree->twigs[i].end / 2] = 0;
}

static void price_for_joining(struct ws_grower *grower)
{
	const struct ws_fabric *fabric = grower->substrate->fabric;
	double switchable_bps = 0;
	int count = 0;

	for (int link = 0; link < fabric->link_count; link++) {
		switchable_bps += fabric->links[link].is_switchable * ws_rated_bps(fabric, link);
		count += fabric->links[link].is_switchable;
	}

	bool is_large = (double)grower->need.rate_bps * count > LARGE_FLOW * switchable_bps;

	for (int link = 0; link < fabric->link_count; link++) {
		grower->link_prices[link] = fabric->links[link].is_switchable == is_large ?
						    1 :
						    OTHER_KIND_HOPS;
		grower->switch_prices[link] = 0;
	}
}

void ws_embed_alternating(struct ws_grower *grower, const struct ws_bid *bid,
			  struct ws_embedding *tree)
{
	struct ranking ranking = start(grower, true);
	double cost = INFINITY;

	(void)bid;
	rank_by_nrm(&ranking);
	for (int turn = 0; turn < MOST_ALTERNATIONS; turn++) {
		price_for_placing(grower, tree);

		int site = pick(&ranking, true);

		price_for_joining(grower);
		if (site < 0 || !ws_grower_try(grower, ws_seedling(site), tree, &cost))
			break;
	}
	end(&ranking);
}
