/*
 * The controller: knows the agents, plans for jobs, and leases them slots. Its state is soft: after
 * a restart, agents say which stages they run and jobs ask again. server.h has the sockets.
 */
#pragma once

#include <sys/queue.h>

#include "user/plan/scene.h"
#include "user/proto/control.h"
#include "user/proto/orders.h"

struct ws_lease {
	LIST_ENTRY(ws_lease) link;
	struct ws_order order;
	int64_t expires_ns; /* unless its job has come back by then */
};

/* An agent's. */
struct ws_box {
	TAILQ_ENTRY(ws_box) link;
	struct ws_session *session;
	struct ws_agent agent;
	char name[WS_NAME_BYTES];
	struct ws_pool_size pool;
	LIST_HEAD(, ws_lease) leases;
	json_t *report; /* its latest counters */
};

/* A plan that a job has been given. */
struct ws_offer {
	int64_t number; /* 0 for none, or once it has lost an agent */
	uint64_t rate_bps;
	enum ws_site_kind kind;
	json_t *trees; /* for `show` */
};

struct ws_job {
	TAILQ_ENTRY(ws_job) link;
	struct ws_session *session;
	uint64_t id; /* chosen by the job, and known only to its ranks */
	char name[WS_MAX_NAME_BYTES + 1];
	int64_t number; /* for people: names may repeat */
	int ranks;
	bool lacks_slots;
	struct ws_offer in_use;
	struct ws_offer on_trial;
	int64_t waited_ns[WS_MAX_RANKS];  /* as each rank last said */
	int64_t awaited_ns[WS_MAX_RANKS]; /* by the others */
};

struct ws_controller {
	char token[WS_TOKEN_BYTES];
	const struct ws_fabric *fabric; /* or NULL */
	TAILQ_HEAD(, ws_box) boxes;
	TAILQ_HEAD(, ws_job) jobs;
	LIST_HEAD(, ws_session) viewers; /* of a report that is being gathered */
	int64_t jobs_seen;
	bool needs_trails; /* the agents have changed */
	bool is_stopping;  /* the stages are to outlive it */
	int64_t census;	   /* the number of the latest request for counters */
};

/* One connection: an agent's, a job's, or anyone's who asks for a report. */
struct ws_session {
	struct ws_controller *controller;
	void (*send)(struct ws_session *session, json_t *message); /* takes the message */
	struct ws_ip local_ip;
	struct ws_ip remote_ip;
	struct ws_box *box;
	struct ws_job *job;
	LIST_ENTRY(ws_session) viewer_link;
	int64_t census; /* that it waits for, or 0 */
	int64_t census_ends_ns;
};

/* sessions.c. `request` is NULL for a line that is not JSON. */
void ws_controller_init(struct ws_controller *controller);
void ws_session_handle(struct ws_session *session, const json_t *request);
void ws_session_end(struct ws_session *session);
/* Call it a few times a second. */
void ws_controller_tick(struct ws_controller *controller);

/* boxes.c */
int ws_box_enlist(struct ws_session *session, const json_t *request);
void ws_box_leave(struct ws_box *box);
struct ws_box *ws_box_with_id(const struct ws_controller *controller, int id);

/* leases.c */
/* Reserves slots for every agent's stage, and lowers the trees' slots to what they got. */
int ws_leases_reserve(struct ws_job *job, int64_t number, const struct ws_demand *demand,
		      struct ws_plan *plan, int *full_agent);
void ws_leases_install(const struct ws_job *job, int64_t number);
/* Ends a job's leases, but for those of one plan. Returns whether there were any. */
bool ws_leases_release(struct ws_controller *controller, uint64_t job, int64_t kept);
void ws_leases_expire(struct ws_controller *controller);

/* jobs.c */
int ws_job_plan(struct ws_session *session, const json_t *request);
int ws_job_keep(struct ws_session *session, const json_t *request);
void ws_job_leave(struct ws_job *job);
struct ws_job *ws_job_with_id(const struct ws_controller *controller, uint64_t id);
/* Tells jobs that it is worth asking again: all, or those that wanted more slots. */
void ws_jobs_nudge(const struct ws_controller *controller, bool all);

/* links.c */
/* Gives the agents new trails to probe, if they need them. */
void ws_links_order_probes(struct ws_controller *controller);
/* Each direction of each link that is known, from the agents' latest reports and the topology. */
json_t *ws_links_describe(const struct ws_controller *controller);
/* What people call the box or the node that has an address. */
json_t *ws_name_at(const struct ws_controller *controller, const struct ws_ip *ip);

/* stragglers.c */
int ws_job_take_waits(struct ws_session *session, const json_t *request);
/* Returns -1 while no rank has been waited for. */
int ws_job_straggler(const struct ws_job *job);

/* report.c. A report holds no secret. */
int ws_report_request(struct ws_session *session, const json_t *request);
int ws_report_take_counters(struct ws_session *session, const json_t *request);
void ws_report_answer_viewers(struct ws_controller *controller);
json_t *ws_report_jobs(const struct ws_controller *controller);
json_t *ws_report_trees(const struct ws_controller *controller, const struct ws_plan *plan,
			const struct ws_demand *demand);
/* A line for the log, in which the name is quoted. */
__attribute__((format(printf, 3, 4))) void ws_log(const char *what, const char *name,
						  const char *format, ...);
