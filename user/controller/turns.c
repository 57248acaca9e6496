/*
 * Two jobs that send over one link at once are both slow, and stay in step. So the one that began
 * later waits for the other's phase to end, after which each sends while the other computes.
 */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define CROWDED 1.5 /* times a link's rate, which two jobs would together put on it */

static bool has_rhythm(const struct ws_job *job)
{
	const struct ws_claimant *claimant = &job->tenancy.claimant;

	return claimant->is_sending && claimant->phase_ns && job->sender.in_use.tree_count;
}

/* A job that has only ever had half of a link could send twice as much. */
static void add_demand(const struct ws_controller *controller, const struct ws_job *job,
		       double *bps)
{
	const struct ws_footprint *plan = &job->sender.in_use;
	double rate_bps = ws_footprint_limit(plan, controller->fabric, NULL).rate_bps;

	ws_footprint_add(plan, MIN(rate_bps, 2 * job->tenancy.peak_bps), bps);
}

static bool collide(const struct ws_controller *controller, const struct ws_job *one,
		    const struct ws_job *other)
{
	double *bps = ws_zeros(controller->fabric->link_count, sizeof(*bps));
	double *others = ws_zeros(controller->fabric->link_count, sizeof(*others));
	bool is_crowded = false;

	add_demand(controller, one, bps);
	add_demand(controller, other, others);
	for (int link = 0; link < controller->fabric->link_count; link++)
		is_crowded |= MIN(bps[link], others[link]) > 0 &&
			      bps[link] + others[link] >=
				      CROWDED * ws_rated_bps(controller->fabric, link);
	free(others);
	free(bps);
	return is_crowded;
}

/* A job waits for no longer than one and a half of its own phases. */
static bool must_wait(const struct ws_controller *controller, const struct ws_job *job)
{
	const struct ws_claimant *own = &job->tenancy.claimant;
	const struct ws_job *other;

	TAILQ_FOREACH(other, &controller->jobs, link) {
		const struct ws_claimant *theirs = &other->tenancy.claimant;

		if (other != job && has_rhythm(other) && !other->tenancy.hold_end_ns &&
		    theirs->edge_ns <= own->edge_ns &&
		    theirs->left_ns <= job->tenancy.holdable_ns && collide(controller, job, other))
			return true;
	}
	return false;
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
	int64_t now_ns = ws_now_ns();
	struct ws_job *job;

	if (!controller->fabric || !controller->scheduler->interleaves)
		return;
	TAILQ_FOREACH(job, &controller->jobs, link)
		ws_tenancy_refresh(job, now_ns);
	TAILQ_FOREACH(job, &controller->jobs, link) {
		struct ws_tenancy *tenancy = &job->tenancy;
		bool waits = has_rhythm(job) && tenancy->holdable_ns &&
			     now_ns < (tenancy->hold_end_ns ?: WS_NEVER) &&
			     must_wait(controller, job);

		if (waits != (tenancy->hold_end_ns != 0))
			set_hold(job, waits ? tenancy->holdable_ns : 0, now_ns);
	}
}
