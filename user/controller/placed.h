/* The hosts and links that `wiresum place` has reserved, and what is known of the hosts' speeds. */
#pragma once

#include <sys/queue.h>

#include "user/base/error.h"
#include "user/plan/embedders.h"
#include "user/plan/learners.h"
#include "user/proto/message.h"

struct ws_box;
struct ws_controller;
struct ws_job;
struct ws_session;

struct ws_reservation {
	TAILQ_ENTRY(ws_reservation) link;
	json_t *record; /* as it is stored */
	struct ws_need need;
	struct ws_embedding tree; /* empty if it does not fit this topology */
	char trouble[WS_MESSAGE_BYTES];
	int jobs;	  /* communicators that run on it */
	int64_t spare_ns; /* it is kept until then for a job that has gone, and may come back */
	bool is_spent;	  /* that job has ended, so any request may have what it holds */

	/* While its links and routes are being set up. */
	struct ws_session *asker;
	int64_t give_up_ns;
	int64_t census;
};

/* Only a controller with a topology has them. */
struct ws_placement {
	TAILQ_HEAD(, ws_reservation) reservations;
	int count;
	struct ws_substrate substrate;
	int64_t *failed_ns; /* by link: when it last did not come up */
	struct ws_dice dice;
	json_t *speeds;	 /* as they are stored */
	int64_t save_ns; /* when they are next to be, or 0 if they have not changed */
};

/* A job's latest account of its work, and the one that was last learnt from. */
struct ws_pace {
	json_t *latest;
	json_t *learnt;
	int64_t learnt_ns;
};

/* placed.c: the requests */
int ws_placed_add(struct ws_session *session, const json_t *request);
int ws_placed_release(struct ws_session *session, const json_t *request);
int ws_placed_report(struct ws_session *session, const json_t *request);
/* Answers those who wait, and ends the reservations whose time is up. */
void ws_placed_review(struct ws_controller *controller);
json_t *ws_placed_describe(const struct ws_controller *controller);

/* choice.c */
/* What a launcher can call a host: its name, or else its address, or "". */
struct ws_launch_name {
	char text[WS_NAME_BYTES];
} ws_launch_name(const struct ws_node *host);
/* The caller frees the twigs. The need's rate may rise, up to the request's most. */
int ws_choose_place(struct ws_controller *controller, const json_t *request, struct ws_need *need,
		    struct ws_embedding *tree);

/* reservations.c */
int ws_reservations_open(struct ws_controller *controller);
void ws_reservations_close(struct ws_controller *controller);
int ws_reservations_save(const struct ws_controller *controller);
json_t *ws_tree_record(const struct ws_fabric *fabric, const struct ws_embedding *tree);
/* Takes the record. */
struct ws_reservation *ws_reservation_admit(struct ws_controller *controller, json_t *record);
/* The caller then saves the rest, and gives the agents their orders. */
void ws_reservation_dismiss(struct ws_controller *controller, struct ws_reservation *reservation);
/* Finds the reservation that a job's hosts belong to, if there is one. */
void ws_reservation_enter(struct ws_job *job);
void ws_reservation_leave(struct ws_job *job);

/* circuits.c: the links and routes of reserved trees */
/* Sets what the substrate knows of agents and dead links. */
void ws_circuits_survey(struct ws_controller *controller);
/* Adds to the objects of those nodes that have one. */
void ws_circuits_add_routes(const struct ws_controller *controller, json_t **by_node);
/* By a box's own address on each switchable link, whether that is to be up. */
json_t *ws_circuits_switches(const struct ws_controller *controller, const struct ws_box *box);
/* Fails with -EAGAIN, and a message, while a step is not done. */
int ws_circuits_confirm(struct ws_controller *controller, struct ws_reservation *reservation);

/* speeds.c */
int ws_speeds_open(struct ws_controller *controller);
void ws_speeds_save(struct ws_controller *controller);
int ws_speeds_check_kind(const struct ws_controller *controller, const char *kind);
struct ws_lore ws_speeds_lore(const struct ws_controller *controller, const char *kind);
struct ws_belief ws_speeds_belief(const struct ws_controller *controller, const char *kind,
				  int host);
/* Takes the latest account, or NULL when the job has ended. */
void ws_speeds_note(struct ws_job *job, json_t *pace);
json_t *ws_speeds_describe(const struct ws_controller *controller);
