/* What the links really carry. */
#include <string.h>

#include "user/base/base.h"
#include "user/sim/sim.h"

#define FULL (1 - 1e-9)
#define LEAST_ROOM 0.02 /* other traffic that fills a link loses some of it */

struct sim_link sim_link_at(const struct sim_scenario *scenario, int link, int64_t now_ns)
{
	const int *nodes = scenario->fabric.links[link].nodes;
	struct sim_link state = { ws_rated_bps(&scenario->fabric, link), 0 };
	int64_t latest_ns = 0;

	if (scenario->busy_count) {
		int busy = scenario->busy_nodes[now_ns / scenario->turn_ns % scenario->busy_count];

		if (nodes[0] == busy || nodes[1] == busy)
			state.other_bps = scenario->busy_part * state.capacity_bps;
	}
	for (int i = 0; i < scenario->slowdown_count; i++) {
		const struct sim_slowdown *slowdown = &scenario->slowdowns[i];

		if (slowdown->link == link && now_ns >= slowdown->start_ns &&
		    slowdown->start_ns >= latest_ns) {
			state.capacity_bps = (double)slowdown->rate_bps;
			latest_ns = slowdown->start_ns;
		}
	}
	state.other_bps = MIN(state.other_bps, (1 - LEAST_ROOM) * state.capacity_bps);
	return state;
}

static bool is_held_back(const struct ws_footprint *plan, const double *room_bps,
			 const double *sent_bps)
{
	for (int i = 0; i < plan->use_count; i++) {
		if (sent_bps[plan->uses[i].link] >= FULL * room_bps[plan->uses[i].link])
			return true;
	}
	return false;
}

/* All rates rise together, and each stops when one of its links is full. */
void sim_share(const struct ws_footprint *const *plans, int count, const double *room_bps,
	       int link_count, double *rates_bps, double *sent_bps)
{
	double *loads = ws_zeros(link_count, sizeof(*loads));
	bool *is_stopped = ws_zeros(count, sizeof(*is_stopped));
	double level_bps = 0;

	for (int rising = count; rising && level_bps < FULL * WS_FASTEST_BPS;) {
		double rise_bps = WS_FASTEST_BPS - level_bps;

		memset(loads, 0, link_count * sizeof(*loads));
		for (int i = 0; i < count; i++) {
			if (!is_stopped[i])
				ws_footprint_add(plans[i], 1, loads);
		}
		for (int link = 0; link < link_count; link++) {
			if (loads[link] > 0)
				rise_bps = MIN(rise_bps,
					       (room_bps[link] - sent_bps[link]) / loads[link]);
		}
		level_bps += rise_bps;
		for (int link = 0; link < link_count; link++)
			sent_bps[link] += rise_bps * loads[link];
		for (int i = 0; i < count; i++) {
			if (is_stopped[i])
				continue;
			rates_bps[i] = level_bps;
			is_stopped[i] = is_held_back(plans[i], room_bps, sent_bps);
			rising -= is_stopped[i];
		}
	}
	free(is_stopped);
	free(loads);
}
