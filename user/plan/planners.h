/* The ways to choose where a job's sums happen. docs/planners.md describes each. Pure: no I/O. */
#pragma once

#include "user/plan/candidates.h"

#define WS_WORTH_A_CHANGE 1.1

struct ws_planner {
	const char *name;
	bool watches; /* it heeds what the links have to spare */
	/* Builds the trees, and sets their shares. Returns false if there are none. */
	bool (*choose)(struct ws_guide *guide, struct ws_plan *plan,
		       struct ws_footprint *footprint);
};

/* The default comes first, and one without a name last. */
extern const struct ws_planner ws_planners[];
/* Follows the tree that the scene has reserved. */
extern const struct ws_planner ws_reserved_planner;

int ws_planner_named(const char *name, const struct ws_planner **planner);
/* Fills in all of the plan but its key, and replaces the footprint. */
int ws_plan_job(const struct ws_planner *planner, const struct ws_scene *scene,
		struct ws_plan *plan, struct ws_footprint *footprint);

/* stripe.c */
bool ws_choose_stripes(struct ws_guide *guide, struct ws_plan *plan,
		       struct ws_footprint *footprint);
bool ws_choose_even(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint);

/* agg.c */
bool ws_choose_agg(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint);
bool ws_choose_agg_roaming(struct ws_guide *guide, struct ws_plan *plan,
			   struct ws_footprint *footprint);
bool ws_choose_server(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint);
bool ws_choose_leaves(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint);
bool ws_choose_at_random(struct ws_guide *guide, struct ws_plan *plan,
			 struct ws_footprint *footprint);
