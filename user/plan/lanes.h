/*
 * A fabric as leaves and lanes. A leaf is a router that has hosts. A lane is one spine, or with
 * more tiers one plane of them, so that a flow's lane settles its link at both of its leaves. Pure.
 */
#pragma once

#include "user/plan/fabric.h"

#define WS_NO_LEAF (-1)
#define WS_MANY_LEAVES (-2)

struct ws_clos {
	const struct ws_fabric *fabric;
	int leaf_count;
	int lane_count;
	int *leaf_of;	 /* by node, a host's leaf or a leaf's own number */
	int *leaf_nodes; /* by leaf */
	int *ends;	 /* by leaf and lane, or -1 */
	bool *is_down;	 /* by link */

	/* The routers and their live links, and the hops to each leaf. Made when first needed. */
	struct ws_fabric core;
	int *core_nodes;
	int **hops;
};

void ws_lanes_open(struct ws_clos *lanes, const struct ws_fabric *fabric);
void ws_lanes_close(struct ws_clos *lanes);
/* Returns whether that is news. */
bool ws_lanes_set_down(struct ws_clos *lanes, int link, bool is_down);

static inline int ws_lane_end(const struct ws_clos *lanes, int leaf, int lane)
{
	return lanes->ends[leaf * lanes->lane_count + lane];
}

bool ws_lane_is_live(const struct ws_clos *lanes, int leaf, int lane);
/* Whether a shortest way over live links leads along the lane, so a route there cannot loop. */
bool ws_lane_joins(struct ws_clos *lanes, int from_leaf, int to_leaf, int lane);
