/* The userspace aggregator: one tree of bpf/'s slot machine in plain memory. It does no I/O. */
#pragma once

#include <stdint.h>

#include "maps/counters.h"
#include "maps/wire.h"

struct ws_aggregator;

/* Sealed. For WS_REDUCED and WS_MISMATCHED the payload lasts until all children have had it. */
struct ws_answer {
	struct ws_header header;
	const __u64 *payload; /* otherwise, until the next offer */
	uint32_t words;
};

/* Returns NULL when memory is short. */
struct ws_aggregator *ws_aggregator_new(uint32_t children, uint32_t slots);
void ws_aggregator_free(struct ws_aggregator *aggregator);

/* Takes an intact packet of this tree. The outcome says whether `answer` is for anyone. */
enum ws_outcome ws_aggregator_offer(struct ws_aggregator *aggregator,
				    const struct ws_packet *packet, uint32_t words,
				    struct ws_answer *answer);
