/* Sets of ranks, as bitmaps. */
#pragma once

#include <stdint.h>
#include <stdio.h>

static inline uint64_t ws_all_ranks(int ranks)
{
	return ~0ULL >> (64 - ranks);
}

struct ws_ranks_text {
	char text[sizeof("ranks") + 64 * sizeof(" 63")];
};

/* "rank 3", or "ranks 1, 3". */
static inline struct ws_ranks_text ws_ranks_text(uint64_t set)
{
	struct ws_ranks_text list;
	int length = sprintf(list.text, set & (set - 1) ? "ranks" : "rank");

	for (; set; set &= set - 1)
		length += sprintf(list.text + length, set & (set - 1) ? " %d," : " %d",
				  __builtin_ctzll(set));
	return list;
}
