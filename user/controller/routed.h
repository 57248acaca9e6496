/* Jobs that `wiresum route add` has named, whose flows the leaves hold to their lanes. */
#pragma once

#include "user/base/error.h"
#include "user/plan/routings.h"
#include "user/proto/message.h"

struct ws_controller;
struct ws_session;

struct ws_routed {
	TAILQ_ENTRY(ws_routed) link;
	json_t *record;	     /* as it was asked for, and is stored */
	struct ws_team team; /* with no ranks if it does not fit this topology */
	int *hosts;	     /* each once */
	int host_count;
	struct ws_transfers transfers;
	char trouble[WS_MESSAGE_BYTES];
};

/* Only a controller with a topology has them. */
struct ws_paths {
	TAILQ_HEAD(ws_routed_jobs, ws_routed) jobs;
	int job_count;
	int64_t jobs_seen;
	struct ws_spread spread;
	struct ws_ip *addresses;   /* by end, as last known */
	bool *can_route;	   /* by leaf */
	struct ws_transfers bytes; /* that agents have counted since the last review */
	int64_t review_ns;

	/* By leaf, what its agent is to have. */
	json_t **routes;
	json_t **watched;
	bool are_stale;
};

/* routed.c */
int ws_routed_load(struct ws_controller *controller);
void ws_routed_end(struct ws_controller *controller);
int ws_routed_add(struct ws_session *session, const json_t *request);
int ws_routed_delete(struct ws_session *session, const json_t *request);
int ws_routed_report(struct ws_session *session, const json_t *request);
int ws_routed_take_flows(struct ws_session *session, const json_t *request);
/* Ends the jobs whose time is up, and follows what the others have been seen to send. */
void ws_routed_review(struct ws_controller *controller);
json_t *ws_routed_describe(const struct ws_controller *controller);

/* paths.c */
void ws_paths_open(struct ws_controller *controller);
void ws_paths_close(struct ws_controller *controller);
/* For when the agents, their addresses or their carriers have changed. */
void ws_paths_survey(struct ws_controller *controller);
int ws_paths_take_carriers(struct ws_session *session, const json_t *request);
/* Brings the lanes up to date, and orders what has changed. Returns how many flows moved. */
int ws_paths_settle(struct ws_controller *controller);

/* itineraries.c */
/* Works out each leaf's routes, and the hosts that it is to watch. */
void ws_itineraries_write(struct ws_controller *controller);
