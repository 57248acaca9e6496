/* Sets of ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "user/plan/plan.h"

struct ws_ranks {
	int count;
	uint64_t bits[WS_MAX_RANKS / 64];
};

static inline bool ws_ranks_has(const struct ws_ranks *set, int64_t rank)
{
	return set->bits[rank / 64] >> rank % 64 & 1;
}

static inline void ws_ranks_add(struct ws_ranks *set, int64_t rank)
{
	set->count += !ws_ranks_has(set, rank);
	set->bits[rank / 64] |= 1ULL << rank % 64;
}

#define WS_MOST_NAMED 16

struct ws_ranks_text {
	char text[sizeof("ranks and 512 more") + WS_MOST_NAMED * sizeof(" 511")];
};

/* Names those that are not in the set: "rank 3", or "ranks 1, 3". */
static inline struct ws_ranks_text ws_ranks_missing(const struct ws_ranks *set, int ranks)
{
	struct ws_ranks_text list;
	int missing = ranks - set->count;
	int length = sprintf(list.text, missing > 1 ? "ranks" : "rank");

	for (int rank = 0, named = 0; rank < ranks && named < WS_MOST_NAMED; rank++) {
		if (!ws_ranks_has(set, rank))
			length += sprintf(list.text + length, named++ ? ", %d" : " %d", rank);
	}
	if (missing > WS_MOST_NAMED)
		sprintf(list.text + length, " and %d more",
			(missing - WS_MOST_NAMED) % WS_MAX_RANKS);
	return list;
}
