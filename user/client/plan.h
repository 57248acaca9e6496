/* A plan, as one rank sees it: the trees over which it stripes its chunks. */
#pragma once

#include <netinet/in.h>
#include <wiresum.h>

#include "maps/wire.h"

/* No rank sends chunk g + WS_WINDOW of its stream before it holds the result of g. */
#define WS_WINDOW 256

struct ws_plan {
	enum wiresum_path path;
	uint64_t key;
	uint8_t number;
	uint32_t slots; /* of each tree */
	uint32_t trees;
	struct sockaddr_in
		aggregators[WS_MAX_CHILDREN]; /* by tree; on the host path, by rank too */
};

/*
 * Which tree takes a call's chunk. The first always goes through tree 0, where unequal calls meet.
 * Runs of chunks share a tree, so that they can leave in one datagram.
 */
static inline uint32_t ws_plan_stripe(const struct ws_plan *plan, uint64_t index, uint64_t chunks)
{
	uint64_t longest = WS_MAX_CHILDREN / plan->trees;
	uint64_t even = chunks / plan->trees ?: 1;

	return index / (even < longest ? even : longest) % plan->trees;
}
