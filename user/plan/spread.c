#include "user/plan/spread.h"

#include "user/base/base.h"
#include "user/plan/routings.h"

#define CLASH 4 /* times their rate, which outweighs any unevenness that parting them brings */

void ws_spread_open(struct ws_spread *spread, const struct ws_fabric *fabric,
		    const struct ws_routing *routing)
{
	*spread = (struct ws_spread){ .routing = routing };
	ws_lanes_open(&spread->lanes, fabric);

	int gates = 2 * spread->lanes.leaf_count;

	spread->from_host = ws_zeros(fabric->node_count, sizeof(*spread->from_host));
	spread->tracks = ws_zeros((size_t)gates * spread->lanes.lane_count,
				  sizeof(struct ws_track));
	spread->stirred = ws_zeros(gates, sizeof(int));
	spread->is_stirred = ws_zeros(gates, sizeof(bool));
	for (int gate = 0; gate < gates; gate++) {
		for (int lane = 0; lane < spread->lanes.lane_count; lane++) {
			int end = ws_lane_end(&spread->lanes, gate / 2, lane);

			if (end >= 0)
				ws_track_at(spread, gate, lane)->capacity_bps =
					ws_rated_bps(fabric, end / 2);
		}
	}
}

void ws_spread_close(struct ws_spread *spread)
{
	for (int host = 0; host < spread->lanes.fabric->node_count; host++) {
		for (struct ws_flow *next = LIST_FIRST(&spread->from_host[host]); next;) {
			struct ws_flow *flow = next;

			next = LIST_NEXT(flow, of_host);
			free(flow);
		}
	}
	free(spread->from_host);
	free(spread->tracks);
	free(spread->changed);
	free(spread->stirred);
	free(spread->is_stirred);
	ws_lanes_close(&spread->lanes);
}

static void stir(struct ws_spread *spread, int gate)
{
	if (!spread->is_stirred[gate])
		spread->stirred[spread->stirred_count++] = gate;
	spread->is_stirred[gate] = true;
}

int ws_spread_take_stirred(struct ws_spread *spread)
{
	if (!spread->stirred_count)
		return -1;

	int gate = spread->stirred[--spread->stirred_count];

	spread->is_stirred[gate] = false;
	return gate;
}

/* Two flows of one step meet at full speed, however little of the time that step takes. */
int64_t ws_flow_weight(const struct ws_flow *flow, const struct ws_track *track, int side,
		       const struct ws_flow *gone)
{
	const struct ws_flow *other;
	int64_t bps = flow->bps;

	if (!flow->step)
		return bps;
	LIST_FOREACH(other, &track->flows, on_track[side]) {
		if (other->step == flow->step && other != flow && other != gone)
			bps += CLASH * MIN(flow->most_bps, other->most_bps);
	}
	return bps;
}

void ws_flow_move(struct ws_spread *spread, struct ws_flow *flow, int lane)
{
	for (int side = 0; side < 2; side++) {
		if (flow->lane != WS_NO_LANE) {
			struct ws_track *track = ws_track_at(spread, flow->gates[side], flow->lane);

			track->load_bps -= ws_flow_weight(flow, track, side, NULL);
			LIST_REMOVE(flow, on_track[side]);
		}
		if (lane != WS_NO_LANE) {
			struct ws_track *track = ws_track_at(spread, flow->gates[side], lane);

			track->load_bps += ws_flow_weight(flow, track, side, NULL);
			LIST_INSERT_HEAD(&track->flows, flow, on_track[side]);
		}
		stir(spread, flow->gates[side]);
	}
	flow->lane = lane;
	if (!flow->has_changed)
		WS_APPEND_POINTER(spread->changed, spread->changed_count, flow);
	flow->has_changed = true;
}

struct ws_flow *ws_spread_flow(const struct ws_spread *spread, int from, int to)
{
	struct ws_flow *flow;

	LIST_FOREACH(flow, &spread->from_host[from], of_host) {
		if (flow->hosts[WS_DOWN] == to)
			break;
	}
	return flow;
}

static struct ws_flow *flow_for(struct ws_spread *spread, const struct ws_transfer *transfer)
{
	const struct ws_clos *lanes = &spread->lanes;
	const int *hosts = transfer->hosts;
	struct ws_flow *flow = ws_spread_flow(spread, hosts[0], hosts[1]);

	if (flow || lanes->leaf_of[hosts[0]] == lanes->leaf_of[hosts[1]])
		return flow;
	flow = ws_zeros(1, sizeof(*flow));
	*flow = (struct ws_flow){
		.hosts = { hosts[0], hosts[1] },
		.gates = { 2 * lanes->leaf_of[hosts[0]], 2 * lanes->leaf_of[hosts[1]] + 1 },
		.lane = WS_NO_LANE,
		.settled_lane = WS_NO_LANE,
		.most_bps = (int64_t)MIN(ws_host_bps(lanes->fabric, hosts[0]),
					 ws_host_bps(lanes->fabric, hosts[1])),
		.step = transfer->step,
	};
	LIST_INSERT_HEAD(&spread->from_host[hosts[0]], flow, of_host);
	spread->flow_count++;
	return flow;
}

