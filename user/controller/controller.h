/*
 * The controller: knows the agents, plans for jobs, and leases them slots. Its state is soft: after
 * a restart, agents say which stages they run and jobs ask again. What nobody would repeat is
 * stored. server.h has the sockets.
 */
#pragma once

#include <sys/queue.h>

#include "user/controller/grants.h"
#include "user/controller/placed.h"
#include "user/controller/routed.h"
#include "user/plan/planners.h"
#include "user/plan/schedulers.h"
#include "user/proto/control.h"
#include "user/proto/orders.h"
#include "user/telemetry/traffic.h"

#define WS_ORPHAN_NS 10000000000 /* a running job finds a new controller well within this */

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
	int64_t life; /* the same on all of the agent's connections */
	char name[WS_NAME_BYTES];
	struct ws_pool_size pool;
	int place; /* in the scheduler's latest list */
	LIST_HEAD(, ws_lease) leases;
	json_t *report;	 /* its latest counters */
	json_t *routes;	 /* as it was last told: by route, the next hop; or NULL if it has none */
	json_t *watched; /* likewise */
	json_t *switches;
	json_t *dead_addresses;
	json_t *orphan_routes; /* that it came with */
	int64_t orphans_end_ns;
};

#define WS_REASON_BYTES 256

/* What a plan takes of the agents, whose ids stand for the boxes here. */
struct ws_wish {
	struct ws_stake *stakes;
	int count;
};

/* A plan that a job has been given. */
struct ws_offer {
	int64_t number; /* 0 for none, or once it has lost an agent */
	uint64_t rate_bps;
	enum ws_site_kind kind;
	json_t *trees; /* for `show` */
	char reason[WS_REASON_BYTES];
	uint32_t slots; /* the window that its leases allow; 0 if it has none */
	int64_t made_ns;
	bool is_reserved;
};

/* A job, as one of those that share the slots and the links. */
struct ws_tenancy {
	struct ws_claimant claimant;
	struct ws_wish wish;
	bool is_pinned; /* it cannot do without XDP or has a reserved tree, and keeps what it has */
	double best_bps; /* with all the slots that it wants */
	double peak_bps; /* that it has been seen to send */
	int64_t path_ns; /* to its aggregators and back */
	bool path_is_known;
	int64_t retry_ns; /* when it may try slots again that proved too few; 0 if none did */
	int64_t retry_pause_ns;

	int64_t report_ns;
	bool says_sending;
	int64_t progress_ns; /* when it last got anywhere */
	int64_t send_ns;     /* that its phases take */
	int64_t handovers;

	bool must_yield;
	bool is_blocked; /* enough slots are free for it, but not in one piece */
	int64_t nudge_ns;
	int64_t eviction_ns;

	int64_t hold_end_ns; /* it waits for another job's phase until then at most; 0 if not */
	int64_t holdable_ns; /* in this phase */
};

struct ws_job {
	TAILQ_ENTRY(ws_job) link;
	struct ws_session *session;
	uint64_t id; /* chosen by the job, and known only to its ranks */
	char name[WS_MAX_NAME_BYTES + 1];
	int64_t number;	       /* for people: names may repeat */
	struct ws_grant grant; /* with which it came */
	int64_t busy_ns;       /* when its requests would end, at the highest rate allowed */
	int ranks;
	struct ws_tenancy tenancy;
	struct ws_offer in_use;
	struct ws_offer on_trial;
	int64_t offers;
	struct ws_sender sender;	    /* only on the operator's fabric */
	struct ws_reservation *reservation; /* or NULL */
	struct ws_pace pace;
	int64_t review_ns;
	int64_t waited_ns[WS_MAX_RANKS];  /* as each rank last said */
	int64_t awaited_ns[WS_MAX_RANKS]; /* by the others */
};

struct ws_controller {
	char token[WS_TOKEN_BYTES];
	const struct ws_planner *planner;
	const struct ws_scheduler *scheduler;
	const struct ws_routing *routing;
	const struct ws_learner *learner;
	const struct ws_embedder *embedder;
	const char *state_folder;
	bool is_ample; /* every job can have the slots that it needs */
	int64_t aged_ns;
	int64_t rested_ns;
	const struct ws_fabric *fabric; /* or NULL, and then the next six are not used */
	json_t *hosts;			/* their nodes, by name and by address */
	struct ws_paths paths;
	struct ws_placement placement;
	struct ws_ip *end_addresses;
	int64_t *heard_ns; /* by end: when its agent last reported */
	struct ws_traffic traffic;
	TAILQ_HEAD(, ws_box) boxes;
	TAILQ_HEAD(, ws_job) jobs;
	LIST_HEAD(, ws_session) viewers; /* of a report that is being gathered */
	int job_count;
	int64_t jobs_seen;
	int64_t busy_ns[WS_OPERATOR]; /* as a job's, by role, for the sessions that have none */
	int64_t ticks;
	bool needs_trails; /* the agents have changed */
	bool is_stopping;  /* the stages are to outlive it */
	int64_t census;	   /* the number of the latest request for counters */
};

/* One connection: an agent's, a job's, or anyone's who asks for a report. */
struct ws_session {
	struct ws_controller *controller;
	void (*send)(struct ws_session *session, json_t *message); /* takes the message */
	struct ws_grant grant;					   /* of its latest token */
	struct ws_ip local_ip;
	struct ws_ip remote_ip;
	struct ws_box *box;
	struct ws_job *job;
	struct ws_reservation *awaited;
	LIST_ENTRY(ws_session) viewer_link;
	int64_t census; /* that it waits for, or 0 */
	int64_t census_ends_ns;
};

