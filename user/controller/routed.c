/* The requests of `wiresum route`. A job stays until it is deleted, or its time is up. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/text.h"
#include "user/controller/controller.h"
#include "user/controller/store.h"

#define FILE_NAME "routes.json"
#define FILE_VERSION 1
#define MOST_JOBS 10000
#define MOST_HOSTS 1024
#define MOST_FLOWS (1 << 18)
#define MOST_SIGHTINGS (1 << 20)
#define REVIEW_NS WS_SECOND

static struct ws_routed *job_named(const struct ws_paths *paths, const char *name)
{
	struct ws_routed *job;

	TAILQ_FOREACH(job, &paths->jobs, link) {
		if (!strcmp(ws_text_in(job->record, "name"), name))
			break;
	}
	return job;
}

static int find_hosts(const struct ws_controller *controller, struct ws_routed *job,
		      bool *is_listed)
{
	const json_t *name;
	size_t i;

	json_array_foreach(json_object_get(job->record, "hosts"), i, name) {
		int host = ws_host_named(controller, json_string_value(name) ?: "");

		if (host < 0)
			return host;

		const struct ws_node *node = &controller->fabric->nodes[host];
		int leaf = controller->paths.spread.lanes.leaf_of[host];

		if (leaf < 0)
			return ws_fail(EINVAL, "%s has %s router to hold its flows to a spine",
				       node->name, leaf == WS_NO_LEAF ? "no" : "more than one");
		if (!ws_ip_is_set(&node->address))
			return ws_fail(EINVAL, "%s has no address in the topology", node->name);
		WS_APPEND(job->team.hosts, job->team.ranks, host);
		if (!is_listed[host])
			WS_APPEND(job->hosts, job->host_count, host);
		is_listed[host] = true;
	}
	if (!job->host_count || job->host_count > MOST_HOSTS)
		return ws_fail(EINVAL, "a job has 1 to %d hosts, and this one %d", MOST_HOSTS,
			       job->host_count);
	return 0;
}

static void set_transfers(struct ws_controller *controller, struct ws_routed *job,
			  struct ws_transfers transfers)
{
	if (transfers.count != job->transfers.count ||
	    (transfers.count && memcmp(transfers.all, job->transfers.all,
				       transfers.count * sizeof(*transfers.all)) != 0)) {
		ws_spread_add(&controller->paths.spread, &transfers);
		ws_spread_remove(&controller->paths.spread, &job->transfers);
	}
	ws_transfers_free(&job->transfers);
	job->transfers = transfers;
}

static void work_out_transfers(struct ws_controller *controller, struct ws_routed *job)
{
	set_transfers(controller, job,
		      ws_team_transfers(&job->team, controller->fabric, &job->transfers));
}

/* Takes the record. The job is listed even if this fails, with no hosts. */
static int admit(struct ws_controller *controller, json_t *record)
{
	struct ws_paths *paths = &controller->paths;
	struct ws_routed *job = ws_zeros(1, sizeof(*job));
	bool *is_listed = ws_zeros(controller->fabric->node_count, sizeof(*is_listed));
	int pattern = ws_find_name("pattern", ws_text_in(record, "pattern"), ws_pattern_names,
				   sizeof(*ws_pattern_names));

	job->record = record;
	job->team = (struct ws_team){ .number = ++paths->jobs_seen, .pattern = MAX(pattern, 0) };
	TAILQ_INSERT_TAIL(&paths->jobs, job, link);
	paths->job_count++;
	paths->are_stale = true;

	int status = MIN(pattern, 0) ?: find_hosts(controller, job, is_listed);

	free(is_listed);
	if (status) {
		snprintf(job->trouble, sizeof(job->trouble), "%s", ws_error());
		job->team.ranks = job->host_count = 0;
	}
	return status;
}

static void dismiss(struct ws_controller *controller, struct ws_routed *job)
{
	set_transfers(controller, job, (struct ws_transfers){});
	TAILQ_REMOVE(&controller->paths.jobs, job, link);
	controller->paths.job_count--;
	controller->paths.are_stale = true;
	json_decref(job->record);
	ws_transfers_free(&job->team.seen);
	free(job->team.hosts);
	free(job->hosts);
	free(job);
}

