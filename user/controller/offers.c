/* The plans that jobs ask for, and the reasons for them. */
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/proto/plans.h"

#define LEAST_HOST_SPEED 0.01

struct deliberation {
	struct ws_controller *controller;
	struct ws_job *job;
	int64_t number;
	bool may_keep;
	struct ws_demand demand;
	struct ws_scene scene;
	struct ws_limit present; /* of the plan in use */
	struct ws_plan plan;
	struct ws_footprint footprint;
	uint32_t slots;
	bool is_resized;
	char why[WS_MESSAGE_BYTES]; /* the plan may be slower than it could be */
};

static void leave_out(struct ws_scene *scene, int id)
{
	for (int i = 0; i < scene->agent_count; i++) {
		if (scene->agents[i].id == id)
			scene->agents[i] = scene->agents[--scene->agent_count];
	}
}

static void gather_agents(struct deliberation *talk, const json_t *avoided)
{
	struct ws_scene *scene = &talk->scene;

	scene->agent_count = ws_boxes_list_agents(talk->controller, &scene->agents);
	for (int i = 0; i < scene->agent_count; i++) {
		if (ws_ip_is_loopback(
			    &scene->agents[i].seen)) /* where the job found the controller */
			scene->agents[i].seen = talk->job->session->local_ip;
	}
	if (!scene->agent_count)
		snprintf(talk->why, sizeof(talk->why), "no agent has enlisted with the controller");
	if (json_array_size(avoided))
		snprintf(talk->why, sizeof(talk->why), "an aggregator does not answer on UDP");
}

static void gather_conditions(struct deliberation *talk)
{
	struct ws_controller *controller = talk->controller;
	struct ws_conditions *conditions = &talk->scene.conditions;

	talk->present = (struct ws_limit){ (double)talk->job->in_use.rate_bps, -1 };
	if (!controller->fabric)
		return;
	ws_traffic_inform(&controller->traffic, &talk->job->sender, &talk->scene);
	ws_reservation_enter(talk->job);
	if (talk->job->reservation && talk->job->reservation->need.rate_bps) {
		conditions->reserved = &talk->job->reservation->tree;
		conditions->reserved_bps = talk->job->reservation->need.rate_bps;
	}
	conditions->end_addresses = controller->end_addresses;
	if (!controller->planner->watches)
		conditions->spare_bps = NULL;
	if (conditions->present)
		talk->present = ws_footprint_limit(conditions->present, controller->fabric,
						   conditions->spare_bps);
}

static double gain_of(const struct deliberation *talk)
{
	return (double)talk->plan.rate_bps / MAX(talk->present.rate_bps, 1);
}

static bool is_worth_a_change(const struct deliberation *talk)
{
	if (talk->may_keep && talk->job->in_use.is_reserved)
		return false;
	return !talk->may_keep || talk->plan.limit_bps || gain_of(talk) >= WS_WORTH_A_CHANGE ||
	       (gain_of(talk) > 1 / WS_WORTH_A_CHANGE &&
		ws_plan_kind(&talk->plan) < talk->job->in_use.kind);
}

static void set_wish(struct ws_tenancy *tenancy, struct ws_wish wish)
{
	free(tenancy->wish.stakes);
	tenancy->wish = (struct ws_wish){};
	for (int i = 0; i < wish.count; i++)
		WS_APPEND(tenancy->wish.stakes, tenancy->wish.count, wish.stakes[i]);
}

/* Of the best plan that it has had. */
static void note_speeds(struct deliberation *talk)
{
	struct ws_tenancy *tenancy = &talk->job->tenancy;
	double best_bps = ws_footprint_limit(&talk->footprint, talk->scene.fabric, NULL).rate_bps;

	tenancy->path_ns = tenancy->path_ns ?: talk->demand.round_trip_ns / 2;
	if (best_bps <= tenancy->best_bps)
		return;

	struct ws_scene bare = { .demand = &talk->demand,
				 .fabric = talk->scene.fabric,
				 .rank_bps = talk->scene.rank_bps };
	struct ws_plan *plan = ws_zeros(1, sizeof(*plan));
	struct ws_footprint footprint = {};

	memcpy(bare.member_nodes, talk->scene.member_nodes, sizeof(bare.member_nodes));
	ws_plan_job(ws_planners, &bare, plan, &footprint);
	tenancy->best_bps = best_bps;
	tenancy->claimant.host_speed = MIN(MAX((double)plan->rate_bps / best_bps, LEAST_HOST_SPEED),
					   1);
	ws_footprint_free(&footprint);
	free(plan);
}

