/* The learners, round after round, on ESDP's workload or on hosts' recorded times. */
#pragma once

#include "user/base/table.h"
#include "user/plan/learners.h"

#define SIM_CURVE_POINTS 40

struct sim_bandit {
	long rounds;
	long capacity;	       /* of each resource, or 0 for 1 or 2 at random */
	struct ws_table times; /* a row for each round and a column for each host, if it has rows */
	long job_hosts;
};

/* Rewards are the true means of what was played. The regret is an oracle's reward beyond that. */
struct sim_learnt {
	double reward;
	double regret;
	double regrets[SIM_CURVE_POINTS]; /* by then, at even steps */
	double seconds;			  /* for a decision */
	int most;			  /* arms that fit together */
};

int sim_learn(const struct sim_bandit *bandit, const struct ws_learner *learner, long seed,
	      struct sim_learnt *learnt);

/* hosts.c */
int sim_hosts_command(int argc, char **argv);
