/* Times and checks an all-reduce at several sizes. `wiresum bench` and its MPI peer share it. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "maps/wire.h"

#define WS_MOST_SIZES 64
#define WS_MOST_ROUNDS 1000

struct ws_sweep {
	uint64_t sizes[WS_MOST_SIZES]; /* in bytes */
	int size_count;
	enum ws_type type;
	long iterations; /* calls in a round; 0 fits them to the time that a call takes */
	long rounds;
	bool json;
};

struct ws_sweep_subject {
	int rank;
	int ranks;
	void *context;
	/* On failure, sets the message. */
	int (*allreduce)(void *context, const void *input, void *output, size_t count,
			 enum ws_type type, enum ws_op op);
	/* How often a sum may have been rounded so far. NULL is once for each rank. */
	int (*roundings)(void *context);
};

/* sweep_options.c. `more` may be NULL. */
int ws_sweep_parse(int argc, char **argv, const struct argp_child *more, void *its_input,
		   struct ws_sweep *sweep);

/* sweep.c. Rank 0 prints. */
int ws_sweep_run(const struct ws_sweep *sweep, const struct ws_sweep_subject *subject);

/* sweep_values.c: random inputs whose exact sum any rank can work out */
void ws_sweep_fill(enum ws_type type, int rank, void *values, size_t count);
size_t ws_sweep_count_wrong(enum ws_type type, int ranks, int roundings, const void *sums,
			    size_t count);
