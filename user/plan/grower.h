/*
 * Grows a job's tree at given prices, each time by the host that is cheapest to take and to join.
 * Pure: no I/O. The substrate changes during a call, and is as it was afterwards.
 */
#pragma once

#include "user/plan/substrate.h"

struct ws_grower {
	struct ws_substrate *substrate;
	struct ws_need need;
	bool ignores_ports;

	/* The owner sets these. INFINITY rules a host or a link out. */
	double *host_prices;   /* by node */
	double *link_prices;   /* by link, for each stream */
	double *switch_prices; /* by link, for bringing it up */

	double *distances; /* by node, in the last search */
	int *entries; /* by node, the end by which that arrived, or -1 - the twig that it left */
	struct ws_lead *leads;
	int lead_count;
};

void ws_grower_open(struct ws_grower *grower, struct ws_substrate *substrate, struct ws_need need);
void ws_grower_close(struct ws_grower *grower);

/* Sets every node's distance from one. */
void ws_grower_measure(struct ws_grower *grower, int node);
/*
 * Takes a tree, such as one twig on a node that can sum, and completes it. It replaces `best` if
 * that costs less than `*least`, which is then its cost. Returns whether it did.
 */
bool ws_grower_try(struct ws_grower *grower, struct ws_embedding start, struct ws_embedding *best,
		   double *least);
