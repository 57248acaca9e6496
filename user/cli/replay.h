/* `wiresum bench --replay`: sleeps and reduces as a model's training does. */
#pragma once

#include <argp.h>
#include <wiresum.h>

#include "user/base/table.h"
#include "user/cli/profile.h"
#include "user/cli/sweep.h"

/* It starts as zeros. */
struct ws_replay {
	struct ws_profile profile; /* with no layers for none */
	uint64_t bytes;		   /* of a step; 0 for the profile's own, as for the next */
	int64_t compute_ns;
	long steps;
	bool no_overlap;
	struct ws_table jitter;
	const char *needless; /* an option that was given, if there is no profile for it */
};

/* For a parser's children. Its input is a replay. */
extern const struct argp_child ws_replay_options[];

/* Rank 0 prints. Of the sweep it takes the type and the format. */
int ws_replay_run(const struct ws_replay *replay, const struct ws_sweep *sweep, wiresum_comm *comm);
void ws_replay_free(struct ws_replay *replay);
