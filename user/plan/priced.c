/* The default embedder: prices that rise with use, trees from several sites, and a local search. */
#include <math.h>

#include "user/base/base.h"
#include "user/plan/embedders.h"

#define FULL_PRICE 16.0 /* of a resource that is used up, where an idle one costs 1 */
#define PORT_PRICE 0.125
#define SLOWNESS_PRICE 4
#define MOST_SEEDS 32
#define MOST_PASSES 4

static double price(double wanted, double used, double capacity)
{
	return wanted / capacity * (used > 0 ? pow(FULL_PRICE, used / capacity) : 1);
}

static void set_prices(struct ws_grower *grower, const struct ws_bid *bid)
{
	const struct ws_substrate *substrate = grower->substrate;
	const struct ws_fabric *fabric = substrate->fabric;

	for (int node = 0; node < fabric->node_count; node++) {
		if (grower->host_prices[node] == 0)
			grower->host_prices[node] =
				price((double)ws_compute_on(substrate, &bid->need, node),
				      (double)substrate->computes[node],
				      (double)fabric->nodes[node].compute) +
				(bid->slowness ? SLOWNESS_PRICE * bid->slowness[node] : 0);
	}
	for (int link = 0; link < fabric->link_count; link++) {
		grower->link_prices[link] = price((double)MAX(bid->need.rate_bps, 1),
						  (double)substrate->bps[link],
						  ws_rated_bps(fabric, link));
		for (int side = 0; side < 2 && ws_is_dark(substrate, link); side++) {
			int node = fabric->links[link].nodes[side];

			grower->switch_prices[link] += price(PORT_PRICE, substrate->ports[node],
							     MAX(fabric->nodes[node].ports, 1));
		}
	}
}

/* The site of the cheapest host among those whose sites have not been tried, or -1. */
static int next_seed(const struct ws_grower *grower, const int *sites, const bool *is_tried)
{
	double least = INFINITY;
	int site = -1;

	for (int node = 0; node < grower->substrate->fabric->node_count; node++) {
		if (grower->host_prices[node] < least && sites[node] >= 0 &&
		    !is_tried[sites[node]]) {
			least = grower->host_prices[node];
			site = sites[node];
		}
	}
	return site;
}

/* Leaves each host out in turn, with the links that only it needs, and grows the tree again. */
static bool improve(struct ws_grower *grower, struct ws_embedding *tree, double *cost)
{
	const struct ws_substrate *substrate = grower->substrate;
	bool has_improved = false;

	for (int i = 0; grower->need.hosts > 2 && i < tree->count; i++) {
		if (ws_is_host_twig(substrate->fabric, &tree->twigs[i]))
			has_improved |= ws_grower_try(grower,
						      ws_embedding_tidied(tree, substrate->fabric,
									  substrate->is_able, i),
						      tree, cost);
	}
	return has_improved;
}

void ws_embed_priced(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree)
{
	bool *is_tried = ws_zeros(grower->substrate->fabric->node_count, sizeof(*is_tried));
	int *sites = ws_list_sites(grower->substrate);
	double cost = INFINITY;

	set_prices(grower, bid);
	for (int seeds = 0; seeds < MOST_SEEDS; seeds++) {
		int site = next_seed(grower, sites, is_tried);

		if (site < 0)
			break;
		is_tried[site] = true;
		ws_grower_try(grower, ws_seedling(site), tree, &cost);
	}
	for (int pass = 0; pass < MOST_PASSES && improve(grower, tree, &cost); pass++)
		continue;
	free(sites);
	free(is_tried);
}
