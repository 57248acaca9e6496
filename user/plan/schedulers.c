#include "user/plan/schedulers.h"

#include "user/base/base.h"
#include "user/base/text.h"
#include "user/plan/plan.h"
#include "user/plan/pool.h"

#define NAP_NS (2 * WS_MS)
#define MOST_NAP_CHUNKS 32
#define TOLERANCE 0.85
#define LEAST_GAIN 0.1		   /* in speed, for part of a need to be worth having */
#define AGING_NS (120 * WS_SECOND) /* of sending without slots, which counts as a duty of 1, */
#define AGING_HANDOVERS 300	   /* or so many handovers if that is longer */
#define HOLDERS_EDGE 0.2	   /* of duty */
#define KEPT_PAUSE 3		   /* handovers: a job keeps its slots through a shorter one */
#define CRUMB 1e-6

uint32_t ws_need_for(double rate_bps, int64_t round_trip_ns)
{
	double chunks_per_ns = rate_bps / (8.0 * WS_SECOND * ws_frame_bytes(WS_MAX_WORDS));
	double chunks = chunks_per_ns * (double)round_trip_ns +
			MIN(chunks_per_ns * NAP_NS, MOST_NAP_CHUNKS) + 1;

	return (uint32_t)MIN(MAX(chunks, WS_FEWEST_SLOTS), WS_WINDOW);
}

double ws_duty_of(const struct ws_claimant *job)
{
	return job->phase_ns ? (double)job->phase_ns / (double)(job->phase_ns + job->pause_ns) :
			       job->is_sending;
}

void ws_claimant_age(struct ws_claimant *job, int64_t elapsed_ns)
{
	if (job->is_sending)
		job->owed_ns = MAX(job->owed_ns + (job->held ? -elapsed_ns : elapsed_ns), 0);
}

bool ws_is_smaller(uint32_t slots, uint32_t than)
{
	return slots < TOLERANCE * than;
}

static bool is_slower_than_hosts(const struct ws_claimant *job, uint32_t slots)
{
	return slots <= MIN(job->host_speed, TOLERANCE) * job->need;
}

bool ws_is_held_back(const struct ws_claimant *job)
{
	return job->held && !job->slots && is_slower_than_hosts(job, job->held);
}

static uint32_t most_in(const struct ws_room *rooms, const struct ws_claimant *job)
{
	double most = WS_WINDOW;

	for (int i = 0; i < job->stake_count; i++) {
		const struct ws_room *each = &job->stakes[i].each;
		const struct ws_room *room = &rooms[job->stakes[i].box];

		most = room->stages < each->stages ? 0 : most;
		most = MIN(most, MIN(room->slots / each->slots, room->rows / each->rows) + CRUMB);
	}
	return (uint32_t)MAX(most, 0);
}

bool ws_rooms_fit(const struct ws_room *rooms, const struct ws_claimant *job, uint32_t slots)
{
	return slots <= most_in(rooms, job);
}

void ws_rooms_take(struct ws_room *rooms, const struct ws_claimant *job, double slots)
{
	for (int i = 0; i < job->stake_count; i++) {
		const struct ws_room *each = &job->stakes[i].each;
		struct ws_room *room = &rooms[job->stakes[i].box];

		room->slots -= slots * each->slots;
		room->rows -= slots * each->rows;
		room->stages -= ((slots > 0) - (slots < 0)) * each->stages;
	}
}

static int by_rank(const void *a, const void *b)
{
	const struct ws_claimant *one = *(struct ws_claimant *const *)a;
	const struct ws_claimant *other = *(struct ws_claimant *const *)b;

	return (one->rank < other->rank) - (one->rank > other->rank) ?:
		       (one->number > other->number) - (one->number < other->number);
}

void ws_claims_sort(struct ws_claims *claims)
{
	qsort(claims->jobs, claims->job_count, sizeof(void *), by_rank);
}

static bool beats_hosts(const struct ws_claimant *job, uint32_t slots)
{
	return !ws_is_smaller(slots, job->need) || (job->is_untried && slots >= WS_FEWEST_SLOTS) ||
	       slots >= (job->host_speed + LEAST_GAIN) * job->need;
}

bool ws_claims_grant(struct ws_claims *claims, struct ws_claimant *job)
{
	bool held_will_do = !ws_is_smaller(job->held, job->need) &&
			    !ws_is_smaller(job->need, job->held);
	uint32_t slots = MIN(held_will_do ? job->held : job->need, most_in(claims->rooms, job));

	job->slots = beats_hosts(job, slots) ? slots : 0;
	ws_rooms_take(claims->rooms, job, job->slots);
	return job->slots;
}

static void grant_by_rank(struct ws_claims *claims)
{
	ws_claims_sort(claims);
	for (int i = 0; i < claims->job_count; i++) {
		if (claims->jobs[i]->rank > -(double)WS_NEVER)
			ws_claims_grant(claims, claims->jobs[i]);
	}
}

/* How long until it sends again. The longer one is overdue, the later it is expected. */
static int64_t start_in_ns(const struct ws_claimant *job, int64_t now_ns)
{
	return llabs(job->edge_ns + (job->phase_ns ? job->pause_ns : 0) - now_ns);
}