/* The one whose free slots and rows make the smallest window, which is `least`. */
static const struct ws_box *tightest_box(const struct deliberation *talk, struct ws_wish wish,
					 double *least)
{
	const struct ws_box *tightest = NULL;

	for (int i = 0; i < wish.count; i++) {
		const struct ws_box *box = ws_box_with_id(talk->controller, wish.stakes[i].box);
		struct ws_pool_size leased = ws_leases_total(box);
		double room = MIN((box->pool.slots - leased.slots) / wish.stakes[i].each.slots,
				  (box->pool.rows - leased.rows) / wish.stakes[i].each.rows);

		if (!tightest || room < *least) {
			tightest = box;
			*least = room;
		}
	}
	return tightest;
}

/* Returns 1 if the job should keep its plan, or fails and leaves a box out. */
static int get_slots(struct deliberation *talk, struct ws_wish wish)
{
	struct ws_job *job = talk->job;
	struct ws_tenancy *tenancy = &job->tenancy;
	double free_window = 0;
	const struct ws_box *tightest = tightest_box(talk, wish, &free_window);
	int full_agent = tightest->agent.id;

	set_wish(tenancy, wish);
	ws_sharing_schedule(talk->controller);

	uint32_t due = tenancy->is_pinned ? WS_FEWEST_SLOTS : tenancy->claimant.slots;

	talk->is_resized = job->in_use.slots && ws_is_smaller(job->in_use.slots, due);
	if (!is_worth_a_change(talk) && !talk->is_resized)
		return 1;

	int got = due ? ws_leases_reserve(job, talk->number, &talk->demand, &talk->plan, due,
					  &full_agent) :
			ws_fail(ENOSPC, "%s is out of slots, which other jobs have",
				tightest->name);

	tenancy->is_blocked = due && got < 0 && free_window >= due && !job->in_use.slots;
	talk->may_keep &= !talk->is_resized;
	talk->slots = MAX(got, 0);
	if (got < 0)
		leave_out(&talk->scene, full_agent);
	return MIN(got, 0);
}

static int make_plan(struct deliberation *talk)
{
	bool is_reserved = talk->scene.conditions.reserved &&
			   !ws_plan_job(&ws_reserved_planner, &talk->scene, &talk->plan,
					&talk->footprint);

	talk->job->tenancy.is_pinned = talk->demand.only_xdp || is_reserved;
	return is_reserved ? 0 :
			     ws_plan_job(talk->controller->planner, &talk->scene, &talk->plan,
					 &talk->footprint);
}

/*
 * Returns 1 if the job should keep the plan that it has. One that is refused slots goes to other
 * boxes, or to its hosts, and then its claim is to those of its first choice.
 */
static int find_plan(struct deliberation *talk)
{
	struct ws_tenancy *tenancy = &talk->job->tenancy;
	struct ws_wish first = {};
	struct ws_wish held = tenancy->wish;
	int status;

	tenancy->wish = (struct ws_wish){};
	talk->plan.key = ws_random_u64();
	while (!(status = make_plan(talk))) {
		if (!first.count)
			note_speeds(talk);
		ws_tenancy_refresh(talk->job, ws_now_ns());

		struct ws_wish wish = ws_leases_wish(&talk->demand, &talk->plan,
						     tenancy->claimant.need);

		status = wish.count ? get_slots(talk, wish) : !is_worth_a_change(talk);
		if (first.count)
			free(wish.stakes);
		else
			first = wish;
		if (status >= 0)
			break;
		snprintf(talk->why, sizeof(talk->why), "%s", ws_error());
	}
	if (!talk->slots)
		set_wish(tenancy, status == 1 && talk->job->in_use.slots ? held : first);
	free(first.stakes);
	free(held.stakes);
	return status < 0 && *talk->why ? ws_fail(-status, "%s", talk->why) : status;
}

/* Adds to the message. */
static void blame_link(const struct deliberation *talk, int link)
{
	const struct ws_fabric *fabric = talk->controller->fabric;
	struct ws_hindrance found = ws_traffic_explain(&talk->controller->traffic,
						       &talk->job->sender, link);

	ws_set_error("%s on the link from %s to %s", ws_error(),
		     fabric->nodes[ws_node_at(fabric, 2 * link)].name,
		     fabric->nodes[ws_node_across(fabric, 2 * link)].name);
	if (found.is_down)
		ws_set_error("%s, which is down", ws_error());
	else if (found.capacity_bps > 0)
		ws_set_error("%s, which has slowed to %.0f", ws_error(), found.capacity_bps / 1e6);
	else if (found.other_bps > 0)
		ws_set_error("%s, where other traffic takes %.0f", ws_error(),
			     found.other_bps / 1e6);
}

