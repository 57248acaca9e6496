/* A job's dealings with the controller. Its leases last while the connection does. */
#pragma once

#include "user/base/error.h"
#include "user/client/settings.h"
#include "user/plan/plan.h"
#include "user/proto/control.h"

struct ws_petition {
	int unusable; /* the settings name no controller that could be asked */
	char why[WS_MESSAGE_BYTES];
	struct ws_endpoint controller;
	char token[WS_TOKEN_BYTES];
	char name[WS_MAX_NAME_BYTES + 1];

	struct ws_channel channel;
	int64_t awaited; /* the number of the plan that has been asked for, or 0 */
	int64_t give_up_ns;
	int64_t ask_ns; /* when it is next worth asking */
	int64_t pause_ns;
	int64_t distrust_ns; /* grows while one plan fails soon after another */
	int64_t acquit_ns;   /* when it is no longer soon */
	int64_t aloof_ns;    /* until then it does not ask, even if the controller has news */
	int64_t held_ns;     /* until when the job is to leave its links to another */
	json_t *avoided;     /* agents that the ranks could not reach */
	int64_t forgive_ns;
};

void ws_petition_open(struct ws_petition *petition, const struct ws_settings *settings);
void ws_petition_close(struct ws_petition *petition);

/* `current` is the number of the plan that is worth keeping, or 0. */
void ws_petition_ask(struct ws_petition *petition, uint64_t job, const struct ws_demand *demand,
		     int64_t number, int64_t current);
/* Fails if the awaited reply will not come. Otherwise *reply is that, or NULL for not yet. */
int ws_petition_poll(struct ws_petition *petition, json_t **reply);
/* Returns the slots of every plan but this one. */
void ws_petition_keep_only(struct ws_petition *petition, int64_t number);
/* Takes the fields. News is dropped rather than pile up for a controller that has stopped. */
void ws_petition_tell(struct ws_petition *petition, const char *verb, json_t *fields);
void ws_petition_avoid(struct ws_petition *petition, int agent);
/* Each failure puts the next request off for longer. */
void ws_petition_back_off(struct ws_petition *petition);
/* The plan in use has failed. `can_wait` says that the job has another way meanwhile. */
void ws_petition_note_trouble(struct ws_petition *petition, bool can_wait);
