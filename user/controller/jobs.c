/* Jobs, and the plans that they ask for. A job's leases last while its rank 0 stays connected. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/plan/stripe.h"
#include "user/proto/plans.h"

#define WORTH_A_CHANGE 1.1

struct deliberation {
	struct ws_job *job;
	int64_t number;
	bool may_keep;
	struct ws_demand demand;
	struct ws_scene scene;
	struct ws_plan plan;
	char why[WS_MESSAGE_BYTES]; /* the plan may be slower than it could be */
};

struct ws_job *ws_job_with_id(const struct ws_controller *controller, uint64_t id)
{
	struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (job->id == id)
			break;
	}
	return job;
}

void ws_jobs_nudge(const struct ws_controller *controller, bool all)
{
	const struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		if (all || job->lacks_slots)
			job->session->send(job->session, json_pack("{sb}", "stale", true));
	}
}

/* A job may dial again before its old connection is known to be dead. */
static struct ws_job *job_of(struct ws_session *session, const json_t *request)
{
	struct ws_job *job =
		session->job ?: ws_job_with_id(session->controller, ws_number_in(request, "job"));

	if (job) {
		job->session->job = NULL;
	} else {
		job = ws_zeros(1, sizeof(*job));
		job->id = ws_number_in(request, "job");
		job->number = ++session->controller->jobs_seen;
		snprintf(job->name, sizeof(job->name), "%s", ws_text_in(request, "name"));
		TAILQ_INSERT_TAIL(&session->controller->jobs, job, link);
	}
	job->session = session;
	session->job = job;
	return job;
}

static void leave_out(struct ws_scene *scene, int id)
{
	for (int i = 0; i < scene->agent_count; i++) {
		if (scene->agents[i].id == id)
			scene->agents[i] = scene->agents[--scene->agent_count];
	}
}

static void gather_agents(struct deliberation *talk, const json_t *avoided)
{
	const struct ws_session *session = talk->job->session;
	struct ws_scene *scene = &talk->scene;
	const struct ws_box *box;
	int count = 0;

	TAILQ_FOREACH(box, &session->controller->boxes, link)
		count++;
	scene->agents = ws_zeros(count, sizeof(*scene->agents));
	TAILQ_FOREACH(box, &session->controller->boxes, link) {
		struct ws_agent *agent = &scene->agents[scene->agent_count++];

		*agent = box->agent;
		if (ws_ip_is_loopback(&agent->seen)) /* it is where the job found the controller */
			agent->seen = session->local_ip;
	}
	if (!count)
		snprintf(talk->why, sizeof(talk->why), "no agent has enlisted with the controller");
	if (json_array_size(avoided))
		snprintf(talk->why, sizeof(talk->why), "an aggregator does not answer on UDP");
}

static bool is_worth_a_change(const struct deliberation *talk)
{
	const struct ws_offer *in_use = &talk->job->in_use;
	double gain = (double)talk->plan.rate_bps / (double)MAX(in_use->rate_bps, 1);

	return !talk->may_keep || gain >= WORTH_A_CHANGE ||
	       (gain > 1 / WORTH_A_CHANGE && ws_plan_kind(&talk->plan) < in_use->kind);
}

/* Returns 1 if the job should keep the plan that it has. */
static int find_plan(struct deliberation *talk)
{
	talk->job->lacks_slots = false;
	for (;;) {
		int full_agent;
		int status = ws_plan_stripes(&talk->scene, &talk->plan);

		if (status)
			return *talk->why ? ws_fail(-status, "%s", talk->why) : status;
		if (!is_worth_a_change(talk))
			return 1;
		talk->plan.key = ws_random_u64();
		if (!ws_leases_reserve(talk->job, talk->number, &talk->demand, &talk->plan,
				       &full_agent))
			return 0;
		snprintf(talk->why, sizeof(talk->why), "%s", ws_error());
		talk->job->lacks_slots = true;
		leave_out(&talk->scene, full_agent);
	}
}

static json_t *make_offer(struct deliberation *talk)
{
	struct ws_job *job = talk->job;
	enum ws_site_kind kind = ws_plan_kind(&talk->plan);

	if (kind == WS_IN_AGENT && !*talk->why)
		snprintf(talk->why, sizeof(talk->why), "it has no native XDP, or no root");
	ws_leases_install(job, talk->number);
	json_decref(job->on_trial.trees);
	job->on_trial = (struct ws_offer){ talk->number, talk->plan.rate_bps, kind,
					   ws_report_trees(job->session->controller, &talk->plan,
							   &talk->demand) };
	ws_log("job", job->name, "of %d ranks is offered plan %jd: %d trees, up to %.0f Mbit/s",
	       job->ranks, talk->number, talk->plan.tree_count, (double)talk->plan.rate_bps / 1e6);
	return json_pack("{so so}", "plan", ws_plan_to_json(&talk->plan, &talk->demand), "why",
			 ws_json_text(talk->why));
}

static int deliberate(struct deliberation *talk, struct ws_session *session, const json_t *request)
{
	const json_t *avoided = json_object_get(request, "avoid");
	struct ws_job *job = talk->job = job_of(session, request);

	job->ranks = talk->demand.ranks;
	talk->number = ws_number_in(request, "number");
	talk->may_keep = job->in_use.number &&
			 job->in_use.number == ws_number_in(request, "current");
	talk->scene.demand = &talk->demand;
	gather_agents(talk, avoided);

	/* An agent that is left out may still be a router on the way, so it is placed first. */
	int status = ws_scene_arrange(&talk->scene, session->controller->fabric);

	for (size_t i = 0; i < json_array_size(avoided); i++)
		leave_out(&talk->scene, (int)json_integer_value(json_array_get(avoided, i)));
	status = status ?: find_plan(talk);
	if (status >= 0) {
		json_t *reply = status ? json_object() : make_offer(talk);

		json_object_set_new(reply, "number", json_integer(talk->number));
		session->send(session, reply);
	}
	ws_scene_close(&talk->scene);
	free(talk->scene.agents);
	return MIN(status, 0);
}

int ws_job_plan(struct ws_session *session, const json_t *request)
{
	struct deliberation *talk = ws_zeros(1, sizeof(*talk));
	int status = ws_demand_from_json(json_object_get(request, "demand"), &talk->demand);

	status = status ?: deliberate(talk, session, request);
	free(talk);
	return status;
}

int ws_job_keep(struct ws_session *session, const json_t *request)
{
	json_int_t number = ws_number_in(request, "number");
	struct ws_job *job = session->job;

	if (!job)
		return 0;
	if (number != job->in_use.number) {
		json_decref(job->in_use.trees);
		job->in_use = (struct ws_offer){};
	}
	if (number && number == job->on_trial.number)
		job->in_use = job->on_trial;
	else
		json_decref(job->on_trial.trees);
	job->on_trial = (struct ws_offer){};
	if (ws_leases_release(session->controller, job->id, number))
		ws_jobs_nudge(session->controller, false);
	return 0;
}

void ws_job_leave(struct ws_job *job)
{
	struct ws_controller *controller = job->session->controller;

	TAILQ_REMOVE(&controller->jobs, job, link);
	if (!controller->is_stopping && ws_leases_release(controller, job->id, -1))
		ws_jobs_nudge(controller, false);
	ws_log("job", job->name, "has gone");
	json_decref(job->in_use.trees);
	json_decref(job->on_trial.trees);
	free(job);
}