static int save(const struct ws_controller *controller, const struct ws_routed *left_out)
{
	json_t *records = json_array();
	const struct ws_routed *job;

	TAILQ_FOREACH(job, &controller->paths.jobs, link) {
		if (job != left_out)
			json_array_append(records, job->record);
	}
	return ws_store_write(controller->state_folder, FILE_NAME, FILE_VERSION,
			      json_pack("{so}", "jobs", records));
}

int ws_routed_load(struct ws_controller *controller)
{
	json_t *content;
	json_t *record;
	size_t i;
	int status = ws_store_read(controller->state_folder, FILE_NAME, FILE_VERSION, &content);

	json_array_foreach(json_object_get(content, "jobs"), i, record) {
		if (admit(controller, json_incref(record)))
			ws_log("job", ws_text_in(record, "name"), "is not routed: %s", ws_error());
		work_out_transfers(controller, TAILQ_LAST(&controller->paths.jobs, ws_routed_jobs));
	}
	json_decref(content);
	return status;
}

void ws_routed_end(struct ws_controller *controller)
{
	for (struct ws_routed *next = TAILQ_FIRST(&controller->paths.jobs); next;) {
		struct ws_routed *job = next;

		next = TAILQ_NEXT(job, link);
		dismiss(controller, job);
	}
}

static int check_room(const struct ws_controller *controller, const char *name)
{
	const struct ws_paths *paths = &controller->paths;

	if (ws_need_topology(controller, "routes") || ws_check_job_name(name))
		return -EINVAL;
	if (job_named(paths, name))
		return ws_fail(EEXIST, "job '%s' is routed already: delete it first", name);
	if (paths->job_count >= MOST_JOBS || paths->spread.flow_count >= MOST_FLOWS)
		return ws_fail(E2BIG, "it routes at most %d jobs and %d flows", MOST_JOBS,
			       MOST_FLOWS);
	return 0;
}

int ws_routed_add(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	const char *name = ws_text_in(request, "name");
	int status = check_room(controller, name);

	if (status)
		return status;
	status = admit(controller, json_pack("{ss ss sO* so*}", "name", name, "pattern",
					     ws_text_in(request, "pattern"), "hosts",
					     json_object_get(request, "hosts"), "ends_at",
					     ws_end_of_term(request)));

	struct ws_routed *job = TAILQ_LAST(&controller->paths.jobs, ws_routed_jobs);

	status = status ?: save(controller, NULL);
	if (status) {
		dismiss(controller, job);
		return status;
	}
	work_out_transfers(controller, job);
	ws_log("job", name, "is routed on %d hosts", job->host_count);
	session->send(session, json_pack("{si}", "moved", ws_paths_settle(controller)));
	return 0;
}

static int find_job(const struct ws_controller *controller, const json_t *request,
		    struct ws_routed **job)
{
	*job = job_named(&controller->paths, ws_text_in(request, "name"));
	return *job ? 0 : ws_fail(ENOENT, "no job '%.200s' is routed", ws_text_in(request, "name"));
}

static int take_off(struct ws_controller *controller, struct ws_routed *job)
{
	int status = save(controller, job);

	if (!status) {
		ws_log("job", ws_text_in(job->record, "name"), "is no longer routed");
		dismiss(controller, job);
	}
	return status;
}

int ws_routed_delete(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	struct ws_routed *job;
	int status = find_job(controller, request, &job) ?: take_off(controller, job);

	if (!status)
		session->send(session, json_pack("{si}", "moved", ws_paths_settle(controller)));
	return status;
}

static json_t *describe_flow(const struct ws_controller *controller, const struct ws_flow *flow,
			     double bps)
{
	const struct ws_clos *lanes = &controller->paths.spread.lanes;
	const struct ws_node *nodes = controller->fabric->nodes;
	int end = flow->lane == WS_NO_LANE || !controller->routing->pins ?
			  -1 :
			  ws_lane_end(lanes, flow->gates[WS_UP] / 2, flow->lane);

	return json_pack("{ss ss ss? sI}", "from", nodes[flow->hosts[WS_UP]].name, "to",
			 nodes[flow->hosts[WS_DOWN]].name, "via",
			 end < 0 ? NULL : nodes[ws_node_across(controller->fabric, end)].name,
			 "rate_bps", (json_int_t)bps);
}

