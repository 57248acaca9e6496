/*
 * The captain, in rank 0, chooses the job's plans. It gets them from the controller, or splits the
 * work evenly among the hosts; has every rank try one; and then orders the switch.
 * The caller holds the communicator's lock.
 * Only the step and the handlers of events may be called on other ranks, and do nothing there.
 */
#pragma once

#include "user/client/comm.h"

/* It may block, to look the controller's name up. */
struct ws_captain *ws_captain_new(const struct ws_settings *settings);
void ws_captain_free(struct ws_captain *captain);
/* Whether its next step would tell the controller that a phase has begun or ended. */
bool ws_captain_has_news(const struct wiresum_comm *comm);
struct pollfd ws_captain_pollfd(const struct ws_captain *captain);

/* Returns when it next has something to do. */
int64_t ws_captain_step(struct wiresum_comm *comm);
void ws_captain_on_greeted(struct wiresum_comm *comm, const json_t *event);
void ws_captain_on_waited(struct wiresum_comm *comm, const json_t *event);
void ws_captain_on_trouble(struct wiresum_comm *comm, const json_t *event);
/* Of a path that is not XDP: what it is, and why the job is on it, or "" if it is the best. */
const char *ws_captain_path_text(enum wiresum_path path);
const char *ws_captain_why(const struct wiresum_comm *comm);
/* Why a join has no plan yet. Sets the message, and returns the status. */
int ws_captain_explain_delay(const struct wiresum_comm *comm);
