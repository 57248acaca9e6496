/*
 * A flow-level simulator. Jobs call all-reduce without a pause, and share the links max-min fairly.
 * Their plans come from the controller's own planners, meters and rules for a change.
 */
#pragma once

#include "user/plan/planners.h"

#define SIM_WIRE_BITS_PER_BYTE (8.0 * ws_frame_bytes(WS_MAX_WORDS) / WS_MAX_PAYLOAD_BYTES)

struct sim_job {
	int host_count;
	int hosts[WS_MAX_RANKS]; /* nodes */
};

/* From a time on, a link carries less than its stated rate. */
struct sim_slowdown {
	int link;
	uint64_t rate_bps;
	int64_t start_ns;
};

struct sim_scenario {
	struct ws_fabric fabric;
	struct sim_job *jobs;
	int job_count;
	uint64_t call_bytes;
	int64_t duration_ns;
	long seed;

	/* Other traffic takes a part of all the links of each of these nodes in turn. */
	int *busy_nodes;
	int busy_count;
	double busy_part;
	int64_t turn_ns;
	struct sim_slowdown *slowdowns;
	int slowdown_count;
};

struct sim_outcome {
	double call_seconds;	 /* the mean of the jobs' means */
	double last_bps;	 /* the mean of their rates on the wire, at the end */
	double planning_seconds; /* of this machine, for their first plans */
	int changes;
	int unserved; /* jobs for which the planner had no tree, and which ran on their hosts */
};

/* scenario.c. With --help, it exits. */
struct sim_request {
	struct sim_scenario scenario;
	char *planners; /* a list, or NULL for all */
	bool json;
};

int sim_parse(int argc, char **argv, struct sim_request *request);
/* Returns how many a list names. The caller frees them, even on failure. */
int sim_find_nodes(const struct ws_fabric *fabric, const char *text, int **nodes);
void sim_scenario_free(struct sim_scenario *scenario);

/* links.c */

struct sim_link {
	double capacity_bps;
	double other_bps;
};

struct sim_link sim_link_at(const struct sim_scenario *scenario, int link, int64_t now_ns);
/* Sets each plan's rate, and adds what they send to each link. */
void sim_share(const struct ws_footprint *const *plans, int count, const double *room_bps,
	       int link_count, double *rates_bps, double *sent_bps);

/* run.c. A planner that is `told` sees the links as they are, and its changes take no time. */
int sim_run(const struct sim_scenario *scenario, const struct ws_planner *planner, bool told,
	    struct sim_outcome *outcome);
