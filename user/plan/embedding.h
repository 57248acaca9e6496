/*
 * Where a job runs: its hosts, and the tree of links that joins them. Each link of the tree carries
 * the job's rate once each way, since sums are made wherever it branches. Pure: no I/O.
 */
#pragma once

#include "user/plan/fabric.h"

#define WS_MOST_JOINED_HOSTS 32 /* their tree has at most WS_MAX_SITES stages */
#define WS_MOST_SUM_LEVELS 3

/* A node may have several, where streams pass it without being summed. */
struct ws_twig {
	int node;
	int parent; /* -1 for the root, and for the hosts of a job that reserves no links */
	int end;    /* by which it leaves for its parent */
};

/* It starts as zeros. Each parent comes before its children. */
struct ws_embedding {
	struct ws_twig *twigs;
	int count;
};

/* How a twig stands among the tree's branchings, whichever is the root. */
struct ws_reach {
	int degree;
	int far[2]; /* the most branchings beyond it, in the two directions that have most */
};

static inline bool ws_branches(const struct ws_reach *reach)
{
	return reach->degree > 2;
}

static inline bool ws_is_host_twig(const struct ws_fabric *fabric, const struct ws_twig *twig)
{
	return fabric->nodes[twig->node].kind == WS_HOST;
}

/* By twig. The caller frees them. */
struct ws_reach *ws_embedding_reaches(const struct ws_embedding *tree);
/*
 * A copy without one host's twig, or -1, and without what then leads to no host. Its root is the
 * twig with the fewest levels below it, among those whose nodes can sum.
 */
struct ws_embedding ws_embedding_tidied(const struct ws_embedding *tree,
					const struct ws_fabric *fabric, const bool *can_sum,
					int left_out);

/* A stream's way from a host, or from a sum, up to the next sum. */
struct ws_stretch {
	int first; /* twigs; the second is the last before that sum's */
	int last;
};

/* The caller frees them. Returns how many. */
int ws_embedding_stretches(const struct ws_embedding *tree, struct ws_stretch **stretches);
