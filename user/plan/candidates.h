/* The trees that a job could use, and what each would put on the links. Pure: no I/O. */
#pragma once

#include "user/plan/guide.h"

struct ws_candidate {
	int root;  /* an agent's node, or the number of a host tree */
	int depth; /* in sites, for an agent's tree; 0 for a host tree */
	/* By member, the node of its first agent; or NULL for the first on its way to the root. */
	const int *first_nodes;
	/* At depth 3, nodes to choose the middle level among; or none for the next on each way. */
	const int *relays;
	int relay_count;
};

#define WS_MOST_ROOTS WS_MAX_TREES
#define WS_MOST_CANDIDATES (WS_MOST_ROOTS * WS_MAX_LEVELS)

/* The nodes of the agents that are nearest to the job as a whole, in order. Returns how many. */
int ws_list_roots(struct ws_guide *guide, int roots[WS_MOST_ROOTS]);
int ws_list_candidates(const struct ws_demand *demand, const int *roots, int root_count,
		       struct ws_candidate list[WS_MOST_CANDIDATES]);
/*
 * Builds the tree, and adds its loads and routes to the footprint, which must be freed and not
 * used if this returns false: then there is no such tree.
 */
bool ws_build_candidate(struct ws_guide *guide, struct ws_candidate candidate, struct ws_tree *tree,
			struct ws_footprint *footprint);
/*
 * Among trees of one rate, prefers XDP, then agents, then less traffic, on emptier links, and fewer
 * roundings. It is a part of the rate, and under 1%. The footprint is of this tree alone.
 */
double ws_cost_of(const struct ws_scene *scene, const struct ws_tree *tree,
		  const struct ws_footprint *footprint);
