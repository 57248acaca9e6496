#include "user/plan/candidates.h"

#include <string.h>

#include "user/base/base.h"
#include "user/plan/relays.h"

#define MOST_DEPTH (WS_MAX_LEVELS - 1) /* one level is the members' own */
#define MOST_POLLED 64		       /* members, for how near an agent is */

/* A host's link belongs to the jobs that run there. */
static bool may_be_root(const struct ws_guide *guide, int node)
{
	const struct ws_scene *scene = guide->scene;

	if (!guide->agent_at[node] || scene->fabric->nodes[node].kind != WS_HOST)
		return guide->agent_at[node];
	for (int member = 0; member < scene->demand->member_count; member++) {
		if (scene->member_nodes[member] == node)
			return true;
	}
	return false;
}

/* Returns -1 if a member cannot reach it. */
static int distance_to(struct ws_guide *guide, int node)
{
	int members = guide->scene->demand->member_count;
	int total = 0;

	for (int member = 0; member < members; member += howmany(members, MOST_POLLED)) {
		int hops = ws_guide_hops(guide, node, guide->scene->member_nodes[member]);

		if (hops < 0)
			return -1;
		total += hops;
	}
	return total;
}

int ws_list_roots(struct ws_guide *guide, int roots[WS_MOST_ROOTS])
{
	int distances[WS_MOST_ROOTS];
	int count = 0;

	for (int node = 0; node < guide->scene->fabric->node_count; node++) {
		int distance = may_be_root(guide, node) ? distance_to(guide, node) : -1;

		if (distance < 0 || (count == WS_MOST_ROOTS && distance >= distances[count - 1]))
			continue;
		count = MIN(count + 1, WS_MOST_ROOTS);

		int at = count - 1;

		for (; at && distances[at - 1] > distance; at--) {
			distances[at] = distances[at - 1];
			roots[at] = roots[at - 1];
		}
		distances[at] = distance;
		roots[at] = node;
	}
	return count;
}

int ws_list_candidates(const struct ws_demand *demand, const int *roots, int root_count,
		       struct ws_candidate list[WS_MOST_CANDIDATES])
{
	int count = 0;

	for (int depth = 1; depth <= (demand->flat ? 1 : MOST_DEPTH); depth++) {
		for (int i = 0; i < root_count; i++)
			list[count++] = (struct ws_candidate){ .root = roots[i], .depth = depth };
	}
	for (int i = 0; !demand->only_xdp && i < ws_host_tree_count(demand); i++)
		list[count++] = (struct ws_candidate){ .root = i };
	return count;
}

struct sketch {
	struct ws_guide *guide;
	struct ws_tree *tree;
	int nodes[WS_MAX_SITES]; /* by site */
	int heights[WS_MAX_SITES];
};

/* An agent has one site at each level. Returns -1 if the tree is full. */
static int site_at(struct sketch *sketch, const struct ws_agent *agent, int parent, int height)
{
	const struct ws_guide *guide = sketch->guide;
	struct ws_tree *tree = sketch->tree;
	int site = 0;

	while (site < tree->site_count &&
	       (sketch->nodes[site] != agent->node || sketch->heights[site] != height))
		site++;
	if (site == WS_MAX_SITES)
		return -1;
	if (site == tree->site_count) {
		tree->sites[tree->site_count++] = (struct ws_site){ agent->xdp ? WS_IN_XDP :
										 WS_IN_AGENT,
								    agent->id, .up.site = parent };
		if (parent >= 0)
			tree->sites[site].up.ip = ws_scene_dial_from_agent(
				guide->scene, agent, guide->agent_at[sketch->nodes[parent]]);
		sketch->nodes[site] = agent->node;
		sketch->heights[site] = height;
	}
	return site;
}

/* Moves each member's node up to that of its agent at this height, which is below the root. */
static void climb(struct ws_guide *guide, struct ws_candidate candidate, int height, int *nodes)
{
	int members = guide->scene->demand->member_count;

	if (!height && candidate.first_nodes) {
		memcpy(nodes, candidate.first_nodes, members * sizeof(*nodes));
	} else if (height && candidate.relay_count) {
		ws_choose_relays(guide, candidate.root, candidate.relays, candidate.relay_count,
				 nodes);
	} else {
		for (int member = 0; member < members; member++)
			nodes[member] =
				ws_guide_next_agent(guide, nodes[member], candidate.root)->node;
	}
}

