#include "user/plan/embedders.h"

#include <math.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

const struct ws_embedder ws_embedders[] = {
	{ "priced", ws_embed_priced, true },	 { "alternating", ws_embed_alternating, true },
	{ "nrm", ws_embed_nrm, false },		 { "grc", ws_embed_grc, false },
	{ "random", ws_embed_at_random, false }, {},
};

int ws_embedder_named(const char *name, const struct ws_embedder **embedder)
{
	int number = ws_find_name("embedder", name, ws_embedders, sizeof(*ws_embedders));

	if (number >= 0)
		*embedder = &ws_embedders[number];
	return MIN(number, 0);
}

int *ws_list_sites(const struct ws_substrate *substrate)
{
	const struct ws_fabric *fabric = substrate->fabric;
	int *sites = ws_nones(fabric->node_count);
	int *queue = ws_nones(fabric->node_count);
	int queued = 0;

	for (int node = 0; node < fabric->node_count; node++) {
		if (substrate->is_able[node])
			sites[node] = queue[queued++] = node;
	}
	for (int i = 0; i < queued; i++) {
		WS_EACH_END(end, fabric, queue[i]) {
			int node = ws_node_across(fabric, end);

			if (sites[node] >= 0 || fabric->links[end / 2].is_switchable)
				continue;
			sites[node] = sites[queue[i]];
			if (fabric->nodes[node].kind >= WS_ROUTER)
				queue[queued++] = node;
		}
	}
	free(queue);
	return sites;
}

struct ws_embedding ws_seedling(int node)
{
	struct ws_embedding tree = {};

	WS_APPEND(tree.twigs, tree.count, (struct ws_twig){ node, -1, -1 });
	return tree;
}

static bool may_take(const struct ws_substrate *substrate, const struct ws_bid *bid, int node)
{
	return (!bid->may_host || bid->may_host[node]) &&
	       ws_host_has_room(substrate, &bid->need, node);
}

int ws_check_compute(const struct ws_substrate *substrate, const struct ws_bid *bid)
{
	int free_hosts = 0;
	int hosts = 0;

	for (int node = 0; node < substrate->fabric->node_count; node++) {
		free_hosts += may_take(substrate, bid, node);
		hosts += substrate->fabric->nodes[node].kind == WS_HOST &&
			 (!bid->may_host || bid->may_host[node]);
	}
	if (free_hosts >= bid->need.hosts)
		return 0;
	if (hosts < bid->need.hosts || !bid->need.compute)
		return ws_fail(ENOSPC, "hosts are short: the job needs %d, and %d of %d are free",
			       bid->need.hosts, free_hosts, hosts);
	return ws_fail(ENOSPC,
		       "compute is short: the job needs %ld on %d hosts, and %d of %d have it",
		       bid->need.compute, bid->need.hosts, free_hosts, hosts);
}

static struct ws_embedding attempt(const struct ws_embedder *embedder,
				   struct ws_substrate *substrate, const struct ws_bid *bid,
				   bool ignores_ports)
{
	struct ws_embedding tree = {};
	struct ws_grower grower;

	ws_grower_open(&grower, substrate, bid->need);
	grower.ignores_ports = ignores_ports;
	for (int node = 0; node < substrate->fabric->node_count; node++)
		grower.host_prices[node] = may_take(substrate, bid, node) ? 0 : INFINITY;
	embedder->embed(&grower, bid, &tree);
	ws_grower_close(&grower);
	return tree;
}

static bool would_fit(const struct ws_embedder *embedder, struct ws_substrate *substrate,
		      const struct ws_bid *bid)
{
	struct ws_embedding tree = attempt(embedder, substrate, bid, true);

	free(tree.twigs);
	return tree.count;
}

int ws_embed(const struct ws_embedder *embedder, struct ws_substrate *substrate,
	     const struct ws_bid *bid, struct ws_embedding *tree)
{
	double mbit = (double)bid->need.rate_bps / 1e6;
	struct ws_bid modest = *bid;

	*tree = (struct ws_embedding){};
	if (ws_check_compute(substrate, bid))
		return -ENOSPC;
	*tree = attempt(embedder, substrate, bid, false);
	if (tree->count)
		return 0;
	if (embedder->switches && would_fit(embedder, substrate, bid))
		return ws_fail(
			ENOSPC,
			"ports are short: joining %d hosts at %g Mbit/s takes links for which "
			"their sites have none free",
			bid->need.hosts, mbit);
	modest.need.rate_bps = 0;
	if (would_fit(embedder, substrate, &modest))
		return ws_fail(ENOSPC,
			       "bandwidth is short: no links with %g Mbit/s free join %d hosts",
			       mbit, bid->need.hosts);
	return ws_fail(ENOSPC,
		       "agents are short: no routers that have XDP and routes join %d hosts",
		       bid->need.hosts);
}
