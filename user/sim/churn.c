#include "user/sim/churn.h"

#include "user/base/base.h"
#include "user/base/error.h"

struct guest {
	struct ws_team team;
	struct ws_transfers transfers;
	double end_seconds;
	bool has_dealt_hosts;
};

struct run {
	const struct sim_churn *churn;
	struct ws_spread spread;
	struct guest *guests;
	int guest_count;
	int *free_hosts;
	int free_count;
	int hosts_in_use;
	unsigned dice;
	double now_seconds;
	struct sim_routed totals;
};

/* While the flow runs: those of its own step at full speed, and other jobs' at their means. */
static double height_met(const struct run *run, const struct ws_flow *flow, int side)
{
	const struct ws_track *track = ws_track_at(&run->spread, flow->gates[side], flow->lane);
	const struct ws_flow *other;
	double bps = 0;

	LIST_FOREACH(other, &track->flows, on_track[side]) {
		if (!flow->step ||
		    other->step / WS_STEPS_PER_TEAM != flow->step / WS_STEPS_PER_TEAM)
			bps += (double)other->bps;
		else if (other->step == flow->step)
			bps += (double)other->most_bps;
	}
	return bps / track->capacity_bps;
}

/* Each step is as slow as its highest link. Returns the job's slowdown. */
static double inspect(struct run *run, const struct guest *guest, struct sim_routed *counts)
{
	double heights[WS_STEPS_PER_TEAM] = {};
	double lengths[WS_STEPS_PER_TEAM] = {};
	double alone = 0;
	double taken = 0;

	for (int i = 0; i < guest->transfers.count; i++) {
		const struct ws_transfer *one = &guest->transfers.all[i];
		const struct ws_flow *flow = ws_spread_flow(&run->spread, one->hosts[0],
							    one->hosts[1]);
		int step = (int)(one->step % WS_STEPS_PER_TEAM);

		counts->flows += flow != NULL;
		counts->unrouted += flow && flow->lane == WS_NO_LANE;
		lengths[step] = MAX(lengths[step], one->amount);
		for (int side = 0; flow && flow->lane != WS_NO_LANE && side < 2; side++)
			heights[step] = MAX(heights[step], height_met(run, flow, side));
	}
	for (int step = 0; step < WS_STEPS_PER_TEAM; step++) {
		run->totals.highest = MAX(run->totals.highest, heights[step]);
		alone += lengths[step];
		taken += lengths[step] * MAX(heights[step], 1);
	}
	return alone > 0 ? taken / alone : 1;
}

static void see_off(struct run *run, const struct guest *guest)
{
	run->totals.slowdown += inspect(run, guest, &run->totals) / run->churn->job_count;
}

static void forget(struct guest *guest)
{
	ws_transfers_free(&guest->transfers);
	free(guest->team.hosts);
}

/* Returns whether any had ended by then. */
static bool end_first(struct run *run, double by_seconds)
{
	struct guest *first = run->guests;

	for (int i = 1; i < run->guest_count; i++)
		first = run->guests[i].end_seconds < first->end_seconds ? &run->guests[i] : first;
	if (!run->guest_count || first->end_seconds > by_seconds)
		return false;
	run->now_seconds = MAX(run->now_seconds, first->end_seconds);
	see_off(run, first);
	ws_spread_remove(&run->spread, &first->transfers);
	run->totals.moved_on_leaving += (double)ws_spread_settle(&run->spread) /
					run->churn->job_count;
	run->hosts_in_use -= first->team.ranks;
	for (int rank = 0; first->has_dealt_hosts && rank < first->team.ranks; rank++)
		run->free_hosts[run->free_count++] = first->team.hosts[rank];
	forget(first);
	*first = run->guests[--run->guest_count];
	return true;
}

static int deal_host(struct run *run)
{
	int *drawn = &run->free_hosts[rand_r(&run->dice) % run->free_count];
	int host = *drawn;

	*drawn = run->free_hosts[--run->free_count];
	return host;
}

static void route(struct run *run, struct guest *guest)
{
	struct sim_routed *totals = &run->totals;
	int64_t start_ns = ws_now_ns();

	guest->transfers = ws_team_transfers(&guest->team, &run->churn->fabric, &guest->transfers);
	ws_spread_add(&run->spread, &guest->transfers);

	int moved = ws_spread_settle(&run->spread);
	double seconds = (double)(ws_now_ns() - start_ns) / WS_SECOND;

	totals->moved += (double)moved / run->churn->job_count;
	totals->most_moved = MAX(totals->most_moved, moved);
	totals->seconds += seconds / run->churn->job_count;
	totals->most_seconds = MAX(totals->most_seconds, seconds);
	inspect(run, guest, &(struct sim_routed){});
	run->hosts_in_use += guest->team.ranks;
	totals->most_hosts = MAX(totals->most_hosts, run->hosts_in_use);
}

static bool can_take_ranks(const struct run *run, int node)
{
	return run->churn->fabric.nodes[node].kind == WS_HOST &&
	       run->spread.lanes.leaf_of[node] >= 0;
}

static int admit(struct run *run, const struct sim_visit *job)
{
	for (int rank = 0; job->hosts && rank < job->ranks; rank++) {
		if (!can_take_ranks(run, job->hosts[rank]))
			return ws_fail(EINVAL, "%s is not a host with one router",
				       run->churn->fabric.nodes[job->hosts[rank]].name);
	}
	run->now_seconds = MAX(run->now_seconds, job->arrival_seconds);
	while (end_first(run, run->now_seconds))
		continue;
	while (!job->hosts && run->free_count < job->ranks) {
		if (!end_first(run, SIM_FOR_EVER / 2))
			return ws_fail(EINVAL,
				       "a job needs %d hosts under routers, and there are %d",
				       job->ranks, run->free_count);
	}

	struct guest *guest = &run->guests[run->guest_count++];

	*guest = (struct guest){ .team = { .number = 1 + job - run->churn->jobs,
					   .pattern = run->churn->pattern,
					   .hosts = ws_zeros(job->ranks, sizeof(int)),
					   .ranks = job->ranks },
				 .end_seconds = run->now_seconds + job->seconds,
				 .has_dealt_hosts = !job->hosts };
	for (int rank = 0; rank < job->ranks; rank++)
		guest->team.hosts[rank] = job->hosts ? job->hosts[rank] : deal_host(run);
	route(run, guest);
	return 0;
}

int sim_route(const struct sim_churn *churn, const struct ws_routing *routing,
	      struct sim_routed *outcome)
{
	struct run run = { .churn = churn,
			   .guests = ws_zeros(churn->job_count, sizeof(struct guest)),
			   .free_hosts = ws_zeros(churn->fabric.node_count, sizeof(int)),
			   .dice = churn->seed };
	int status = 0;

	ws_spread_open(&run.spread, &churn->fabric, routing);
	run.spread.seed = churn->seed;
	for (int i = 0; i < churn->down_count; i++)
		ws_spread_set_down(&run.spread, churn->down_links[i], true);
	for (int node = 0; node < churn->fabric.node_count; node++) {
		if (can_take_ranks(&run, node))
			run.free_hosts[run.free_count++] = node;
	}
	for (int i = 0; i < churn->job_count && !status; i++)
		status = admit(&run, &churn->jobs[i]);
	while (end_first(&run, SIM_FOR_EVER / 2))
		continue;
	for (int i = 0; i < run.guest_count; i++) {
		see_off(&run, &run.guests[i]);
		forget(&run.guests[i]);
	}
	ws_spread_close(&run.spread);
	free(run.free_hosts);
	free(run.guests);
	*outcome = run.totals;
	return status;
}
