#include "user/plan/grower.h"

#include <math.h>

#include "user/base/base.h"

#define MOST_BRANCHINGS (2 * WS_MOST_SUM_LEVELS - 1) /* between two hosts */
#define NOTABLE 1e-9

struct ws_lead {
	double distance;
	int node;
};

void ws_grower_open(struct ws_grower *grower, struct ws_substrate *substrate, struct ws_need need)
{
	int nodes = substrate->fabric->node_count;
	int links = substrate->fabric->link_count;

	*grower =
		(struct ws_grower){ .substrate = substrate,
				    .need = need,
				    .host_prices = ws_zeros(nodes, sizeof(double)),
				    .link_prices = ws_zeros(links, sizeof(double)),
				    .switch_prices = ws_zeros(links, sizeof(double)),
				    .distances = ws_zeros(nodes, sizeof(double)),
				    .entries = ws_zeros(nodes, sizeof(int)),
				    .leads = ws_zeros(nodes + 2 * links, sizeof(struct ws_lead)) };
}

void ws_grower_close(struct ws_grower *grower)
{
	free(grower->host_prices);
	free(grower->link_prices);
	free(grower->switch_prices);
	free(grower->distances);
	free(grower->entries);
	free(grower->leads);
}

/* The leads are a binary heap. */
static void reach(struct ws_grower *grower, int node, double distance, int entry)
{
	struct ws_lead *leads = grower->leads;

	if (distance >= grower->distances[node])
		return;
	grower->distances[node] = distance;
	grower->entries[node] = entry;

	int at = grower->lead_count++;

	for (; at && leads[(at - 1) / 2].distance > distance; at = (at - 1) / 2)
		leads[at] = leads[(at - 1) / 2];
	leads[at] = (struct ws_lead){ distance, node };
}

static struct ws_lead take_nearest(struct ws_grower *grower)
{
	struct ws_lead *leads = grower->leads;
	struct ws_lead nearest = leads[0];
	struct ws_lead last = leads[--grower->lead_count];
	int at = 0;

	for (int child = 1; child < grower->lead_count; at = child, child = 2 * child + 1) {
		child += leads[child + 1].distance < leads[child].distance;
		if (leads[child].distance >= last.distance)
			break;
		leads[at] = leads[child];
	}
	leads[at] = last;
	return nearest;
}

static bool has_ports(const struct ws_grower *grower, int node, int count)
{
	const struct ws_substrate *substrate = grower->substrate;

	return grower->ignores_ports ||
	       substrate->ports[node] + count <= substrate->fabric->nodes[node].ports;
}

static double price_of(const struct ws_grower *grower, int link, int node)
{
	return grower->link_prices[link] +
	       (ws_is_dark(grower->substrate, link) ? grower->switch_prices[link] : 0) +
	       (grower->substrate->fabric->nodes[node].kind == WS_HOST ? grower->host_prices[node] :
									 0);
}

static void look_around(struct ws_grower *grower, int node)
{
	const struct ws_substrate *substrate = grower->substrate;
	const struct ws_fabric *fabric = substrate->fabric;
	int entry = grower->entries[node];
	int ports = 1 + (entry >= 0 && ws_is_dark(substrate, entry / 2));

	WS_EACH_END(end, fabric, node) {
		int next = ws_node_across(fabric, end);
		enum ws_node_kind kind = fabric->nodes[next].kind;

		if (kind == WS_SIDECAR || (kind == WS_ROUTER && !substrate->is_able[next]) ||
		    ws_free_bps(substrate, end / 2) < (double)grower->need.rate_bps ||
		    (ws_is_dark(substrate, end / 2) &&
		     !(has_ports(grower, node, ports) && has_ports(grower, next, 1))))
			continue;
		reach(grower, next, grower->distances[node] + price_of(grower, end / 2, next),
		      end ^ 1);
	}
}

static void start_search(struct ws_grower *grower)
{
	for (int node = 0; node < grower->substrate->fabric->node_count; node++)
		grower->distances[node] = INFINITY;
	grower->lead_count = 0;
}

