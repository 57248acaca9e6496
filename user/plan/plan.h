/*
 * A plan: the weighted trees over which a job stripes its chunks. A tree's leaves are the job's
 * members, each a rank or the ranks of one host, and all are equally far from its root.
 * These functions are pure, and need no solver, so that libwiresum can have them.
 */
#pragma once

#include "maps/state.h"
#include "user/base/ip.h"

#define WS_MAX_RANKS 512
#define WS_MAX_TREES 64
#define WS_MAX_SITES 96 /* in a tree */
#define WS_USUAL_TURN 64
#define WS_LONGEST_TURN 352 /* a whole bundle for each of eight trees */
#define WS_WHOLE_WEIGHT 1000000

/* No rank sends chunk g + WS_WINDOW of its stream before it holds the result of g. */
#define WS_WINDOW 1024

/* An XDP agent takes its own box's packets here: 169.254.74.71, or fd77:6972:6573:756d::1. */
static inline struct ws_ip ws_loop_address(bool is_v4)
{
	return is_v4 ? ws_ipv4(0xa9fe4a47) :
		       (struct ws_ip){ { 0xfd, 'w', 'i', 'r', 'e', 's', 'u', 'm', [15] = 1 } };
}

struct ws_member {
	struct ws_ip ip; /* as the others see it */
	uint64_t rate_bps;
	int mtu;
	bool hidden; /* by NAT or a firewall: it can reach others, but they cannot reach it */
};

/* What a planner is told of a job. */
struct ws_demand {
	int ranks;
	int member_count;
	struct ws_member members[WS_MAX_RANKS];
	int64_t round_trip_ns;
	bool sums_locally; /* each member is a stage, at level 1 */
	bool flat;	   /* only trees of one site will do */
	bool only_xdp;
};

enum ws_site_kind { WS_IN_XDP, WS_IN_AGENT, WS_IN_RANK };

/* The way up from a member or a site. */
struct ws_hop {
	int site;	 /* -1 from the root */
	struct ws_ip ip; /* at which to dial it, if that is an agent */
};

/* Where a stage runs. */
struct ws_site {
	enum ws_site_kind kind;
	int owner; /* a member's number, or an agent's */
	struct ws_hop up;
	struct ws_ip source; /* from which an agent dials, if that is to pick the way */
};

struct ws_tree {
	uint32_t weight;
	uint32_t slots;
	int site_count;
	struct ws_site
		sites[WS_MAX_SITES]; /* the root is first, and each parent before its children */
	struct ws_hop first[WS_MAX_RANKS]; /* by member */
};

struct ws_plan {
	uint64_t key;
	uint64_t rate_bps;  /* that links and cores allow, or 0 if nobody knows */
	uint64_t limit_bps; /* that the job has reserved, and must keep to; or 0 */
	int mtu;
	uint32_t turn; /* chunks, among all the trees: each takes its part as one burst */
	int tree_count;
	struct ws_tree trees[WS_MAX_TREES]; /* the first is the best for a short call */
};

/* A site's place in its tree. */
struct ws_standing {
	uint32_t level;
	uint32_t children;
	uint32_t place; /* among its parent's children */
};

struct ws_standing ws_site_standing(const struct ws_tree *tree, const struct ws_demand *demand,
				    int site);
/* What a stage does, wherever it runs. */
struct ws_stage ws_stage_for(const struct ws_tree *tree, const struct ws_demand *demand,
			     struct ws_standing standing, bool has_parent);
uint32_t ws_member_place(const struct ws_tree *tree, int member);
/* The best kind of site among its roots. */
enum ws_site_kind ws_plan_kind(const struct ws_plan *plan);

/* Where the bits must not depend on placement, so many ranks in a row are summed first. */
static inline int ws_fixed_group(int ranks)
{
	return (ranks + WS_MAX_CHILDREN - 1) / WS_MAX_CHILDREN;
}

/* The trees that need only the ranks. Returns false if this one's sites are hidden. */
int ws_host_tree_count(const struct ws_demand *demand);
bool ws_host_tree(const struct ws_demand *demand, int number, struct ws_tree *tree);
/* Gives each tree the slots for its share of a rate, and sets the turn. */
void ws_plan_size_windows(struct ws_plan *plan, uint64_t rate_bps, int64_t round_trip_ns);
/* An even split among the members. Returns false if none can be reached. */
bool ws_plan_on_hosts(const struct ws_demand *demand, struct ws_plan *plan);
