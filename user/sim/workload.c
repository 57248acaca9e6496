#include "user/sim/workload.h"

#include "user/base/base.h"
#include "user/sim/sim.h"

#define TICK_NS (50 * WS_MS) /* the controller's */

struct tenant {
	struct ws_claimant claimant; /* first, so that it stands for the whole */
	int64_t arrival_ns;
	int64_t phase_ns;
	int64_t pause_ns;
	int64_t steps;
	int64_t steps_done;
	double left_ns;	  /* of sending, at full speed */
	int64_t ready_ns; /* when the slots that it holds can be used */
};

struct service {
	const struct sim_workload *workload;
	struct ws_stake stake;
	struct ws_claims claims; /* of the jobs that are there */
	int arrived;
	bool is_ample;
	double busy_ns;
	struct sim_service totals;
};

static struct tenant *tenant_at(const struct service *service, int i)
{
	return (struct tenant *)service->claims.jobs[i];
}

static int64_t next_arrival_ns(const struct service *service)
{
	const struct ws_table *jobs = &service->workload->jobs;

	return service->arrived == jobs->rows ?
		       WS_NEVER :
		       (int64_t)(jobs->cells[service->arrived * SIM_COLUMNS + SIM_ARRIVAL] *
				 WS_SECOND);
}

static void admit(struct service *service)
{
	const struct sim_workload *workload = service->workload;
	const double *row = &workload->jobs.cells[service->arrived++ * SIM_COLUMNS];
	struct tenant *job = ws_zeros(1, sizeof(*job));

	*job = (struct tenant){
		.claimant = { .number = service->arrived,
			      .stakes = &service->stake,
			      .stake_count = 1,
			      .need = ws_need_for((double)workload->rate_bps,
						  workload->round_trip_ns),
			      .host_speed = row[SIM_HOSTS] / (2 * (row[SIM_HOSTS] - 1)),
			      .handover_ns = workload->handover_ns,
			      .edge_ns = service->claims.now_ns },
		.arrival_ns = service->claims.now_ns,
		.phase_ns = 1 + (int64_t)(row[SIM_BYTES] * SIM_WIRE_BITS_PER_BYTE * WS_SECOND /
					  (double)workload->rate_bps),
		.pause_ns = (int64_t)(row[SIM_COMPUTE] * WS_SECOND),
		.steps = (int64_t)row[SIM_STEPS],
	};
	service->claims.jobs[service->claims.job_count++] = &job->claimant;
}

static bool uses_slots(const struct tenant *job, int64_t now_ns)
{
	return job->claimant.is_sending && job->claimant.held && now_ns >= job->ready_ns;
}

static double speed_of(const struct tenant *job, int64_t now_ns)
{
	return uses_slots(job, now_ns) ? MIN((double)job->claimant.held / job->claimant.need, 1) :
					 job->claimant.host_speed;
}

/* As in the controller, a job gives slots up when another is short or they hold it back. */
static void hand_on(struct service *service, const struct ws_scheduler *scheduler)
{
	struct ws_room room = { (double)service->workload->slots, WS_FASTEST_BPS, WS_FASTEST_BPS };
	long wanted = 0;

	service->claims.rooms = &room;
	service->is_ample = ws_schedule(scheduler, &service->claims);
	service->claims.rooms = NULL;
	for (int i = 0; i < service->claims.job_count; i++) {
		struct tenant *job = tenant_at(service, i);

		if (ws_is_smaller(job->claimant.held, job->claimant.slots)) {
			job->claimant.held = job->claimant.slots;
			job->ready_ns = service->claims.now_ns + service->workload->handover_ns;
			service->totals.leases++;
		}
		if (ws_is_held_back(&job->claimant))
			job->claimant.held = 0;
		wanted += job->claimant.held;
	}
	for (int i = 0; wanted > service->workload->slots && i < service->claims.job_count; i++) {
		struct ws_claimant *claimant = service->claims.jobs[i];

		claimant->held = MIN(claimant->held, claimant->slots);
	}
}