/* Goes on to the next host, or returns -1. */
static int search(struct ws_grower *grower)
{
	while (grower->lead_count) {
		struct ws_lead lead = take_nearest(grower);

		if (lead.distance > grower->distances[lead.node])
			continue;
		if (grower->substrate->fabric->nodes[lead.node].kind == WS_HOST)
			return lead.node;
		look_around(grower, lead.node);
	}
	return -1;
}

void ws_grower_measure(struct ws_grower *grower, int node)
{
	start_search(grower);
	reach(grower, node, 0, -1);
	while (search(grower) >= 0)
		continue;
}

/* A node sums at one twig at most, so those that branch already are offered first. */
static int find_host(struct ws_grower *grower, const struct ws_embedding *tree)
{
	struct ws_reach *reaches = ws_embedding_reaches(tree);

	start_search(grower);
	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; i < tree->count; i++) {
			const struct ws_twig *twig = &tree->twigs[i];

			if (ws_is_host_twig(grower->substrate->fabric, twig))
				grower->distances[twig->node] = -1;
			else if (grower->substrate->is_able[twig->node] &&
				 (pass ? reaches[i].far[0] + reaches[i].far[1] < MOST_BRANCHINGS :
					 ws_branches(&reaches[i])))
				reach(grower, twig->node, 0, -1 - i);
		}
	}
	free(reaches);
	return search(grower);
}

static void join_host(const struct ws_grower *grower, struct ws_embedding *tree, int host)
{
	const struct ws_fabric *fabric = grower->substrate->fabric;
	int first = tree->count;
	int node = host;

	for (; grower->entries[node] >= 0; node = ws_node_across(fabric, grower->entries[node]))
		WS_APPEND(tree->twigs, tree->count, (struct ws_twig){});
	for (int i = tree->count - 1; i >= first; i--) {
		tree->twigs[i] = (struct ws_twig){ host,
						   i > first ? i - 1 : -1 - grower->entries[node],
						   grower->entries[host] };
		host = ws_node_across(fabric, grower->entries[host]);
	}
}

/* Returns what the twigs from `first` on cost. */
static double hold(const struct ws_grower *grower, const struct ws_embedding *tree, int first,
		   int sign)
{
	double cost = 0;

	for (const struct ws_twig *twig = tree->twigs + first; twig < tree->twigs + tree->count;
	     twig++) {
		cost += twig->parent < 0 ? 0 : price_of(grower, twig->end / 2, twig->node);
		ws_substrate_hold_twig(grower->substrate, &grower->need, twig, sign);
	}
	return cost;
}

/* Returns its new cost. */
static double tidy(const struct ws_grower *grower, struct ws_embedding *tree)
{
	struct ws_embedding tidied = ws_embedding_tidied(tree, grower->substrate->fabric,
							 grower->substrate->is_able, -1);

	hold(grower, tree, 0, -1);
	free(tree->twigs);
	*tree = tidied;
	return hold(grower, tree, 0, 1);
}

bool ws_grower_try(struct ws_grower *grower, struct ws_embedding start, struct ws_embedding *best,
		   double *least)
{
	double cost = hold(grower, &start, 0, 1);
	int hosts = 0;

	for (int i = 0; i < start.count; i++)
		hosts += ws_is_host_twig(grower->substrate->fabric, &start.twigs[i]);
	while (hosts < grower->need.hosts && (hosts < 2 || cost < *least)) {
		int host = find_host(grower, &start);
		int first = start.count;

		if (host < 0)
			break;
		join_host(grower, &start, host);
		cost += hold(grower, &start, first, 1);
		if (++hosts == 2 || hosts == grower->need.hosts)
			cost = hosts < 2 ? cost : tidy(grower, &start);
	}
	hold(grower, &start, 0, -1);
	if (hosts < grower->need.hosts || cost > *least * (1 - NOTABLE) ||
	    !ws_substrate_can_route(grower->substrate, &start)) {
		free(start.twigs);
		return false;
	}
	free(best->twigs);
	*best = start;
	*least = cost;
	return true;
}