static const char *reason_for(const struct deliberation *talk)
{
	if (talk->plan.limit_bps)
		return "it has reserved this tree";
	if (talk->scene.conditions.reserved)
		return "it cannot use its reserved tree";
	if (!talk->job->offers)
		return "the job has arrived";
	if (talk->job->tenancy.must_yield)
		return "other jobs are due its slots, or they are too few";
	if (talk->is_resized || (talk->slots && !talk->job->in_use.slots && talk->may_keep))
		return "slots are free for it";
	if (!talk->may_keep)
		return "the last plan has failed, or lost an agent";
	if (gain_of(talk) < WS_WORTH_A_CHANGE)
		return "a better kind of aggregator can serve it";
	ws_set_error("plan %jd gets only %.0f Mbit/s", talk->job->in_use.number,
		     talk->present.rate_bps / 1e6);
	if (talk->present.link >= 0)
		blame_link(talk, talk->present.link);
	return ws_error();
}

static json_t *make_offer(struct deliberation *talk)
{
	struct ws_job *job = talk->job;
	struct ws_offer *offer = &job->on_trial;

	json_decref(offer->trees);
	*offer = (struct ws_offer){
		.number = talk->number,
		.rate_bps = talk->plan.rate_bps,
		.kind = ws_plan_kind(&talk->plan),
		.slots = talk->slots,
		.made_ns = ws_now_ns(),
		.is_reserved = talk->plan.limit_bps,
		.trees = ws_report_trees(talk->controller, &talk->plan, &talk->demand),
	};
	snprintf(offer->reason, sizeof(offer->reason), "%s", reason_for(talk));
	job->offers++;
	job->tenancy.report_ns = ws_steering_period_ns(talk->controller) ?: WS_REPORT_NS;
	if (offer->kind == WS_IN_AGENT && !*talk->why)
		snprintf(talk->why, sizeof(talk->why), "it has no native XDP, or no root");
	if (talk->controller->fabric) {
		ws_footprint_free(&job->sender.proposed);
		job->sender.proposed = talk->footprint;
		talk->footprint = (struct ws_footprint){};
	}
	ws_routes_order(talk->controller);
	ws_leases_install(job, talk->number);
	ws_log("job", job->name,
	       "of %d ranks is offered plan %jd, of %d trees and up to %.0f Mbit/s: %s", job->ranks,
	       talk->number, talk->plan.tree_count, (double)offer->rate_bps / 1e6, offer->reason);
	return json_pack("{so so so}", "plan", ws_plan_to_json(&talk->plan, &talk->demand), "why",
			 ws_json_text(talk->why), "report_ns", ws_json_u64(job->tenancy.report_ns));
}

static int deliberate(struct deliberation *talk, struct ws_session *session, const json_t *request)
{
	const json_t *avoided = json_object_get(request, "avoid");
	struct ws_job *job = talk->job = session->job;
	int64_t current = ws_number_in(request, "current");

	talk->controller = session->controller;
	talk->number = ws_number_in(request, "number");
	talk->may_keep = !job->tenancy.must_yield && job->in_use.number &&
			 job->in_use.number == current;
	/* So that no job can gather leases by asking again and again. */
	if (job->grant.role == WS_JOB)
		ws_leases_release(talk->controller, job->id, current);
	talk->scene.demand = &talk->demand;
	talk->scene.seed = (unsigned)job->id;
	gather_agents(talk, avoided);

	/* An agent that is left out may still be a router on the way, so it is placed first. */
	int status = ws_scene_arrange(&talk->scene, session->controller->fabric);

	for (size_t i = 0; i < json_array_size(avoided); i++)
		leave_out(&talk->scene, (int)json_integer_value(json_array_get(avoided, i)));
	if (!status) {
		gather_conditions(talk);
		status = find_plan(talk);
	}
	if (status >= 0) {
		json_t *reply = status ? json_object() : make_offer(talk);

		json_object_set_new(reply, "number", json_integer(talk->number));
		session->send(session, reply);
	}
	ws_scene_close(&talk->scene);
	ws_footprint_free(&talk->footprint);
	free(talk->scene.agents);
	return MIN(status, 0);
}

int ws_job_plan(struct ws_session *session, const json_t *request)
{
	struct deliberation *talk = ws_zeros(1, sizeof(*talk));
	int status = ws_demand_from_json(json_object_get(request, "demand"), &talk->demand);
	int64_t current = ws_number_in(request, "current");

	if (!status && (current < 0 || ws_number_in(request, "number") <= current))
		status = ws_fail(EINVAL, "plans' numbers rise from 1");
	status = status ?: ws_job_admit(session, request, talk->demand.ranks);
	status = status ?: deliberate(talk, session, request);
	free(talk);
	return status;
}
