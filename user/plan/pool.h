/* Decides which part of an aggregator's pool a new tree gets. Pure: no I/O. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "maps/state.h"

#define WS_MOST_SLOTS 256
#define WS_FEWEST_SLOTS 16

struct ws_pool_size {
	uint32_t slots;
	uint32_t rows;
};

/*
 * Fills in index, slots, first_slot and first_row of a tree that has its `children`, clear of the
 * trees that are there. A tree takes at most a quarter of what is free, so that later jobs get
 * smaller windows before any is refused.
 */
int ws_plan_lease(struct ws_pool_size pool, const struct ws_tree *const *others, size_t count,
		  struct ws_tree *tree);
