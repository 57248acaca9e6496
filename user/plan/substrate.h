/* What reservations have taken of a fabric's compute, bandwidth and ports. Pure: no I/O. */
#pragma once

#include "user/plan/embedding.h"

struct ws_need {
	int hosts;
	long compute;	   /* on each; 0 is all of it */
	uint64_t rate_bps; /* 0 reserves no links */
};

struct ws_substrate {
	const struct ws_fabric *fabric;
	bool *is_able;	 /* by node: a router that can sum, route and switch */
	bool *is_closed; /* by link: no new job may have it. The owner sets these two. */
	long *computes;	 /* by node, taken */
	int *ports;	 /* likewise */
	uint64_t *bps;	 /* by link, taken */
	int *streams;	 /* by link; one that is switchable is up while it has any */
	struct ws_rut *ruts;
	int rut_count;
};

void ws_substrate_open(struct ws_substrate *substrate, const struct ws_fabric *fabric);
void ws_substrate_close(struct ws_substrate *substrate);

static inline long ws_compute_on(const struct ws_substrate *substrate, const struct ws_need *need,
				 int host)
{
	return need->compute ?: substrate->fabric->nodes[host].compute;
}

static inline long ws_free_compute(const struct ws_substrate *substrate, int node)
{
	return substrate->fabric->nodes[node].compute - substrate->computes[node];
}

static inline double ws_free_bps(const struct ws_substrate *substrate, int link)
{
	return substrate->is_closed[link] ?
		       -1 :
		       ws_rated_bps(substrate->fabric, link) - (double)substrate->bps[link];
}

static inline bool ws_is_dark(const struct ws_substrate *substrate, int link)
{
	return substrate->fabric->links[link].is_switchable && !substrate->streams[link];
}

bool ws_host_has_room(const struct ws_substrate *substrate, const struct ws_need *need, int node);
/* With a `sign` of 1 these take what the job needs, and with -1 they give it back. */
void ws_substrate_hold_twig(struct ws_substrate *substrate, const struct ws_need *need,
			    const struct ws_twig *twig, int sign);
void ws_substrate_hold(struct ws_substrate *substrate, const struct ws_need *need,
		       const struct ws_embedding *tree, int sign);
/* Routes tell streams apart by first and last link, so two alike in those must not part. */
bool ws_substrate_can_route(const struct ws_substrate *substrate, const struct ws_embedding *tree);
