/*
 * The crew is a job's ranks, joined by TCP in a star. The hub, in rank 0's process, relays each
 * event to those that its "to" lists, or else to every rank, its sender included, so all see the
 * same events in the same order. It adds the sender's rank, and turns a lost connection into a
 * "died" event. No controller takes part, so the ranks can tell each other's fate without one.
 */
#pragma once

#include "user/client/settings.h"
#include "user/proto/channel.h"

struct ws_crew {
	int rank;
	int ranks;
	uint64_t job; /* random, new at every start */
	struct ws_channel to_hub;
	struct ws_channel *hub; /* by rank, in rank 0 alone; its own is a socket pair */
};

/*
 * rendezvous.c. Gives every rank's introduction, which the caller then owns. Close the crew whether
 * or not this succeeds.
 */
int ws_crew_form(struct ws_crew *crew, const struct ws_settings *settings, uint16_t udp_port,
		 json_t **introductions);
/*
 * Through the caller's all-gather, gives every rank the first failure that any has. A rank that
 * cannot form the crew calls this instead.
 */
int ws_crew_agree(const struct wiresum_options *options, int status);
void ws_crew_close(struct ws_crew *crew);

/* Takes `fields`, which may be NULL. */
void ws_crew_tell(struct ws_crew *crew, const char *event, json_t *fields);
void ws_crew_tell_one(struct ws_crew *crew, int64_t rank, const char *event, json_t *fields);
int ws_crew_pollfds(const struct ws_crew *crew, struct pollfd *fds);
/* The hub's work; nothing on other ranks. */
void ws_crew_relay(struct ws_crew *crew);
/* The next event, which the caller owns, or NULL. Losing the hub is rank 0's death. */
json_t *ws_crew_next(struct ws_crew *crew);
