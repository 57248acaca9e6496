/* A job's need and rhythm, from what its rank 0 has seen. Nobody declares them. */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define MOST_UNTRIED_NEED                                                                          \
	64		/* until it has sent: stated rates and a first round trip prove little */
#define LEAST_DUTY 0.02 /* of a report, for it to show more than waiting for other ranks */
#define HEADROOM 2	/* over the peak: no job is slower than half its best on its hosts */
#define STALL_NS (300 * WS_MS)	 /* after a report was due: then it is taken not to be sending */
#define HANDOVER_NS (20 * WS_MS) /* at least, and so many round trips: */
#define HANDOVER_ROUND_TRIPS 12
#define FIRST_RETRY_NS (10 * WS_SECOND)
#define LONGEST_NS (86400 * WS_SECOND)

static int64_t time_in(const json_t *request, const char *field)
{
	return MIN(MAX(ws_number_in(request, field), 0), LONGEST_NS);
}

double ws_tenancy_full_speed_bps(const struct ws_tenancy *tenancy)
{
	return tenancy->peak_bps > 0 ? MIN(tenancy->best_bps, HEADROOM * tenancy->peak_bps) :
				       tenancy->best_bps;
}

static int64_t time_for(const struct ws_tenancy *tenancy, const json_t *request, const char *field)
{
	double bits = 8.0 * (double)MAX(ws_number_in(request, field), 0) *
		      (double)(time_in(request, "chunk_bytes") + ws_frame_bytes(0));

	return (int64_t)MIN(bits * WS_SECOND / MAX(ws_tenancy_full_speed_bps(tenancy), 1),
			    LONGEST_NS);
}

int ws_tenancy_take_phase(struct ws_session *session, const json_t *request)
{
	if (!session->job)
		return 0;

	struct ws_tenancy *tenancy = &session->job->tenancy;
	struct ws_claimant *claimant = &tenancy->claimant;
	bool is_edge = tenancy->says_sending != ws_flag_in(request, "sending");
	int64_t now_ns = ws_now_ns();

	tenancy->says_sending = ws_flag_in(request, "sending");
	tenancy->send_ns = time_in(request, "send_ns");
	claimant->phase_ns = MIN(time_for(tenancy, request, "chunks"), tenancy->send_ns);
	claimant->left_ns = time_for(tenancy, request, "chunks_left");
	claimant->pause_ns = time_in(request, "pause_ns");
	if (!is_edge)
		return 0;
	claimant->edge_ns = now_ns - time_in(request, "age_ns");
	claimant->handover_ns -= claimant->handover_ns / 32; /* or one slow one would be the last */
	tenancy->progress_ns = now_ns;
	tenancy->holdable_ns = claimant->phase_ns * 3 / 2;
	ws_sharing_prompt(session->controller);
	return 0;
}

/* Between hosts a chunk goes about twice as far. */
void ws_tenancy_note_progress(struct ws_job *job, double rate_bps, double duty, int64_t path_ns)
{
	struct ws_tenancy *tenancy = &job->tenancy;
	bool is_direct = job->in_use.kind != WS_IN_RANK;

	if (duty > 0)
		tenancy->progress_ns = ws_now_ns();
	if (duty < LEAST_DUTY || path_ns <= 0)
		return;
	tenancy->peak_bps = MAX(tenancy->peak_bps, rate_bps / MIN(MAX(duty, 0.25), 1));
	path_ns = MIN(path_ns, WS_SECOND) / (is_direct ? 1 : 2);
	if (is_direct && !tenancy->path_is_known)
		tenancy->path_ns = path_ns;
	else if (is_direct || !tenancy->path_is_known)
		tenancy->path_ns = MIN(tenancy->path_ns ?: WS_NEVER, path_ns);
	tenancy->path_is_known |= is_direct;
}

void ws_tenancy_note_plan(struct ws_job *job)
{
	struct ws_tenancy *tenancy = &job->tenancy;
	int64_t taken_ns = MIN(ws_now_ns() - job->in_use.made_ns,
			       2 * tenancy->claimant.handover_ns);

	if (job->in_use.slots && tenancy->says_sending)
		tenancy->claimant.handover_ns += (taken_ns - tenancy->claimant.handover_ns) / 2;
	tenancy->handovers += job->in_use.slots > 0;
	tenancy->progress_ns = ws_now_ns();
	tenancy->must_yield = false;
}

/* A late rank or a queue may have made its path look long, and only having slots can tell. */
void ws_tenancy_plan_retry(struct ws_tenancy *tenancy, int64_t now_ns)
{
	if (tenancy->retry_ns)
		return;
	tenancy->retry_pause_ns = MIN(2 * tenancy->retry_pause_ns ?: FIRST_RETRY_NS, LONGEST_NS);
	tenancy->retry_ns = now_ns + tenancy->retry_pause_ns;
}

static uint32_t slots_of(const struct ws_offer *offer)
{
	return offer->number ? offer->slots : 0;
}

void ws_tenancy_refresh(struct ws_job *job, int64_t now_ns)
{
	struct ws_tenancy *tenancy = &job->tenancy;
	struct ws_claimant *claimant = &tenancy->claimant;
	int64_t lively_ns =
		MAX(tenancy->progress_ns, job->on_trial.made_ns) + STALL_NS + tenancy->report_ns +
		(job->on_trial.number ? 2 * claimant->handover_ns : 8 * tenancy->path_ns);

	if (tenancy->retry_ns && now_ns >= tenancy->retry_ns) {
		tenancy->retry_ns = 0;
		tenancy->path_is_known &= claimant->held > 0;
	}
	claimant->need = MIN(ws_need_for(ws_tenancy_full_speed_bps(tenancy), tenancy->path_ns),
			     tenancy->peak_bps > 0 ? WS_WINDOW : MOST_UNTRIED_NEED);
	claimant->need = MIN(claimant->need, ws_job_most_slots(job));
	claimant->is_untried = !tenancy->path_is_known;
	claimant->held = slots_of(&job->on_trial) ?: slots_of(&job->in_use);
	claimant->handover_ns = MAX(claimant->handover_ns,
				    HANDOVER_NS + HANDOVER_ROUND_TRIPS * tenancy->path_ns);
	claimant->is_sending = tenancy->says_sending &&
			       (now_ns < lively_ns || tenancy->hold_end_ns);
	if (tenancy->says_sending && !claimant->is_sending) /* nobody can say when it will go on */
		claimant->phase_ns = 0;
}
