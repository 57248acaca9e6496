/* Decides which part of an aggregator's pool a new stage gets. Pure: no I/O. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "maps/state.h"

#define WS_FEWEST_SLOTS 16

struct ws_pool_size {
	uint32_t slots;
	uint32_t rows;
};

/*
 * Places a stage that has its `children` and the `slots` that it wants, clear of the stages that
 * are there. Those may be lowered, to no fewer than `least`: beyond that a stage takes at most a
 * quarter of what is free, so that later jobs seldom have to wait for it to shrink.
 */
int ws_plan_lease(struct ws_pool_size pool, const struct ws_stage *const *others, size_t count,
		  uint32_t least, struct ws_stage *stage);
