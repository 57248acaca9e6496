#include "user/plan/routings.h"

#include <math.h>

#include "bpf/checksum.h"
#include "user/base/base.h"
#include "user/base/text.h"

/* With equal flows and links, that is the lane whose busier link has the fewest flows. */
static int choose_lowest(struct ws_spread *spread, const struct ws_flow *flow)
{
	double best[2] = { INFINITY, INFINITY };
	int chosen = WS_NO_LANE;

	for (int lane = 0; lane < spread->lanes.lane_count; lane++) {
		double heights[2];

		if (!ws_flow_can_take(spread, flow, lane))
			continue;
		for (int side = 0; side < 2; side++) {
			const struct ws_track *track = ws_track_at(spread, flow->gates[side], lane);

			heights[side] = ws_track_height(track,
							ws_flow_weight(flow, track, side, NULL));
		}

		double higher = MAX(heights[0], heights[1]);
		double lower = MIN(heights[0], heights[1]);

		if (higher < best[0] || (higher == best[0] && lower < best[1])) {
			best[0] = higher;
			best[1] = lower;
			chosen = lane;
		}
	}
	return chosen;
}

/* Among the lanes that it can take. */
static int choose_by_number(struct ws_spread *spread, const struct ws_flow *flow, uint64_t number)
{
	int count = 0;

	for (int lane = 0; lane < spread->lanes.lane_count; lane++)
		count += ws_flow_can_take(spread, flow, lane);
	number %= MAX(count, 1);
	for (int lane = 0; lane < spread->lanes.lane_count; lane++) {
		if (ws_flow_can_take(spread, flow, lane) && !number--)
			return lane;
	}
	return WS_NO_LANE;
}

static int choose_by_destination(struct ws_spread *spread, const struct ws_flow *flow)
{
	return choose_by_number(spread, flow, flow->hosts[WS_DOWN]);
}

static int choose_by_hash(struct ws_spread *spread, const struct ws_flow *flow)
{
	uint64_t pair = (uint64_t)flow->hosts[WS_UP] << 32 | (uint32_t)flow->hosts[WS_DOWN];

	return choose_by_number(spread, flow,
				ws_mix(ws_mix(ws_mix(spread->seed, 1), pair), 1) >> 32);
}

const struct ws_routing ws_routings[] = {
	{ "colouring", true, choose_lowest, ws_recolour },
	{ "mfp", true, choose_lowest, NULL },
	{ "modulo", true, choose_by_destination, NULL },
	{ "ecmp", false, choose_by_hash, NULL },
	{},
};

int ws_routing_named(const char *name, const struct ws_routing **routing)
{
	int number = ws_find_name("routing", name, ws_routings, sizeof(*ws_routings));

	if (number >= 0)
		*routing = &ws_routings[number];
	return MIN(number, 0);
}
