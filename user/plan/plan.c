#include "user/plan/plan.h"

#include "user/base/base.h"

#define FEWEST_SLOTS 32
#define LEAST_WINDOW 256
/* Of sending, which covers a repair or a rank that is not running. */
#define SLACK_NS (10 * WS_MS)

struct ws_standing ws_site_standing(const struct ws_tree *tree, const struct ws_demand *demand,
				    int site)
{
	struct ws_standing standing = { .level = 1 + demand->sums_locally };

	for (int at = tree->first[0].site; at > 0; at = tree->sites[at].up.site)
		standing.level++;
	for (int at = site; at > 0; at = tree->sites[at].up.site)
		standing.level--;
	for (int member = 0; member < demand->member_count; member++)
		standing.children += tree->first[member].site == site;
	for (int other = 0; other < tree->site_count; other++) {
		standing.children += tree->sites[other].up.site == site;
		standing.place += other < site &&
				  tree->sites[other].up.site == tree->sites[site].up.site;
	}
	return standing;
}

struct ws_stage ws_stage_for(const struct ws_tree *tree, const struct ws_demand *demand,
			     struct ws_standing standing, bool has_parent)
{
	return (struct ws_stage){ .children = standing.children,
				  .divisor = standing.level == 1 ? demand->ranks : 1,
				  .slots = tree->slots,
				  .has_parent = has_parent,
				  .place = standing.place };
}

uint32_t ws_member_place(const struct ws_tree *tree, int member)
{
	uint32_t place = 0;

	for (int other = 0; other < member; other++)
		place += tree->first[other].site == tree->first[member].site;
	return place;
}

enum ws_site_kind ws_plan_kind(const struct ws_plan *plan)
{
	enum ws_site_kind kind = WS_IN_RANK;

	for (int i = 0; i < plan->tree_count; i++)
		kind = MIN(kind, plan->trees[i].sites[0].kind);
	return kind;
}

static int group_count(const struct ws_demand *demand)
{
	return howmany(demand->member_count, WS_MAX_CHILDREN);
}

int ws_host_tree_count(const struct ws_demand *demand)
{
	return demand->member_count / group_count(demand);
}

/* More members than a stage has children are cut into groups, whose members take turns. */
bool ws_host_tree(const struct ws_demand *demand, int number, struct ws_tree *tree)
{
	int groups = group_count(demand);
	int root = number * demand->member_count / ws_host_tree_count(demand);

	tree->site_count = 1;
	tree->sites[0] = (struct ws_site){ WS_IN_RANK, root, .up.site = -1 };
	for (int group = 0; group < groups; group++) {
		int first = group * demand->member_count / groups;
		int end = (group + 1) * demand->member_count / groups;

		if (groups > 1)
			tree->sites[tree->site_count++] =
				(struct ws_site){ .kind = WS_IN_RANK, .owner = first + number };
		for (int member = first; member < end; member++)
			tree->first[member] = (struct ws_hop){ .site = tree->site_count - 1 };
	}
	for (int site = 0; site < tree->site_count; site++) {
		if (demand->members[tree->sites[site].owner].hidden)
			return false;
	}
	return true;
}

static uint32_t power_of_two_for(double need, uint32_t least, uint32_t most)
{
	while (least < need && least < most)
		least *= 2;
	return least;
}

void ws_plan_size_windows(struct ws_plan *plan, uint64_t rate_bps, int64_t round_trip_ns)
{
	double chunks_per_ns = (double)rate_bps / (8.0 * sizeof(struct ws_packet) * WS_SECOND);
	uint32_t window = power_of_two_for(chunks_per_ns * (double)(2 * round_trip_ns + SLACK_NS),
					   LEAST_WINDOW, WS_WINDOW);

	/* On fast links the cores matter more than the queues, and long bursts cost them less. */
	plan->turn = (uint32_t)MAX(MIN(chunks_per_ns * SLACK_NS + 1, WS_USUAL_TURN),
				   MIN(chunks_per_ns * WS_MS / 2, WS_LONGEST_TURN));
	/* Twice its share, since runs of chunks fall unevenly. */
	for (struct ws_tree *tree = plan->trees; tree < plan->trees + plan->tree_count; tree++)
		tree->slots = power_of_two_for(2.0 * window * tree->weight / WS_WHOLE_WEIGHT,
					       FEWEST_SLOTS, window);
}

bool ws_plan_on_hosts(const struct ws_demand *demand, struct ws_plan *plan)
{
	uint64_t rate_bps = UINT64_MAX;

	plan->tree_count = 0;
	for (int number = 0; number < ws_host_tree_count(demand); number++)
		plan->tree_count += ws_host_tree(demand, number, &plan->trees[plan->tree_count]);
	for (int i = 0; i < plan->tree_count; i++)
		plan->trees[i].weight = WS_WHOLE_WEIGHT / plan->tree_count;
	for (int member = 0; member < demand->member_count; member++)
		rate_bps = MIN(rate_bps, demand->members[member].rate_bps ?: UINT64_MAX);
	ws_plan_size_windows(plan, rate_bps, demand->round_trip_ns);
	return plan->tree_count > 0;
}
