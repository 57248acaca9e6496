#include "user/plan/pool.h"

#include <stdbool.h>
#include <sys/param.h>

#include "user/base/error.h"

enum resource { INDEXES, SLOTS, ROWS };

struct extent {
	uint32_t first;
	uint32_t count;
};

static struct extent extent_of(const struct ws_stage *stage, enum resource resource)
{
	if (resource == INDEXES)
		return (struct extent){ stage->index, 1 };
	if (resource == SLOTS)
		return (struct extent){ stage->first_slot, stage->slots };
	return (struct extent){ stage->first_row, ws_stage_rows(stage) };
}

static bool first_fit(const struct ws_stage *const *others, size_t count, enum resource resource,
		      uint32_t wanted, uint32_t size, uint32_t *first)
{
	*first = 0;
	for (bool moved = true; moved;) {
		moved = false;
		for (size_t i = 0; i < count; i++) {
			struct extent taken = extent_of(others[i], resource);

			if (taken.first < *first + wanted && *first < taken.first + taken.count) {
				*first = taken.first + taken.count;
				moved = true;
			}
		}
	}
	return *first + wanted <= size;
}

int ws_plan_lease(struct ws_pool_size pool, const struct ws_stage *const *others, size_t count,
		  uint32_t least, struct ws_stage *stage)
{
	struct ws_pool_size spare = pool;

	if (!first_fit(others, count, INDEXES, 1, WS_MAX_STAGES, &stage->index))
		return ws_fail(ENOSPC, "already runs %d stages", WS_MAX_STAGES);
	for (size_t i = 0; i < count; i++) {
		spare.slots -= others[i]->slots;
		spare.rows -= ws_stage_rows(others[i]);
	}
	for (uint32_t wanted = MAX(stage->slots, least); stage->slots != least || wanted >= least;
	     wanted /= 2) {
		stage->slots = MAX(wanted, least);

		bool modest = stage->slots <= spare.slots / 4 &&
			      ws_stage_rows(stage) <= spare.rows / 4;

		if ((modest || stage->slots == least) &&
		    first_fit(others, count, SLOTS, stage->slots, pool.slots, &stage->first_slot) &&
		    first_fit(others, count, ROWS, ws_stage_rows(stage), pool.rows,
			      &stage->first_row))
			return 0;
	}
	return ws_fail(ENOSPC, "is out of slots, with %zu stages", count);
}
