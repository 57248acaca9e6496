#include "user/plan/pool.h"

#include <stdbool.h>

#include "user/base/error.h"

enum resource { INDEXES, SLOTS, ROWS };

struct extent {
	uint32_t first;
	uint32_t count;
};

static struct extent extent_of(const struct ws_tree *tree, enum resource resource)
{
	if (resource == INDEXES)
		return (struct extent){ tree->index, 1 };
	if (resource == SLOTS)
		return (struct extent){ tree->first_slot, tree->slots };
	return (struct extent){ tree->first_row, ws_tree_rows(tree) };
}

static bool first_fit(const struct ws_tree *const *others, size_t count, enum resource resource,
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

int ws_plan_lease(struct ws_pool_size pool, const struct ws_tree *const *others, size_t count,
		  struct ws_tree *tree)
{
	struct ws_pool_size spare = pool;

	if (!first_fit(others, count, INDEXES, 1, WS_MAX_TREES, &tree->index))
		return ws_fail(ENOSPC, "the aggregator already has %d jobs", WS_MAX_TREES);
	for (size_t i = 0; i < count; i++) {
		spare.slots -= others[i]->slots;
		spare.rows -= ws_tree_rows(others[i]);
	}
	for (tree->slots = WS_MOST_SLOTS; tree->slots >= WS_FEWEST_SLOTS; tree->slots /= 2) {
		bool modest = tree->slots <= spare.slots / 4 &&
			      ws_tree_rows(tree) <= spare.rows / 4;

		if ((modest || tree->slots == WS_FEWEST_SLOTS) &&
		    first_fit(others, count, SLOTS, tree->slots, pool.slots, &tree->first_slot) &&
		    first_fit(others, count, ROWS, ws_tree_rows(tree), pool.rows, &tree->first_row))
			return 0;
	}
	return ws_fail(ENOSPC, "the aggregator is out of slots, with %zu jobs", count);
}
