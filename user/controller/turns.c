/*
 * Two jobs that send over one link at once are both slow, and stay in step. So the one that began
 * later waits for the other's phase to end, after which each sends while the other computes.
 */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define CROWDED 1.5 /* times a link's rate, which two jobs would together put on it */
#define LOOSE 2.5   /* times its time at full speed: a phase that takes longer has gaps to share */

/* The job that has a link for now. */
struct turn {
	double bps;
	int64_t left_ns;
};

struct rota {
	const struct ws_fabric *fabric;
	struct turn *turns; /* by link */
	double *bps;	    /* by link, of the job in hand */
};

static bool takes_turns(const struct ws_job *job)
{
	const struct ws_claimant *claimant = &job->tenancy.claimant;

	return !job->in_use.is_reserved && claimant->is_sending &&
	       claimant->phase_ns >= claimant->handover_ns;
}

/* Returns whether it must wait, and otherwise gives it its links. */
static bool queue_up(struct rota *rota, const struct ws_job *job, bool may_wait)
{
	const struct ws_tenancy *tenancy = &job->tenancy;
	const struct ws_footprint *plan = &job->sender.in_use;
	bool is_dense = (double)tenancy->send_ns <= LOOSE * (double)tenancy->claimant.phase_ns;
	bool waits = false;

	ws_footprint_add(plan,
			 MIN(ws_footprint_limit(plan, rota->fabric, NULL).rate_bps,
			     ws_tenancy_full_speed_bps(tenancy)),
			 rota->bps);
	for (int i = 0; i < plan->use_count && may_wait; i++) {
		int link = plan->uses[i].link;
		const struct turn *turn = &rota->turns[link];

		waits |= turn->bps + rota->bps[link] >=
				 CROWDED * ws_rated_bps(rota->fabric, link) &&
			 turn->left_ns <= tenancy->holdable_ns;
	}
	for (int i = 0; i < plan->use_count; i++) {
		int link = plan->uses[i].link;

		if (!waits && is_dense && rota->bps[link] > rota->turns[link].bps)
			rota->turns[link] = (struct turn){ rota->bps[link],
							   tenancy->claimant.left_ns };
		rota->bps[link] = 0;
	}
	return waits;
}

static int by_start(const void *a, const void *b)
{
	int64_t one = (*(struct ws_job *const *)a)->tenancy.claimant.edge_ns;
	int64_t other = (*(struct ws_job *const *)b)->tenancy.claimant.edge_ns;

	return (one > other) - (one < other);
}

static void set_hold(struct ws_job *job, int64_t duration_ns, int64_t now_ns)
{
	struct ws_tenancy *tenancy = &job->tenancy;

	if (tenancy->hold_end_ns)
		tenancy->holdable_ns = MAX(tenancy->hold_end_ns - now_ns, 0);
	tenancy->hold_end_ns = duration_ns ? now_ns + duration_ns : 0;
	tenancy->progress_ns = now_ns;
	job->session->send(job->session, json_pack("{so}", "hold_ns", ws_json_u64(duration_ns)));
}

void ws_turns_step(struct ws_controller *controller)
{
	if (!controller->fabric || !controller->scheduler->interleaves)
		return;

	int links = controller->fabric->link_count;
	struct rota rota = { controller->fabric, ws_zeros(links, sizeof(*rota.turns)),
			     ws_zeros(links, sizeof(*rota.bps)) };
	int64_t now_ns = ws_now_ns();
	void **jobs = NULL;
	struct ws_job *job;
	int count = 0;

	TAILQ_FOREACH(job, &controller->jobs, link)
		WS_APPEND(jobs, count, job);
	if (jobs)
		qsort(jobs, count, sizeof(*jobs), by_start);
	for (int i = 0; i < count; i++) {
		job = jobs[i];

		const struct ws_tenancy *tenancy = &job->tenancy;
		bool may_wait = tenancy->holdable_ns && now_ns < (tenancy->hold_end_ns ?: WS_NEVER);
		bool waits = takes_turns(job) && queue_up(&rota, job, may_wait);

		if (waits != (tenancy->hold_end_ns != 0))
			set_hold(job, waits ? tenancy->holdable_ns : 0, now_ns);
	}
	free(jobs);
	free(rota.turns);
	free(rota.bps);
}
