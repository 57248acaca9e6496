#include "user/plan/planners.h"

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

const struct ws_planner ws_planners[] = {
	{ "stripe", true, ws_choose_stripes },
	{ "stripe-blind", false, ws_choose_stripes },
	{ "even", false, ws_choose_even },
	{ "agg", true, ws_choose_agg },
	{ "agg-roaming", true, ws_choose_agg_roaming },
	{ "agg-blind", false, ws_choose_agg },
	{ "server", false, ws_choose_server },
	{ "leaf", false, ws_choose_leaves },
	{ "random", false, ws_choose_at_random },
	{},
};

int ws_planner_named(const char *name, const struct ws_planner **planner)
{
	int number = ws_find_name("planner", name, ws_planners, sizeof(*ws_planners));

	if (number >= 0)
		*planner = &ws_planners[number];
	return MIN(number, 0);
}

static void finish(const struct ws_scene *scene, const struct ws_footprint *footprint,
		   struct ws_plan *plan)
{
	const struct ws_fabric *fabric = scene->fabric;
	struct ws_limit now = ws_footprint_limit(footprint, fabric, scene->conditions.spare_bps);
	struct ws_limit at_best = ws_footprint_limit(footprint, fabric, NULL);

	if (plan->limit_bps)
		now.rate_bps = at_best.rate_bps = (double)plan->limit_bps;
	plan->tree_count = footprint->tree_count;
	plan->rate_bps = (uint64_t)(now.rate_bps + 0.5);
	plan->mtu = 0;
	for (int i = 0; i < plan->tree_count; i++)
		plan->trees[i].weight = (uint32_t)(WS_WHOLE_WEIGHT * footprint->shares[i] + 0.5);
	for (int i = 0; i < footprint->use_count; i++) {
		int mtu = fabric->links[footprint->uses[i].link].mtu;

		if (mtu && (!plan->mtu || mtu < plan->mtu))
			plan->mtu = mtu;
	}
	ws_plan_size_windows(plan, (uint64_t)at_best.rate_bps, scene->demand->round_trip_ns);
}

int ws_plan_job(const struct ws_planner *planner, const struct ws_scene *scene,
		struct ws_plan *plan, struct ws_footprint *footprint)
{
	struct ws_scene seen = *scene;
	struct ws_guide guide;

	if (!planner->watches) {
		seen.conditions.spare_bps = NULL;
		seen.conditions.queue_ns = NULL;
	}
	plan->limit_bps = 0;
	ws_footprint_free(footprint);
	ws_guide_open(&guide, &seen);

	bool has_trees = planner->choose(&guide, plan, footprint);

	ws_guide_close(&guide);
	if (!has_trees)
		return ws_fail(EHOSTUNREACH, "no %s can serve all of the job's hosts",
			       scene->demand->only_xdp ? "XDP aggregator" : "aggregator");
	finish(scene, footprint, plan);
	return 0;
}