/* sessions.c. `request` is NULL for a line that is not JSON. */
/* End it whether or not this succeeds. */
int ws_controller_init(struct ws_controller *controller);
void ws_controller_end(struct ws_controller *controller);
void ws_session_handle(struct ws_session *session, const json_t *request);
void ws_session_end(struct ws_session *session);
#define WS_TICK_US 50000
void ws_controller_tick(struct ws_controller *controller);

/* requests.c */
json_t *ws_index_hosts(const struct ws_fabric *fabric);
/* By its name, with or without a domain, or by its address. */
int ws_host_named(const struct ws_controller *controller, const char *name);
int ws_need_topology(const struct ws_controller *controller, const char *what);
int ws_check_job_name(const char *name);
/* When a request's term ends, by the calendar, for a record's "ends_at"; or NULL for never. */
json_t *ws_end_of_term(const json_t *request);
bool ws_term_is_over(const json_t *record);

/* boxes.c */
int ws_box_enlist(struct ws_session *session, const json_t *request);
void ws_box_leave(struct ws_box *box);
struct ws_box *ws_box_with_id(const struct ws_controller *controller, int id);
/* Whether its port of that address is down, or has no carrier. */
bool ws_box_has_lost(const struct ws_box *box, const struct ws_ip *address);
/* The caller frees the list. */
int ws_boxes_list_agents(const struct ws_controller *controller, struct ws_agent **agents);

/* leases.c */
struct ws_wish ws_leases_wish(const struct ws_demand *demand, const struct ws_plan *plan,
			      uint32_t need);
/*
 * Reserves a window's slots for every agent's stage, or if they are ample perhaps more, and sets
 * the trees' slots to what they got. Returns the window.
 */
int ws_leases_reserve(struct ws_job *job, int64_t number, const struct ws_demand *demand,
		      struct ws_plan *plan, uint32_t window, int *full_agent);
struct ws_pool_size ws_leases_total(const struct ws_box *box);
void ws_leases_install(const struct ws_job *job, int64_t number);
/* Ends a job's leases, but for those of one plan. */
void ws_leases_release(struct ws_controller *controller, uint64_t job, int64_t kept);
void ws_leases_expire(struct ws_controller *controller);

/* offers.c */
int ws_job_plan(struct ws_session *session, const json_t *request);

/* jobs.c */
/* Gives the session its job, a new one if the request's is not known, or says what forbids that. */
int ws_job_admit(struct ws_session *session, const json_t *request, int ranks);
/* The largest window that its token allows. */
uint32_t ws_job_most_slots(const struct ws_job *job);
int ws_job_keep(struct ws_session *session, const json_t *request);
void ws_job_leave(struct ws_job *job);
struct ws_job *ws_job_with_id(const struct ws_controller *controller, uint64_t id);
/* Tells it that it is worth asking again. */
void ws_job_nudge(const struct ws_job *job);
void ws_jobs_nudge(const struct ws_controller *controller);
/* Ends its leases at once. Its ranks pass on whatever results they lack, as after a failure. */
void ws_job_evict(struct ws_job *job);

/* tenancy.c: what is learnt of a job */
int ws_tenancy_take_phase(struct ws_session *session, const json_t *request);
void ws_tenancy_note_progress(struct ws_job *job, double rate_bps, double duty, int64_t path_ns);
double ws_tenancy_full_speed_bps(const struct ws_tenancy *tenancy);
void ws_tenancy_note_plan(struct ws_job *job);
void ws_tenancy_plan_retry(struct ws_tenancy *tenancy, int64_t now_ns);
/* Brings its claimant up to date, but for the stakes. */
void ws_tenancy_refresh(struct ws_job *job, int64_t now_ns);

/* sharing.c */
/* Sets each job's due, in its claimant. */
void ws_sharing_schedule(struct ws_controller *controller);
/* That too, and then takes slots from some jobs, has others ask for them, and sets the turns. */
void ws_sharing_step(struct ws_controller *controller);
/* A step now rather than at the next tick, unless steps would then take up the controller. */
void ws_sharing_prompt(struct ws_controller *controller);

/* turns.c: has jobs that would fill the same link send one after the other */
void ws_turns_step(struct ws_controller *controller);

/* steering.c */
/* How often agents are to report their traffic, or 0 for never. */
int64_t ws_steering_period_ns(const struct ws_controller *controller);
/* For when the agents have changed. */
void ws_steering_survey(struct ws_controller *controller);
int ws_steering_take_loads(struct ws_session *session, const json_t *request);
int ws_steering_take_progress(struct ws_session *session, const json_t *request);
/* Tells the jobs whose links have changed that it is worth asking again. */
void ws_steering_review(struct ws_controller *controller);

/* routes.c */
/* Gives each agent the routes and links that plans, routed jobs and reservations need, if they have
 * changed. */
void ws_routes_order(const struct ws_controller *controller);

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
/* Asks every agent for its counters, which will bear the number that this returns. */
int64_t ws_report_take_census(struct ws_controller *controller);
int ws_report_request(struct ws_session *session, const json_t *request);
int ws_report_take_counters(struct ws_session *session, const json_t *request);
void ws_report_answer_viewers(struct ws_controller *controller);
json_t *ws_report_jobs(const struct ws_controller *controller);
json_t *ws_report_trees(const struct ws_controller *controller, const struct ws_plan *plan,
			const struct ws_demand *demand);

/* log.c. A line in which the name is quoted. */
__attribute__((format(printf, 3, 4))) void ws_log(const char *what, const char *name,
						  const char *format, ...);
