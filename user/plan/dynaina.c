/* DynaINA: pools for the jobs that send most, which others join if they fit in their pauses. */
#include "user/base/base.h"
#include "user/plan/schedulers.h"

/* Of sending without slots, which counts as this much duty: */
#define AGE_STEP_NS (10 * WS_SECOND)
#define AGE_STEP 0.1
#define STICKINESS 0.05 /* of duty or overlap, so that noise moves nobody */
#define SAMPLES 64

static bool will_send(const struct ws_claimant *job, int64_t at_ns)
{
	int64_t start_ns = job->edge_ns - (job->is_sending ? 0 : job->phase_ns);

	return job->phase_ns ?
		       (at_ns - start_ns) % (job->phase_ns + job->pause_ns) < job->phase_ns :
		       job->is_sending;
}

/* The part of the next two periods in which both would send. */
static double overlap_of(const struct ws_claimant *one, const struct ws_claimant *other,
			 int64_t now_ns)
{
	int64_t period_ns = MAX(one->phase_ns + one->pause_ns, other->phase_ns + other->pause_ns);
	int both = 0;

	for (int i = 0; i < SAMPLES; i++) {
		int64_t at_ns = now_ns + 2 * period_ns * i / SAMPLES;

		both += will_send(one, at_ns) && will_send(other, at_ns);
	}
	return (double)both / SAMPLES;
}

static bool fits_within(const struct ws_claimant *job, const struct ws_claimant *owner)
{
	for (int i = 0; i < job->stake_count && job->stake_count == owner->stake_count; i++) {
		if (job->stakes[i].box != owner->stakes[i].box)
			return false;
	}
	return job->stake_count == owner->stake_count && !ws_is_smaller(owner->slots, job->need);
}

/* The first `placed` jobs have their pools. Returns 0 if none will do. */
static int64_t choose_pool(const struct ws_claims *claims, int placed)
{
	const struct ws_claimant *job = claims->jobs[placed];
	double least = placed;
	int64_t best = 0;

	for (int i = 0; i < placed; i++) {
		const struct ws_claimant *owner = claims->jobs[i];
		double overlap = job->pool == owner->number ? -STICKINESS : 0;
		double duty = ws_duty_of(job);

		if (owner->pool != owner->number || !fits_within(job, owner))
			continue;
		for (int k = i; k < placed; k++)
			duty += claims->jobs[k]->pool == owner->number ?
					ws_duty_of(claims->jobs[k]) :
					0;
		for (int k = i; k < placed && duty <= 1; k++) {
			if (claims->jobs[k]->pool == owner->number)
				overlap += overlap_of(job, claims->jobs[k], claims->now_ns);
		}
		if (duty <= 1 && overlap < least) {
			least = overlap;
			best = owner->number;
		}
	}
	return best;
}

static int claim_of(const struct ws_claimant *job, int64_t now_ns)
{
	return 2 * (job->is_sending || ws_is_restless(job, now_ns)) + (job->held > 0);
}

/* Within a pool, whoever began to send first has it. */
static void hand_on(struct ws_claims *claims, int first)
{
	struct ws_claimant *owner = claims->jobs[first];
	struct ws_claimant *user = owner;

	for (int i = first + 1; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];

		if (job->pool == owner->number &&
		    claim_of(job, claims->now_ns) > claim_of(user, claims->now_ns))
			user = job;
	}
	if (user != owner) {
		ws_rooms_take(claims->rooms, owner, -(double)owner->slots);
		owner->slots = 0;
		ws_claims_grant(claims, user);
	}
}

void ws_share_in_pools(struct ws_claims *claims)
{
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];
		int64_t steps = job->owed_ns / AGE_STEP_NS;

		job->rank = ws_duty_of(job) + AGE_STEP * (double)steps +
			    (job->pool == job->number ? STICKINESS : 0);
	}
	ws_claims_sort(claims);
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];

		job->pool = ws_claims_grant(claims, job) ? job->number : choose_pool(claims, i);
	}
	for (int i = 0; i < claims->job_count; i++) {
		if (claims->jobs[i]->pool == claims->jobs[i]->number)
			hand_on(claims, i);
	}
}
