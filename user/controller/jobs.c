/* Jobs, as they come and go. A job's leases last while its rank 0 stays connected. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"

#define MOST_JOBS 4096

struct ws_job *ws_job_with_id(const struct ws_controller *controller, uint64_t id)
{
	struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (job->id == id)
			break;
	}
	return job;
}

void ws_job_nudge(const struct ws_job *job)
{
	job->session->send(job->session, json_pack("{sb}", "stale", true));
}

void ws_jobs_nudge(const struct ws_controller *controller)
{
	const struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link)
		ws_job_nudge(job);
}

/* A job's token reaches only the groups that have come with one for the same name. */
static bool reaches(const struct ws_grant *grant, const struct ws_job *job)
{
	return grant->role == WS_OPERATOR ||
	       (job->grant.role == WS_JOB && !strcmp(job->grant.job, grant->job));
}

static int check_room(const struct ws_controller *controller, const struct ws_grant *grant)
{
	const struct ws_job *job;
	int groups = 0;

	if (controller->job_count >= MOST_JOBS)
		return ws_fail(E2BIG, "it serves at most %d jobs", MOST_JOBS);
	if (grant->role == WS_OPERATOR)
		return 0;
	TAILQ_FOREACH(job, &controller->jobs, link)
		groups += reaches(grant, job);
	return groups < grant->groups ?
		       0 :
		       ws_fail(EDQUOT, "the job's token allows %ld groups at once", grant->groups);
}

static struct ws_job *add_job(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	struct ws_job *job = ws_zeros(1, sizeof(*job));

	job->id = ws_number_in(request, "job");
	job->number = job->tenancy.claimant.number = ++controller->jobs_seen;
	job->grant = session->grant;
	snprintf(job->name, sizeof(job->name), "%s",
		 job->grant.role == WS_JOB ? job->grant.job : ws_text_in(request, "name"));
	TAILQ_INSERT_TAIL(&controller->jobs, job, link);
	controller->job_count++;
	if (controller->fabric)
		ws_traffic_join(&controller->traffic, &job->sender);
	return job;
}

/* A job may dial again before its old connection is known to be dead. */
int ws_job_admit(struct ws_session *session, const json_t *request, int ranks)
{
	const struct ws_grant *grant = &session->grant;
	struct ws_job *job =
		session->job ?: ws_job_with_id(session->controller, ws_number_in(request, "job"));

	if (job && !reaches(grant, job))
		return ws_fail(EACCES, "that is not this token's job");
	if (grant->role == WS_JOB && ranks > grant->ranks)
		return ws_fail(EDQUOT, "the job has %d ranks, and its token allows %ld", ranks,
			       grant->ranks);

	int status = job ? 0 : check_room(session->controller, grant);

	if (status)
		return status;
	if (job)
		job->session->job = NULL;
	session->job = job ?: add_job(session, request);
	session->job->session = session;
	session->job->ranks = ranks;
	return 0;
}

uint32_t ws_job_most_slots(const struct ws_job *job)
{
	return job->grant.role == WS_JOB ? job->grant.slots : WS_WINDOW;
}

int ws_job_keep(struct ws_session *session, const json_t *request)
{
	json_int_t number = ws_number_in(request, "number");
	struct ws_job *job = session->job;

	if (!job)
		return 0;
	if (number != job->in_use.number || (number && number == job->on_trial.number)) {
		json_decref(job->in_use.trees);
		job->in_use = (struct ws_offer){};
	}
	if (number && number == job->on_trial.number) {
		job->in_use = job->on_trial;
		if (session->controller->fabric)
			ws_traffic_adopt(&session->controller->traffic, &job->sender);
		ws_tenancy_note_plan(job);
		ws_log("job", job->name, "is on plan %lld", number);
	} else {
		json_decref(job->on_trial.trees);
	}
	if (!job->in_use.number)
		ws_footprint_free(&job->sender.in_use);
	job->on_trial = (struct ws_offer){};
	ws_footprint_free(&job->sender.proposed);
	ws_routes_order(session->controller);
	ws_leases_release(session->controller, job->id, number);
	ws_sharing_prompt(session->controller);
	return 0;
}

void ws_job_evict(struct ws_job *job)
{
	ws_leases_release(job->session->controller, job->id, -1);
	if (job->in_use.slots)
		job->in_use.number = 0;
	if (job->on_trial.slots)
		job->on_trial.number = 0;
	job->in_use.slots = job->on_trial.slots = 0;
}

void ws_job_leave(struct ws_job *job)
{
	struct ws_controller *controller = job->session->controller;

	ws_speeds_note(job, NULL);
	ws_reservation_leave(job);
	TAILQ_REMOVE(&controller->jobs, job, link);
	controller->job_count--;
	if (controller->fabric)
		ws_traffic_leave(&controller->traffic, &job->sender);
	ws_routes_order(controller);
	if (!controller->is_stopping)
		ws_leases_release(controller, job->id, -1);
	ws_log("job", job->name, "has gone");
	json_decref(job->in_use.trees);
	json_decref(job->on_trial.trees);
	free(job->tenancy.wish.stakes);
	free(job->tenancy.claimant.stakes);
	free(job);
}
