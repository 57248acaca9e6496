/* What a plan takes of a fabric: its load on links and cores, and the routes it needs. Pure. */
#pragma once

#include "user/plan/fabric.h"
#include "user/plan/plan.h"

#define WS_FASTEST_BPS 1e12 /* bounds a job on a fabric that has no limits */

struct ws_use {
	int link;
	int tree;
	double load; /* how many times the tree's chunks cross the link, in each direction */
};

/* Sums on cores that have a limit. */
struct ws_chore {
	int worker; /* an agent's node, or the number of nodes plus a member's */
	int tree;
	double load; /* how many contributions it handles for each of the tree's chunks */
	double capacity_bps;
};

/* A route: at a node, packets for an aggregator's address leave by one end. */
struct ws_pin {
	struct ws_ip to;
	int end;
};

/* It starts as zeros. */
struct ws_footprint {
	int tree_count;
	double shares[WS_MAX_TREES];
	int use_count;
	struct ws_use *uses;
	int chore_count;
	struct ws_chore *chores;
	int pin_count;
	struct ws_pin *pins;
	int first_nodes[WS_MAX_RANKS]; /* by member: where the last tree first sums its chunks */
};

void ws_footprint_free(struct ws_footprint *footprint);
void ws_footprint_pin(struct ws_footprint *footprint, struct ws_pin pin);
/* Adds to each link what crosses it when the job runs at that rate. */
void ws_footprint_add(const struct ws_footprint *footprint, double rate_bps, double *by_link);

struct ws_limit {
	double rate_bps;
	int link; /* that sets it, or -1 if none does */
};

/* `spare_bps` is by link, or NULL for their full rates. */
struct ws_limit ws_footprint_limit(const struct ws_footprint *footprint,
				   const struct ws_fabric *fabric, const double *spare_bps);
