/* The plan of a job that has reserved its tree. */
#include "user/base/base.h"
#include "user/plan/planners.h"

struct layout {
	const struct ws_guide *guide;
	const struct ws_embedding *reserved;
	struct ws_tree *tree;
	int *lasts;			  /* by twig that starts a stretch, the last of that */
	int (*sites)[WS_MOST_SUM_LEVELS]; /* by twig and depth; 0 for none yet, but at the root */
	int levels;
};

static int sum_above(const struct layout *layout, int twig)
{
	return layout->reserved->twigs[layout->lasts[twig]].parent;
}

static int depth_of(const struct layout *layout, int twig)
{
	int depth = 0;

	for (; twig; twig = sum_above(layout, twig))
		depth++;
	return depth;
}

static struct ws_ip entry_above(const struct layout *layout, int twig)
{
	return layout->guide->scene->conditions
		.end_addresses[layout->reserved->twigs[layout->lasts[twig]].end ^ 1];
}

/* All members must be equally far from the root, so a sum may have lower stages on its box. */
static void add_sites(struct layout *layout, int twig, int deepest)
{
	const struct ws_scene *scene = layout->guide->scene;
	const struct ws_twig *own = &layout->reserved->twigs[twig];
	const struct ws_agent *agent = layout->guide->agent_at[own->node];
	int top = depth_of(layout, twig);

	for (int depth = top; depth <= deepest; depth++) {
		struct ws_site *site = &layout->tree->sites[layout->tree->site_count];

		layout->sites[twig][depth] = layout->tree->site_count++;
		*site = (struct ws_site){ WS_IN_XDP, agent->id, .up.site = -1 };
		if (depth > top) {
			site->up = (struct ws_hop){ layout->sites[twig][depth - 1],
						    ws_scene_dial_from_agent(scene, agent, agent) };
		} else if (twig) {
			site->up =
				(struct ws_hop){ layout->sites[sum_above(layout, twig)][depth - 1],
						 entry_above(layout, twig) };
			site->source = scene->conditions.end_addresses[own->end];
		}
	}
}

/* Gives each member's twig, and for each sum the depth of its lowest stage, or else -1. */
static bool find_members(struct layout *layout, int *twigs, int *deepest)
{
	const struct ws_scene *scene = layout->guide->scene;
	const struct ws_embedding *reserved = layout->reserved;
	int members = scene->demand->member_count;

	for (int member = 0; member < members; member++) {
		int twig = reserved->count - 1;

		while (twig && reserved->twigs[twig].node != scene->member_nodes[member])
			twig--;
		if (!twig || deepest[twig] >= 0)
			return false;
		twigs[member] = twig;
		deepest[twig] = 0;
		layout->levels = MAX(layout->levels, depth_of(layout, twig));
	}
	if (layout->levels > (scene->demand->flat ? 1 : WS_MOST_SUM_LEVELS))
		return false;
	for (int member = 0; member < members; member++) {
		int depth = layout->levels - 1;

		for (int sum = twigs[member]; sum; depth = depth_of(layout, sum) - 1) {
			sum = sum_above(layout, sum);
			deepest[sum] = MAX(deepest[sum], depth);
			if (!layout->guide->agent_at[reserved->twigs[sum].node])
				return false;
		}
	}
	return true;
}

static void load_stretch(const struct layout *layout, int first, struct ws_footprint *footprint)
{
	const struct ws_twig *twigs = layout->reserved->twigs;

	for (int at = first; at >= layout->lasts[first]; at = twigs[at].parent)
		WS_APPEND(footprint->uses, footprint->use_count,
			  (struct ws_use){ twigs[at].end / 2, 0, 1 });
}

static bool lay_out(struct layout *layout, int *deepest, struct ws_footprint *footprint)
{
	const struct ws_scene *scene = layout->guide->scene;
	int twigs[WS_MOST_JOINED_HOSTS] = {};

	if (scene->demand->member_count > WS_MOST_JOINED_HOSTS ||
	    !find_members(layout, twigs, deepest))
		return false;
	layout->tree->site_count = 0;
	for (int twig = 0; twig < layout->reserved->count; twig++) {
		if (deepest[twig] >= 0 && twig)
			load_stretch(layout, twig, footprint);
		if (!ws_is_host_twig(scene->fabric, &layout->reserved->twigs[twig]) &&
		    deepest[twig] >= 0)
			add_sites(layout, twig, deepest[twig]);
	}
	for (int member = 0; member < scene->demand->member_count; member++) {
		int sum = sum_above(layout, twigs[member]);

		layout->tree->first[member] = (struct ws_hop){
			layout->sites[sum][layout->levels - 1], entry_above(layout, twigs[member])
		};
		footprint->first_nodes[member] = layout->reserved->twigs[sum].node;
	}
	footprint->shares[footprint->tree_count++] = 1;
	return true;
}

static bool choose(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	const struct ws_conditions *known = &guide->scene->conditions;
	int count = known->reserved->count;
	struct layout layout = { guide, known->reserved, plan->trees, ws_nones(count),
				 .sites = ws_zeros(count, sizeof(*layout.sites)) };
	int *deepest = ws_nones(count);
	struct ws_stretch *stretches;

	for (int i = ws_embedding_stretches(known->reserved, &stretches) - 1; i >= 0; i--)
		layout.lasts[stretches[i].first] = stretches[i].last;

	bool exists = lay_out(&layout, deepest, footprint);

	plan->limit_bps = known->reserved_bps;
	free(stretches);
	free(deepest);
	free(layout.lasts);
	free(layout.sites);
	return exists;
}

const struct ws_planner ws_reserved_planner = { "reserved", false, choose };
