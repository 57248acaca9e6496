/*
 * Flows between leaves, each in one lane, and the load that they put on the leaves' links. Changes
 * gather until it is settled. routings.h has the ways to choose the lanes. Pure: no I/O.
 */
#pragma once

#include <sys/queue.h>

#include "user/plan/lanes.h"
#include "user/plan/patterns.h"

#define WS_NO_LANE (-1)

/* A flow has two sides, and a leaf a gate for each: its uplinks, and its downlinks. */
enum { WS_UP, WS_DOWN };

/* All that one host sends to another, since a route cannot tell it apart. */
struct ws_flow {
	int hosts[2];
	int gates[2]; /* 2 * leaf + side */
	int lane;
	int settled_lane;
	int64_t bps;
	int64_t asked_bps;
	int64_t most_bps; /* that its hosts' links allow */
	int64_t step;
	int claims;
	bool has_changed;
	LIST_ENTRY(ws_flow) of_host;
	LIST_ENTRY(ws_flow) on_track[2];
};

LIST_HEAD(ws_flows, ws_flow);

/* One direction of a leaf's link. */
struct ws_track {
	struct ws_flows flows; /* the newest first */
	int64_t load_bps;
	int64_t other_bps;
	double capacity_bps; /* 0 if it is to have no flows */
};

struct ws_spread {
	struct ws_clos lanes;
	const struct ws_routing *routing;
	uint64_t seed;
	struct ws_flows *from_host; /* by node */
	struct ws_track *tracks;    /* by gate and lane */
	int flow_count;

	/* Since it was last settled. */
	struct ws_flow **changed;
	int changed_count;
	int *stirred; /* gates */
	int stirred_count;
	bool *is_stirred;
	bool has_new_links;
};

#define WS_EACH_FLOW(flow, spread)                                                                 \
	for (int host_ = 0; host_ < (spread)->lanes.fabric->node_count; host_++)                   \
		LIST_FOREACH(flow, &(spread)->from_host[host_], of_host)

/* Every link starts up, free and at its stated rate. */
void ws_spread_open(struct ws_spread *spread, const struct ws_fabric *fabric,
		    const struct ws_routing *routing);
void ws_spread_close(struct ws_spread *spread);

/* Their hosts have a leaf each. A flow that both add and remove name keeps its lane. */
void ws_spread_add(struct ws_spread *spread, const struct ws_transfers *transfers);
void ws_spread_remove(struct ws_spread *spread, const struct ws_transfers *transfers);
void ws_spread_set_down(struct ws_spread *spread, int link, bool is_down);
void ws_spread_set_track(struct ws_spread *spread, int gate, int lane, double capacity_bps,
			 int64_t other_bps);
/* Gives every flow a lane if it can have one. Returns how many have left theirs for another. */
int ws_spread_settle(struct ws_spread *spread);

/* NULL if there is none, as within one leaf. */
struct ws_flow *ws_spread_flow(const struct ws_spread *spread, int from, int to);
/* Whether a route at one leaf can hold traffic for another to the lane. */
bool ws_spread_can_route(struct ws_spread *spread, int from_leaf, int to_leaf, int lane);

static inline struct ws_track *ws_track_at(const struct ws_spread *spread, int gate, int lane)
{
	return &spread->tracks[gate * spread->lanes.lane_count + lane];
}

/* Its load, with so much more, in parts of what it can carry. */
static inline double ws_track_height(const struct ws_track *track, int64_t more_bps)
{
	return (double)(track->load_bps + track->other_bps + more_bps) / track->capacity_bps;
}

/* For the routings' own files. */

bool ws_flow_can_take(struct ws_spread *spread, const struct ws_flow *flow, int lane);
/* What it adds to a track on one of its sides, once `gone` has left that. */
int64_t ws_flow_weight(const struct ws_flow *flow, const struct ws_track *track, int side,
		       const struct ws_flow *gone);
void ws_flow_move(struct ws_spread *spread, struct ws_flow *flow, int lane);
/* Takes one of the gates whose loads have changed, or returns -1. */
int ws_spread_take_stirred(struct ws_spread *spread);