static void claim(struct ws_spread *spread, const struct ws_transfers *transfers, int sign)
{
	for (int i = 0; i < transfers->count; i++) {
		struct ws_flow *flow = flow_for(spread, &transfers->all[i]);

		if (!flow)
			continue;

		int lane = flow->lane;

		ws_flow_move(spread, flow, WS_NO_LANE);
		flow->claims += sign;
		flow->asked_bps += sign * (int64_t)MAX(transfers->all[i].amount, 1);
		flow->bps = MIN(flow->asked_bps, flow->most_bps);
		if (flow->claims)
			ws_flow_move(spread, flow, lane);
	}
}

void ws_spread_add(struct ws_spread *spread, const struct ws_transfers *transfers)
{
	claim(spread, transfers, 1);
}

void ws_spread_remove(struct ws_spread *spread, const struct ws_transfers *transfers)
{
	claim(spread, transfers, -1);
}

void ws_spread_set_down(struct ws_spread *spread, int link, bool is_down)
{
	spread->has_new_links |= ws_lanes_set_down(&spread->lanes, link, is_down);
}

void ws_spread_set_track(struct ws_spread *spread, int gate, int lane, double capacity_bps,
			 int64_t other_bps)
{
	struct ws_track *track = ws_track_at(spread, gate, lane);

	spread->has_new_links |= (capacity_bps > 0) != (track->capacity_bps > 0);
	if (capacity_bps != track->capacity_bps || other_bps != track->other_bps)
		stir(spread, gate);
	track->capacity_bps = capacity_bps;
	track->other_bps = other_bps;
}

bool ws_spread_can_route(struct ws_spread *spread, int from_leaf, int to_leaf, int lane)
{
	return ws_track_at(spread, 2 * from_leaf + WS_UP, lane)->capacity_bps > 0 &&
	       ws_lane_joins(&spread->lanes, from_leaf, to_leaf, lane);
}

bool ws_flow_can_take(struct ws_spread *spread, const struct ws_flow *flow, int lane)
{
	return ws_spread_can_route(spread, flow->gates[WS_UP] / 2, flow->gates[WS_DOWN] / 2, lane);
}

static void review_lanes(struct ws_spread *spread)
{
	struct ws_flow *flow;

	WS_EACH_FLOW(flow, spread) {
		bool stays = flow->lane != WS_NO_LANE && ws_flow_can_take(spread, flow, flow->lane);

		ws_flow_move(spread, flow, stays ? flow->lane : WS_NO_LANE);
	}
	spread->has_new_links = false;
}

static int largest_first(const void *a, const void *b)
{
	const struct ws_flow *one = *(struct ws_flow *const *)a;
	const struct ws_flow *other = *(struct ws_flow *const *)b;

	return (one->bps < other->bps) - (one->bps > other->bps) ?:
		       one->hosts[0] - other->hosts[0]		 ?:
								   one->hosts[1] - other->hosts[1];
}

static void improve(struct ws_spread *spread, int changes)
{
	if (spread->routing->improve)
		spread->routing->improve(spread, changes);
}

/* One step is put in order before the next comes, since two steps' clashes can block each other. */
static void place(struct ws_spread *spread)
{
	int count = spread->changed_count;
	int first = 0;

	if (count)
		qsort(spread->changed, count, sizeof(void *), largest_first);
	for (int i = 0; i < count; i++) {
		struct ws_flow *flow = spread->changed[i];

		if (!flow->claims || flow->lane != WS_NO_LANE)
			continue;
		if (flow->step && flow->bps != spread->changed[first]->bps) {
			improve(spread, i - first);
			first = i;
		}
		ws_flow_move(spread, flow, spread->routing->choose(spread, flow));
	}
	improve(spread, count - first);
}

int ws_spread_settle(struct ws_spread *spread)
{
	int moved = 0;

	if (spread->has_new_links)
		review_lanes(spread);
	place(spread);
	while (ws_spread_take_stirred(spread) >= 0)
		continue;
	while (spread->changed_count) {
		struct ws_flow *flow = spread->changed[--spread->changed_count];

		moved += MIN(flow->lane, flow->settled_lane) >= 0 &&
			 flow->lane != flow->settled_lane;
		flow->settled_lane = flow->lane;
		flow->has_changed = false;
		if (!flow->claims) {
			LIST_REMOVE(flow, of_host);
			spread->flow_count--;
			free(flow);
		}
	}
	return moved;
}
