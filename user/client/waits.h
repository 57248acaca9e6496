/* Rank 0 gathers how long each rank has waited, which shows stragglers and hosts' speeds. */
#pragma once

#include "user/client/comm.h"
#include "user/client/petition.h"

struct ws_waits {
	json_t *by_rank; /* as each last said */
	int64_t start_ns;
	int64_t poll_ns; /* of the next */

	/* At the last poll. */
	int64_t elapsed_ns;
	uint64_t bytes;
};

void ws_waits_open(struct ws_waits *waits, int ranks);
void ws_waits_close(struct ws_waits *waits);
/* Gives the controller the last poll's answers, and starts the next. Returns when that ends. */
int64_t ws_waits_poll(struct ws_waits *waits, struct wiresum_comm *comm,
		      struct ws_petition *petition);
/* Takes an answer. Once every rank is done, it tells the controller the whole. */
void ws_waits_take(struct ws_waits *waits, const struct wiresum_comm *comm,
		   struct ws_petition *petition, const json_t *event);