static bool hang_members(struct sketch *sketch, struct ws_candidate candidate)
{
	struct ws_guide *guide = sketch->guide;
	const struct ws_scene *scene = guide->scene;
	int members = scene->demand->member_count;
	int top = MIN(candidate.depth, MOST_DEPTH) - 1;
	int nodes[MOST_DEPTH - 1][WS_MAX_RANKS] = {};
	bool is_worth_a_level = !top;

	for (int height = 0; height < top; height++) {
		memcpy(nodes[height], height ? nodes[height - 1] : scene->member_nodes,
		       members * sizeof(int));
		climb(guide, candidate, height, nodes[height]);
	}
	sketch->tree->site_count = 0;
	for (int member = 0; member < members; member++) {
		const struct ws_agent *agent = guide->agent_at[candidate.root];
		int site = site_at(sketch, agent, -1, top);

		for (int height = top - 1; height >= 0 && site >= 0; height--) {
			agent = guide->agent_at[nodes[height][member]];
			is_worth_a_level |= height == top - 1 && agent->node != candidate.root;
			site = site_at(sketch, agent, site, height);
		}
		if (site < 0)
			return false;
		sketch->tree->first[member] =
			(struct ws_hop){ site, ws_scene_dial_from_member(scene, member, agent) };
	}
	return is_worth_a_level;
}

static void add_chore(struct ws_footprint *footprint, int worker, int load, uint64_t capacity_bps)
{
	struct ws_chore chore = { worker, footprint->tree_count, load, (double)capacity_bps };

	for (int i = footprint->chore_count; i-- && footprint->chores[i].tree == chore.tree;) {
		if (footprint->chores[i].worker == worker) {
			footprint->chores[i].load += load;
			return;
		}
	}
	if (capacity_bps)
		WS_APPEND(footprint->chores, footprint->chore_count, chore);
}

/* A rank's one thread sends its own chunks as well as running its stages. */
static void count_chores(const struct sketch *sketch, const int *children,
			 struct ws_footprint *footprint)
{
	const struct ws_guide *guide = sketch->guide;
	const struct ws_scene *scene = guide->scene;
	int nodes = scene->fabric->node_count;

	for (int member = 0; scene->rank_bps && member < scene->demand->member_count; member++)
		WS_APPEND(footprint->chores, footprint->chore_count,
			  (struct ws_chore){ nodes + member, footprint->tree_count, 1,
					     (double)scene->rank_bps });
	for (int i = 0; i < sketch->tree->site_count; i++) {
		const struct ws_site *site = &sketch->tree->sites[i];
		int node = sketch->nodes[i];

		if (site->kind == WS_IN_RANK)
			add_chore(footprint, nodes + site->owner, children[i], scene->rank_bps);
		else
			add_chore(footprint, node, children[i],
				  guide->agent_at[node]->capacity_bps);
	}
}

/* Only XDP answers by the way that a child came, and from the address that it dialled. */
static bool lead_hops(const struct sketch *sketch, struct ws_footprint *footprint)
{
	const struct ws_scene *scene = sketch->guide->scene;
	int members = scene->demand->member_count;
	struct ws_tree *tree = sketch->tree;
	int children[WS_MAX_SITES] = {};

	for (int i = 0; i < members + tree->site_count - 1; i++) {
		int site = i - members + 1;
		struct ws_hop *hop = i < members ? &tree->first[i] : &tree->sites[site].up;
		int from = i < members ? scene->member_nodes[i] : sketch->nodes[site];
		int to = sketch->nodes[hop->site];

		if (++children[hop->site] > WS_MAX_CHILDREN ||
		    ws_guide_hops(sketch->guide, from, to) < 0)
			return false;
		ws_guide_hop(sketch->guide, from, to,
			     tree->sites[hop->site].kind == WS_IN_XDP ? &hop->ip : NULL, footprint);
		if (i < members)
			footprint->first_nodes[i] = to;
	}
	count_chores(sketch, children, footprint);
	return true;
}

bool ws_build_candidate(struct ws_guide *guide, struct ws_candidate candidate, struct ws_tree *tree,
			struct ws_footprint *footprint)
{
	struct sketch sketch = { .guide = guide, .tree = tree };
	bool exists = candidate.depth ? hang_members(&sketch, candidate) :
					ws_host_tree(guide->scene->demand, candidate.root, tree);

	for (int site = 0; !candidate.depth && site < tree->site_count; site++)
		sketch.nodes[site] = guide->scene->member_nodes[tree->sites[site].owner];
	exists = exists && lead_hops(&sketch, footprint);
	footprint->shares[footprint->tree_count] = 1;
	ws_guide_hand_over(guide, footprint->tree_count++, footprint);
	return exists;
}

double ws_cost_of(const struct ws_scene *scene, const struct ws_tree *tree,
		  const struct ws_footprint *footprint)
{
	double traffic = 0;
	int kind = 0;

	for (int i = 0; i < footprint->use_count; i++) {
		const struct ws_use *use = &footprint->uses[i];
		double taken = 1 - ws_spare_bps(scene, use->link) /
					   ws_rated_bps(scene->fabric, use->link);

		traffic += use->load * (1 + 4 * taken);
	}
	for (int site = 0; site < tree->site_count; site++)
		kind = MAX(kind, (int)tree->sites[site].kind);
	return 2e-3 * kind + 1e-4 * traffic / scene->demand->member_count +
	       1e-5 * ws_site_standing(tree, scene->demand, 0).level;
}
