/* Jobs that come and go on a fabric, whose flows the controller's own routings place. */
#pragma once

#include "user/plan/routings.h"
#include "user/sim/trace.h"

#define SIM_FOR_EVER 1e18

struct sim_visit {
	double arrival_seconds; /* it waits until enough hosts are free */
	double seconds;
	int ranks;
	int *hosts; /* or NULL for random free ones */
};

struct sim_churn {
	struct ws_fabric fabric;
	enum ws_pattern pattern;
	struct sim_visit *jobs; /* by arrival */
	int job_count;
	int *down_links;
	int down_count;
	long seed;
};

/* A link's height is its flows' full rates over its own. */
struct sim_routed {
	double highest;	 /* that a job met as it arrived or ended */
	double slowdown; /* the mean over jobs, as they end */
	long flows;
	long unrouted;
	int most_hosts; /* in use at once */
	double moved;	/* flows of other jobs, in an arrival */
	int most_moved;
	double moved_on_leaving;
	double seconds; /* of this machine, for an arrival */
	double most_seconds;
};

/* churn.c */
int sim_route(const struct sim_churn *churn, const struct ws_routing *routing,
	      struct sim_routed *outcome);
/* routes.c */
int sim_routes_command(int argc, char **argv);