static json_t *describe_job(const struct ws_routed *job)
{
	return json_pack("{ss ss si si sO? so?}", "name", ws_text_in(job->record, "name"),
			 "pattern", ws_text_in(job->record, "pattern"), "ranks", job->team.ranks,
			 "hosts", job->host_count, "ends_at",
			 json_object_get(job->record, "ends_at"), "trouble",
			 *job->trouble ? ws_json_text(job->trouble) : NULL);
}

json_t *ws_routed_describe(const struct ws_controller *controller)
{
	json_t *jobs = json_array();
	const struct ws_routed *job;

	TAILQ_FOREACH(job, &controller->paths.jobs, link)
		json_array_append_new(jobs, describe_job(job));
	return jobs;
}

int ws_routed_report(struct ws_session *session, const json_t *request)
{
	const struct ws_controller *controller = session->controller;
	struct ws_routed *job;

	if (find_job(controller, request, &job))
		return -ENOENT;

	json_t *report = describe_job(job);
	json_t *flows = json_array();

	for (int i = 0; i < job->transfers.count; i++) {
		const struct ws_transfer *one = &job->transfers.all[i];
		const struct ws_flow *flow = ws_spread_flow(&controller->paths.spread,
							    one->hosts[0], one->hosts[1]);

		if (flow)
			json_array_append_new(flows, describe_flow(controller, flow, one->amount));
	}
	json_object_set_new(report, "flows", flows);
	session->send(session, report);
	return 0;
}

int ws_routed_take_flows(struct ws_session *session, const json_t *request)
{
	struct ws_controller *controller = session->controller;
	struct ws_transfers *bytes = &controller->paths.bytes;
	const json_t *flow;
	size_t i;

	if (!session->box)
		return ws_fail(EACCES, "only an agent that has enlisted has flows");
	json_array_foreach(json_object_get(request, "flows"), i, flow) {
		struct ws_transfer one = {
			.hosts = { ws_host_named(controller, ws_text_in(flow, "from")),
				   ws_host_named(controller, ws_text_in(flow, "to")) },
			.amount = (double)ws_number_in(flow, "bytes")
		};

		if (MIN(one.hosts[0], one.hosts[1]) >= 0 && one.amount > 0 &&
		    bytes->count < MOST_SIGHTINGS)
			WS_APPEND(bytes->all, bytes->count, one);
	}
	return 0;
}

/* `members` is by node, and may have other jobs' numbers in it. */
static void observe(struct ws_controller *controller, struct ws_routed *job, int64_t *members)
{
	const struct ws_transfers *bytes = &controller->paths.bytes;
	struct ws_transfers own = {};

	for (int i = 0; i < job->host_count; i++)
		members[job->hosts[i]] = job->team.number;
	for (const int *host = job->hosts; host < job->hosts + job->host_count; host++) {
		for (int i = ws_transfers_seek(bytes, *host, 0);
		     i < bytes->count && bytes->all[i].hosts[0] == *host; i++) {
			if (members[bytes->all[i].hosts[1]] == job->team.number)
				WS_APPEND(own.all, own.count, bytes->all[i]);
		}
	}
	if (own.count) {
		ws_team_observe(&job->team, controller->fabric, &own);
		work_out_transfers(controller, job);
	}
	ws_transfers_free(&own);
}

void ws_routed_review(struct ws_controller *controller)
{
	struct ws_paths *paths = &controller->paths;

	if (!controller->fabric || ws_now_ns() < paths->review_ns)
		return;

	int64_t *members = ws_zeros(controller->fabric->node_count, sizeof(*members));

	paths->review_ns = ws_deadline(REVIEW_NS);
	ws_transfers_merge(&paths->bytes);
	for (struct ws_routed *next = TAILQ_FIRST(&paths->jobs); next;) {
		struct ws_routed *job = next;

		next = TAILQ_NEXT(job, link);
		if (!ws_term_is_over(job->record))
			observe(controller, job, members);
		else if (take_off(controller, job))
			dismiss(controller, job); /* the file says when it ended */
	}
	ws_transfers_free(&paths->bytes);
	free(members);
}
