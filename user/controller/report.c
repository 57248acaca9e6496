/* What `wiresum show` gets: the controller's state, with counters fresh from every agent. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"

#define CENSUS_NS WS_SECOND /* after which a silent agent's last counters will do */

static json_t *name_of(const struct ws_controller *controller, const struct ws_demand *demand,
		       const struct ws_site *site)
{
	return site->kind == WS_IN_RANK ?
		       ws_name_at(controller, &demand->members[site->owner].ip) :
		       ws_json_text(ws_box_with_id(controller, site->owner)->name);
}

static json_t *describe_tree(const struct ws_controller *controller, const struct ws_tree *tree,
			     const struct ws_demand *demand)
{
	json_t *sites = json_array();
	json_t *parents = json_array();

	for (const struct ws_site *site = tree->sites; site < tree->sites + tree->site_count;
	     site++) {
		json_array_append_new(sites, name_of(controller, demand, site));
		json_array_append_new(parents, site->up.site < 0 ? json_null() :
								   json_integer(site->up.site));
	}
	return json_pack("{sf si si so so}", "share", (double)tree->weight / WS_WHOLE_WEIGHT,
			 "slots", tree->slots, "levels", ws_site_standing(tree, demand, 0).level,
			 "sites", sites, "parents", parents);
}

json_t *ws_report_trees(const struct ws_controller *controller, const struct ws_plan *plan,
			const struct ws_demand *demand)
{
	json_t *trees = json_array();

	for (int i = 0; i < plan->tree_count; i++)
		json_array_append_new(trees, describe_tree(controller, &plan->trees[i], demand));
	return trees;
}

/* A job that has not come back to a new controller has no number. */
static json_t *describe_leases(const struct ws_box *box)
{
	json_t *leases = json_array();
	const struct ws_lease *lease;

	LIST_FOREACH(lease, &box->leases, link) {
		const struct ws_job *job = ws_job_with_id(box->session->controller,
							  lease->order.job);

		json_array_insert_new(leases, 0,
				      json_pack("{so? si si}", "job",
						job ? ws_json_u64(job->number) : NULL, "first_slot",
						lease->order.stage.first_slot, "slots",
						lease->order.stage.slots));
	}
	return leases;
}

/* Those of trees. Routed jobs have reports of their own. */
static json_t *describe_routes(const struct ws_box *box)
{
	json_t *routes = box->routes ? json_object() : json_null();
	const char *key;
	json_t *next_hop;

	json_object_foreach(box->routes, key, next_hop) {
		if (ws_ip_parse(key, &(struct ws_ip){}))
			json_object_set(routes, key, next_hop);
	}
	return routes;
}

static json_t *describe_box(const struct ws_box *box)
{
	struct ws_pool_size leased = ws_leases_total(box);
	static const char *const reported[] = { "node",	      "interfaces", "ports",
						"slots_busy", "served",	    "dropped" };
	json_t *described = json_pack("{so sb si si si si}", "name", ws_json_text(box->name), "xdp",
				      box->agent.xdp, "slots", box->pool.slots, "slots_leased",
				      leased.slots, "rows", box->pool.rows, "rows_leased",
				      leased.rows);

	json_object_set_new(described, "leases", describe_leases(box));
	json_object_set_new(described, "routes", describe_routes(box));
	for (size_t i = 0; i < WS_COUNT_OF(reported); i++)
		json_object_set(described, reported[i], json_object_get(box->report, reported[i]));
	return described;
}

/* Of the roots of the plan in use. */
static json_int_t total_of(const struct ws_job *job, const char *counter)
{
	const struct ws_box *box;
	const json_t *stage;
	json_int_t total = 0;
	size_t i;

	TAILQ_FOREACH(box, &job->session->controller->boxes, link) {
		json_array_foreach(json_object_get(box->report, "roots"), i, stage) {
			if ((uint64_t)ws_number_in(stage, "job") == job->id &&
			    ws_number_in(stage, "plan") == job->in_use.number)
				total += ws_number_in(stage, counter);
		}
	}
	return total;
}