bool ws_is_restless(const struct ws_claimant *job, int64_t now_ns)
{
	return job->phase_ns && job->phase_ns < 2 * job->handover_ns &&
	       start_in_ns(job, now_ns) < job->pause_ns + 2 * job->handover_ns;
}

/*
 * Those that send, or are about to, come first: by their duty and by what they are owed. A pause
 * too short to be of use to another counts as sending. What is left goes to those that will send
 * soonest.
 */
static double rank_for_lease(const struct ws_claimant *job, int64_t now_ns)
{
	int64_t wait_ns = job->is_sending ? 0 : start_in_ns(job, now_ns);
	int64_t short_ns = KEPT_PAUSE * job->handover_ns;
	bool has_short_pauses = job->phase_ns ? job->pause_ns < short_ns : job->held;
	bool has_use = job->held ||
		       (job->is_sending ? job->left_ns : job->phase_ns) >= job->handover_ns;

	if (ws_is_restless(job, now_ns) || (has_short_pauses && wait_ns < short_ns) ||
	    (has_use && wait_ns <= job->handover_ns))
		return (job->phase_ns ? ws_duty_of(job) : 0.5) + (job->held ? HOLDERS_EDGE : 0) +
		       (double)job->owed_ns /
			       (double)MAX(AGING_NS, AGING_HANDOVERS * job->handover_ns);
	return -(double)(1 + wait_ns + job->is_sending * job->pause_ns) / (job->held ? 2 : 1);
}

static void share_by_phase(struct ws_claims *claims)
{
	for (int i = 0; i < claims->job_count; i++)
		claims->jobs[i]->rank = rank_for_lease(claims->jobs[i], claims->now_ns);
	grant_by_rank(claims);
}

static void share_first_come(struct ws_claims *claims)
{
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];
		bool is_sending = job->is_sending || ws_is_restless(job, claims->now_ns);

		job->rank = is_sending ? (double)(claims->now_ns - job->edge_ns) :
					 -(double)WS_NEVER;
		if (job->held)
			job->rank = is_sending ? (double)WS_NEVER : -1;
	}
	grant_by_rank(claims);
}

/* Part of a need saves less for each slot than all of it, so the best split is of whole needs. */
static void share_by_gain(struct ws_claims *claims)
{
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];

		job->rank = ws_duty_of(job) * (1 / job->host_speed - 1) / job->need /
			    (job->held ? TOLERANCE : 1);
	}
	grant_by_rank(claims);
}

static void share_equally(struct ws_claims *claims)
{
	struct ws_room *shares = ws_zeros(claims->box_count, sizeof(*shares));
	int *counts = ws_zeros(claims->box_count, sizeof(*counts));

	for (int i = 0; i < claims->job_count; i++) {
		for (int k = 0; k < claims->jobs[i]->stake_count; k++)
			counts[claims->jobs[i]->stakes[k].box]++;
	}
	for (int box = 0; box < claims->box_count; box++) {
		const struct ws_room *room = &claims->rooms[box];
		double count = MAX(counts[box], 1);

		shares[box] = (struct ws_room){ room->slots / count, room->rows / count,
						room->stages / count };
	}
	for (int i = 0; i < claims->job_count; i++)
		claims->jobs[i]->slots = MIN(claims->jobs[i]->need,
					     most_in(shares, claims->jobs[i]));
	free(counts);
	free(shares);
}

static void share_equally_or_not(struct ws_claims *claims)
{
	share_equally(claims);
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];

		job->slots = is_slower_than_hosts(job, job->slots) ? 0 : job->slots;
	}
}

const struct ws_scheduler ws_schedulers[] = {
	{ "leases", true, share_by_phase },
	{ "dynaina", false, ws_share_in_pools },
	{ "first-come", false, share_first_come },
	{ "fixed", false, share_by_gain },
	{ "equal-or-hosts", false, share_equally_or_not },
	{ "equal", false, share_equally },
	{},
};

int ws_scheduler_named(const char *name, const struct ws_scheduler **scheduler)
{
	int number = ws_find_name("scheduler", name, ws_schedulers, sizeof(*ws_schedulers));

	if (number >= 0)
		*scheduler = &ws_schedulers[number];
	return MIN(number, 0);
}

bool ws_schedule(const struct ws_scheduler *scheduler, struct ws_claims *claims)
{
	struct ws_room *left = ws_zeros(claims->box_count, sizeof(*left));
	bool is_ample = true;

	for (int box = 0; box < claims->box_count; box++)
		left[box] = claims->rooms[box];
	for (int i = 0; i < claims->job_count; i++) {
		is_ample &= ws_rooms_fit(left, claims->jobs[i], claims->jobs[i]->need);
		ws_rooms_take(left, claims->jobs[i], claims->jobs[i]->need);
	}
	free(left);
	for (int i = 0; i < claims->job_count; i++) {
		struct ws_claimant *job = claims->jobs[i];

		job->slots = is_ample ? job->need : 0;
		job->pool = is_ample ? 0 : job->pool;
	}
	if (!is_ample)
		scheduler->share(claims);
	return is_ample;
}
