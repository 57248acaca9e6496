/* Carries out the scheduler's decisions. Slots change hands by changes of plan. */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define REST 4 /* times as long as a step took */
#define NUDGE_PAUSE_NS (200 * WS_MS)
#define DRAIN_NS (500 * WS_MS) /* and a handover's time, for a job that sends to give slots up */

static bool is_scheduled(const struct ws_job *job)
{
	return job && !job->tenancy.is_pinned && job->tenancy.claimant.stake_count;
}

/* By box. Unless `all`, what scheduled jobs have counts as free. */
static struct ws_room *find_rooms(struct ws_controller *controller, bool all, int *count)
{
	struct ws_room *rooms = NULL;
	const struct ws_lease *lease;
	struct ws_box *box;

	*count = 0;
	TAILQ_FOREACH(box, &controller->boxes, link) {
		struct ws_room room = { box->pool.slots, box->pool.rows, WS_MAX_STAGES };

		LIST_FOREACH(lease, &box->leases, link) {
			if (!all && is_scheduled(ws_job_with_id(controller, lease->order.job)))
				continue;
			room.slots -= lease->order.stage.slots;
			room.rows -= ws_stage_rows(&lease->order.stage);
			room.stages--;
		}
		WS_APPEND(rooms, *count, room);
	}
	return rooms;
}

/* A job that has lost one of its boxes has no claim until it has asked again. */
static void place_stakes(const struct ws_controller *controller, struct ws_tenancy *tenancy)
{
	struct ws_claimant *claimant = &tenancy->claimant;

	claimant->stake_count = 0;
	for (int i = 0; i < tenancy->wish.count; i++) {
		const struct ws_box *box = ws_box_with_id(controller, tenancy->wish.stakes[i].box);

		if (!box) {
			claimant->stake_count = 0;
			return;
		}
		WS_APPEND(claimant->stakes, claimant->stake_count,
			  (struct ws_stake){ box->place, tenancy->wish.stakes[i].each });
	}
}

void ws_sharing_schedule(struct ws_controller *controller)
{
	struct ws_claims claims = { .now_ns = ws_now_ns() };
	struct ws_box *box;
	struct ws_job *job;
	int place = 0;

	TAILQ_FOREACH(box, &controller->boxes, link)
		box->place = place++;
	claims.jobs = ws_zeros(controller->job_count, sizeof(void *));
	TAILQ_FOREACH(job, &controller->jobs, link) {
		struct ws_claimant *claimant = &job->tenancy.claimant;

		ws_claimant_age(claimant, claims.now_ns - controller->aged_ns);
		ws_tenancy_refresh(job, claims.now_ns);
		place_stakes(controller, &job->tenancy);
		claimant->slots = 0;
		if (is_scheduled(job))
			claims.jobs[claims.job_count++] = claimant;
	}
	controller->aged_ns = claims.now_ns;
	claims.rooms = find_rooms(controller, false, &claims.box_count);
	controller->is_ample = ws_schedule(controller->scheduler, &claims);
	free(claims.rooms);
	free(claims.jobs);
}

static void nudge(struct ws_job *job, int64_t now_ns)
{
	struct ws_tenancy *tenancy = &job->tenancy;

	if (now_ns >= tenancy->nudge_ns && !job->on_trial.number) {
		tenancy->nudge_ns = now_ns + NUDGE_PAUSE_NS + 2 * tenancy->path_ns;
		ws_job_nudge(job);
	}
}

static bool is_due_more(const struct ws_job *job)
{
	const struct ws_claimant *claimant = &job->tenancy.claimant;

	return is_scheduled(job) && ws_is_smaller(claimant->held, claimant->slots);
}