static json_t *describe_job(const struct ws_job *job)
{
	int straggler = ws_job_straggler(job);

	return json_pack("{so so si so so so sI sI sI so? so? so}", "name", ws_json_text(job->name),
			 "number", ws_json_u64(job->number), "ranks", job->ranks, "plan",
			 ws_json_u64(job->in_use.number), "reason",
			 ws_json_text(job->in_use.reason), "rate_bps",
			 ws_json_u64(job->in_use.rate_bps), "chunks", total_of(job, "chunks"),
			 "wide_chunks", total_of(job, "wide_chunks"), "bytes",
			 total_of(job, "bytes"), "straggler",
			 straggler < 0 ? NULL : json_integer(straggler), "awaited_ns",
			 straggler < 0 ? NULL : json_integer(job->awaited_ns[straggler]), "trees",
			 json_incref(job->in_use.trees) ?: json_array());
}

/* The duty cycle is what it would be at full speed. */
static json_t *describe_tenancy(const struct ws_tenancy *tenancy)
{
	const struct ws_claimant *claimant = &tenancy->claimant;
	bool is_known = claimant->phase_ns;

	return json_pack("{so? si so? so sb sb so? so?}", "need",
			 tenancy->peak_bps > 0 ? json_integer(claimant->need) : NULL, "slots",
			 claimant->held, "pool",
			 claimant->pool ? ws_json_u64(claimant->pool) : NULL, "leases",
			 ws_json_u64(tenancy->handovers), "sending", claimant->is_sending,
			 "waits_its_turn", tenancy->hold_end_ns != 0, "period_ns",
			 is_known ? ws_json_u64(tenancy->send_ns + claimant->pause_ns) : NULL,
			 "duty", is_known ? json_real(ws_duty_of(claimant)) : NULL);
}

json_t *ws_report_jobs(const struct ws_controller *controller)
{
	json_t *jobs = json_array();
	const struct ws_job *job;

	TAILQ_FOREACH(job, &controller->jobs, link) {
		json_t *described = describe_job(job);

		json_object_update_new(described, describe_tenancy(&job->tenancy));
		json_array_append_new(jobs, described);
	}
	return jobs;
}

static json_t *describe(const struct ws_controller *controller)
{
	json_t *boxes = json_array();
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link)
		json_array_append_new(boxes, describe_box(box));
	return json_pack("{ss ss ss so so so so so}", "planner", controller->planner->name,
			 "scheduler", controller->scheduler->name, "routing",
			 controller->routing->name, "aggregators", boxes, "jobs",
			 ws_report_jobs(controller), "routed", ws_routed_describe(controller),
			 "reservations", ws_placed_describe(controller), "links",
			 ws_links_describe(controller));
}

void ws_report_answer_viewers(struct ws_controller *controller)
{
	int64_t complete = controller->census;
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link)
		complete = MIN(complete, ws_number_in(box->report, "census"));
	for (struct ws_session *next = LIST_FIRST(&controller->viewers); next;) {
		struct ws_session *viewer = next;

		next = LIST_NEXT(viewer, viewer_link);
		if (viewer->census > complete && ws_now_ns() < viewer->census_ends_ns)
			continue;
		LIST_REMOVE(viewer, viewer_link);
		viewer->census = 0;
		viewer->send(viewer, describe(controller));
	}
}

int64_t ws_report_take_census(struct ws_controller *controller)
{
	const struct ws_box *box;

	controller->census++;
	TAILQ_FOREACH(box, &controller->boxes, link)
		box->session->send(box->session,
				   json_pack("{so}", "census", ws_json_u64(controller->census)));
	return controller->census;
}

int ws_report_request(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;

	(void)request;
	if (session->census)
		return ws_fail(EBUSY, "one report at a time");
	session->census = ws_report_take_census(controller);
	session->census_ends_ns = ws_deadline(CENSUS_NS);
	LIST_INSERT_HEAD(&controller->viewers, session, viewer_link);
	ws_report_answer_viewers(controller);
	return 0;
}

int ws_report_take_counters(struct ws_session *session, const json_t *request)
{
	if (!session->box)
		return ws_fail(EACCES, "only an agent that has enlisted has counters");
	json_decref(session->box->report);
	session->box->report = json_incref((json_t *)request);
	ws_report_answer_viewers(session->controller);
	return 0;
}