static int64_t next_event_ns(const struct service *service)
{
	int64_t now_ns = service->claims.now_ns;
	int64_t next_ns = MIN(next_arrival_ns(service),
			      service->is_ample ? WS_NEVER : now_ns + TICK_NS);

	for (int i = 0; i < service->claims.job_count; i++) {
		const struct tenant *job = tenant_at(service, i);

		if (job->ready_ns > now_ns)
			next_ns = MIN(next_ns, job->ready_ns);
		next_ns = MIN(next_ns,
			      job->claimant.is_sending ?
				      now_ns + 1 + (int64_t)(job->left_ns / speed_of(job, now_ns)) :
				      job->claimant.edge_ns + job->pause_ns);
	}
	return next_ns;
}

/* Its rhythm is known from the start of its second phase. */
static void advance(struct service *service, struct tenant *job, int64_t until_ns)
{
	struct ws_claimant *claimant = &job->claimant;
	int64_t now_ns = service->claims.now_ns;
	double elapsed_ns = (double)(until_ns - now_ns);

	service->totals.mean_need += elapsed_ns * claimant->need;
	service->totals.utilisation += uses_slots(job, now_ns) ? elapsed_ns * claimant->held : 0;
	ws_claimant_age(claimant, until_ns - now_ns);
	if (claimant->is_sending) {
		job->left_ns -= elapsed_ns * speed_of(job, now_ns);
		claimant->is_sending = job->left_ns > 0;
		claimant->edge_ns = claimant->is_sending ? claimant->edge_ns : until_ns;
		job->steps_done += !claimant->is_sending;
	} else if (until_ns >= claimant->edge_ns + job->pause_ns) {
		claimant->is_sending = true;
		claimant->edge_ns = until_ns;
		claimant->phase_ns = job->steps_done ? job->phase_ns : 0;
		claimant->pause_ns = job->pause_ns;
		job->left_ns = (double)job->phase_ns;
	}
	claimant->left_ns = (int64_t)job->left_ns;
}

static void dismiss(struct service *service, int i)
{
	struct tenant *job = tenant_at(service, i);
	double taken_ns = (double)(service->claims.now_ns - job->arrival_ns);
	double slowdown = taken_ns / (double)(job->steps * (job->phase_ns + job->pause_ns));

	service->totals.seconds += taken_ns / WS_SECOND / service->workload->jobs.rows;
	service->totals.slowdown += slowdown / service->workload->jobs.rows;
	service->totals.worst_slowdown = MAX(service->totals.worst_slowdown, slowdown);
	service->claims.jobs[i] = service->claims.jobs[--service->claims.job_count];
	free(job);
}

struct sim_service sim_serve(const struct sim_workload *workload,
			     const struct ws_scheduler *scheduler)
{
	struct service service = {
		.workload = workload,
		.stake.each = { 1, 1, 1 },
		.claims = { .jobs = ws_zeros(workload->jobs.rows, sizeof(void *)), .box_count = 1 },
	};
	struct ws_claims *claims = &service.claims;

	while (claims->job_count || service.arrived < workload->jobs.rows) {
		while (next_arrival_ns(&service) <= claims->now_ns)
			admit(&service);
		hand_on(&service, scheduler);

		int64_t until_ns = next_event_ns(&service);

		service.busy_ns += claims->job_count ? (double)(until_ns - claims->now_ns) : 0;
		for (int i = 0; i < claims->job_count; i++)
			advance(&service, tenant_at(&service, i), until_ns);
		claims->now_ns = until_ns;
		for (int i = claims->job_count - 1; i >= 0; i--) {
			if (tenant_at(&service, i)->steps_done == tenant_at(&service, i)->steps)
				dismiss(&service, i);
		}
	}
	service.totals.utilisation /= service.busy_ns * (double)workload->slots;
	service.totals.mean_need /= service.busy_ns;
	free(claims->jobs);
	return service.totals;
}