/* Takes its due out of the rooms. Returns whether that fitted, and else marks its boxes. */
static bool set_aside(const struct ws_job *job, struct ws_room *rooms, bool *are_short)
{
	const struct ws_claimant *claimant = &job->tenancy.claimant;

	ws_rooms_take(rooms, claimant, -(double)claimant->held);

	bool fits = ws_rooms_fit(rooms, claimant, claimant->slots);

	ws_rooms_take(rooms, claimant, claimant->slots);
	for (int i = 0; i < claimant->stake_count; i++)
		are_short[claimant->stakes[i].box] |= !fits || job->tenancy.is_blocked;
	return fits;
}

static bool is_in_the_way(const struct ws_job *job, const bool *are_short)
{
	const struct ws_claimant *claimant = &job->tenancy.claimant;

	for (int i = 0; is_scheduled(job) && claimant->held && i < claimant->stake_count; i++) {
		if (are_short[claimant->stakes[i].box])
			return true;
	}
	return false;
}

/* One that sends nothing loses nothing by going at once. */
static void make_yield(struct ws_job *job, int64_t now_ns)
{
	struct ws_tenancy *tenancy = &job->tenancy;
	bool is_busy = tenancy->claimant.is_sending || tenancy->claimant.slots;

	if (!tenancy->must_yield) {
		tenancy->must_yield = true;
		tenancy->eviction_ns = now_ns + DRAIN_NS + tenancy->claimant.handover_ns;
		tenancy->nudge_ns = 0;
	}
	if (now_ns >= tenancy->eviction_ns || (!is_busy && !job->on_trial.number))
		ws_job_evict(job);
	nudge(job, now_ns);
}

/* Where free slots are in pieces, the job that has had its own longest makes way. */
static void close_gaps(struct ws_controller *controller, const bool *are_short, int64_t now_ns)
{
	struct ws_job *oldest = NULL;
	struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (job->tenancy.must_yield || job->on_trial.number)
			return;
		if (is_in_the_way(job, are_short) &&
		    (!oldest || job->in_use.made_ns < oldest->in_use.made_ns))
			oldest = job;
	}
	TAILQ_FOREACH(job, &controller->jobs, link)
		job->tenancy.is_blocked = false;
	if (oldest)
		make_yield(oldest, now_ns);
}

/* Returns whether any job has lost slots. */
static bool hand_on(struct ws_controller *controller, int64_t now_ns)
{
	int count;
	struct ws_room *rooms = find_rooms(controller, true, &count);
	bool *are_short = ws_zeros(count, sizeof(*are_short));
	bool is_blocked = false;
	bool has_evicted = false;
	struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (is_due_more(job) && set_aside(job, rooms, are_short)) {
			is_blocked |= job->tenancy.is_blocked;
			if (!job->tenancy.is_blocked)
				nudge(job, now_ns);
		}
	}
	TAILQ_FOREACH(job, &controller->jobs, link) {
		struct ws_claimant *claimant = &job->tenancy.claimant;
		bool is_held_back = is_scheduled(job) && ws_is_held_back(claimant);

		if (is_held_back)
			ws_tenancy_plan_retry(&job->tenancy, now_ns);
		if (job->tenancy.must_yield || is_held_back ||
		    (is_in_the_way(job, are_short) && claimant->slots < claimant->held)) {
			make_yield(job, now_ns);
			has_evicted |= claimant->held && !job->in_use.slots && !job->on_trial.slots;
		}
	}
	if (is_blocked)
		close_gaps(controller, are_short, now_ns);
	free(are_short);
	free(rooms);
	return has_evicted;
}

void ws_sharing_step(struct ws_controller *controller)
{
	do
		ws_sharing_schedule(controller);
	while (hand_on(controller, ws_now_ns()));
	ws_turns_step(controller);
}

void ws_sharing_prompt(struct ws_controller *controller)
{
	int64_t start_ns = ws_now_ns();

	if (start_ns < controller->rested_ns)
		return;
	ws_sharing_step(controller);
	controller->rested_ns = ws_deadline(REST * (ws_now_ns() - start_ns));
}
