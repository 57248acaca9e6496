#include "user/plan/candidates.h"

#include <string.h>

#include "user/base/base.h"

#define MOST_DEPTH (WS_MAX_LEVELS - 1) /* one level is the members' own */

static bool may_use(const struct ws_scene *scene, const struct ws_agent *agent)
{
	return agent->node >= 0 && (agent->xdp || !scene->demand->only_xdp);
}

/* A host's link belongs to the jobs that run there. */
static bool may_be_root(const struct ws_scene *scene, const struct ws_agent *agent)
{
	if (!may_use(scene, agent))
		return false;
	for (int member = 0; member < scene->demand->member_count; member++) {
		if (scene->member_nodes[member] == agent->node)
			return true;
	}
	return scene->fabric->nodes[agent->node].kind != WS_HOST;
}

int ws_list_candidates(const struct ws_scene *scene, struct ws_candidate **list)
{
	int count = 0;

	*list = ws_zeros(scene->agent_count * MOST_DEPTH + WS_MAX_TREES, sizeof(**list));
	for (int depth = 1; depth <= (scene->demand->flat ? 1 : MOST_DEPTH); depth++) {
		for (int i = 0; i < scene->agent_count; i++) {
			if (may_be_root(scene, &scene->agents[i]))
				(*list)[count++] = (struct ws_candidate){ i, depth };
		}
	}
	for (int i = 0; !scene->demand->only_xdp && i < ws_host_tree_count(scene->demand); i++)
		(*list)[count++] = (struct ws_candidate){ .root = i };
	return count;
}

struct sketch {
	const struct ws_scene *scene;
	const struct ws_agent *root;
	struct ws_ways ways; /* to the root */
	struct ws_tree *tree;
	const struct ws_agent *agents[WS_MAX_SITES]; /* by site */
	int nodes[WS_MAX_SITES];
};

/* The first agent on a way from this node to the root. */
static const struct ws_agent *agent_above(const struct sketch *sketch, int node)
{
	const struct ws_scene *scene = sketch->scene;

	while (sketch->ways.hops[node] > 0) {
		int next = node;

		WS_EACH_END(end, scene->fabric, node) {
			if (ws_ways_take(scene->fabric, &sketch->ways, end))
				next = ws_node_across(scene->fabric, end);
		}
		node = next;
		for (int i = 0; i < scene->agent_count; i++) {
			if (scene->agents[i].node == node && may_use(scene, &scene->agents[i]))
				return &scene->agents[i];
		}
	}
	return sketch->root;
}

/* An agent has one site at each level. Returns -1 if the tree is full. */
static int site_at(struct sketch *sketch, const struct ws_agent *agent, int parent, int *heights,
		   int height)
{
	struct ws_tree *tree = sketch->tree;
	int site = 0;

	while (site < tree->site_count &&
	       (sketch->agents[site] != agent || heights[site] != height))
		site++;
	if (site == WS_MAX_SITES)
		return -1;
	if (site == tree->site_count) {
		tree->sites[tree->site_count++] = (struct ws_site){
			agent->xdp ? WS_IN_XDP : WS_IN_AGENT, agent->id, { .site = parent }
		};
		if (parent >= 0)
			tree->sites[site].up.ip = ws_scene_dial_from_agent(sketch->scene, agent,
									   sketch->agents[parent]);
		sketch->agents[site] = agent;
		sketch->nodes[site] = agent->node;
		heights[site] = height;
	}
	return site;
}

static bool hang_members(struct sketch *sketch, int depth)
{
	const struct ws_scene *scene = sketch->scene;
	int heights[WS_MAX_SITES];
	bool is_worth_a_level = depth == 1;

	sketch->tree->site_count = 0;
	for (int member = 0; member < scene->demand->member_count; member++) {
		const struct ws_agent *chain[MOST_DEPTH] = { sketch->root, sketch->root,
							     sketch->root };
		int node = scene->member_nodes[member];
		int site = -1;

		for (int i = 0; i < depth - 1; i++) {
			chain[i] = agent_above(sketch, node);
			node = chain[i]->node;
			is_worth_a_level |= i == depth - 2 && chain[i] != sketch->root;
		}
		for (int i = depth - 1; i >= 0; i--) {
			site = site_at(sketch, chain[i], site, heights, i);
			if (site < 0)
				return false;
		}
		sketch->tree->first[member] = (struct ws_hop){
			site, ws_scene_dial_from_member(scene, member, sketch->agents[site])
		};
	}
	return is_worth_a_level;
}

static bool load_site(const struct sketch *sketch, int site, double *sent, double *loads)
{
	const struct ws_scene *scene = sketch->scene;
	const struct ws_tree *tree = sketch->tree;
	struct ws_ways ways = ws_ways_to(scene->fabric, sketch->nodes[site]);
	bool is_reached = true;
	int children = 0;

	for (int i = 0; i < scene->demand->member_count + tree->site_count; i++) {
		int other = i - scene->demand->member_count;
		int node = other < 0 ? scene->member_nodes[i] : sketch->nodes[other];

		if ((other < 0 ? tree->first[i].site : tree->sites[other].up.site) == site) {
			children++;
			sent[node]++;
			is_reached &= ways.hops[node] >= 0;
		}
	}
	ws_ways_load(scene->fabric, &ways, sent, loads);
	ws_ways_free(&ways);
	return is_reached && children <= WS_MAX_CHILDREN;
}

bool ws_build_candidate(const struct ws_scene *scene, struct ws_candidate candidate,
			struct ws_tree *tree, double *loads)
{
	struct sketch sketch = { .scene = scene, .tree = tree };
	bool exists;

	if (candidate.depth) {
		sketch.root = &scene->agents[candidate.root];
		sketch.ways = ws_ways_to(scene->fabric, sketch.root->node);
		exists = hang_members(&sketch, MIN(candidate.depth, MOST_DEPTH));
		ws_ways_free(&sketch.ways);
	} else {
		exists = ws_host_tree(scene->demand, candidate.root, tree);
		for (int site = 0; site < tree->site_count; site++)
			sketch.nodes[site] = scene->member_nodes[tree->sites[site].owner];
	}

	double *sent = ws_zeros(scene->fabric->node_count, sizeof(*sent));

	memset(loads, 0, scene->fabric->link_count * sizeof(*loads));
	for (int site = 0; exists && site < tree->site_count; site++)
		exists = load_site(&sketch, site, sent, loads);
	free(sent);
	return exists;
}
