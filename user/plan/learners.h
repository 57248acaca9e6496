/* The ways to choose servers whose speeds are not known. docs/placing.md describes each. Pure. */
#pragma once

#include "user/plan/beliefs.h"
#include "user/plan/knapsack.h"

/* A kind of job on a server. */
struct ws_arm {
	const struct ws_belief *belief;
	int sizes[WS_RESOURCES];
	bool has_job;
	double cost;
	double waited;
};

struct ws_round {
	const struct ws_lore *lore;
	const struct ws_arm *arms;
	int count;
	int capacities[WS_RESOURCES];
	int most; /* arms that fit together */
	struct ws_dice *dice;
	struct ws_item *items; /* room for the learner: one of each for every arm */
	int *listed;
};

struct ws_learner {
	const char *name;
	/* Lists arms that have jobs and fit together. Returns how many, or fails. */
	int (*choose)(const struct ws_learner *learner, const struct ws_round *round, int *chosen);
	/* An arm's worth; ESDP has none. */
	double (*rank)(const struct ws_round *round, const struct ws_arm *arm);
	bool forgets;
	bool drops_first; /* ESDP: arms without jobs are left out before it solves */
	bool is_lean;	  /* ESDP: it explores by ln(t + 1) alone */
};

/* The default comes first, and one without a name last. */
extern const struct ws_learner ws_learners[];
/* It takes each belief's mean for the truth. */
extern const struct ws_learner ws_all_knowing;

int ws_learner_named(const char *name, const struct ws_learner **learner);
