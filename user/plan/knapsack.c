#include "user/plan/knapsack.h"

#include <math.h>

#include "user/base/base.h"
#include "user/base/error.h"

#define MOST_CELLS (1 << 27)

_Static_assert(WS_RESOURCES == 3, "a state has three digits");

static long state_of(const struct ws_knapsack *sack, const int *sizes)
{
	return ((long)sizes[2] * (sack->capacities[1] + 1) + sizes[1]) * (sack->capacities[0] + 1) +
	       sizes[0];
}

/* The fullest states come first, so that none is reached from one that has the item already. */
static void offer(struct ws_knapsack *sack, const struct ws_item *item, bool *is_taken)
{
	long levels = sack->top_level + 1;
	long step = state_of(sack, item->sizes) * levels;
	int room[WS_RESOURCES];

	for (room[2] = sack->capacities[2]; room[2] >= item->sizes[2]; room[2]--) {
		for (room[1] = sack->capacities[1]; room[1] >= item->sizes[1]; room[1]--) {
			for (room[0] = sack->capacities[0]; room[0] >= item->sizes[0]; room[0]--) {
				long row = state_of(sack, room) * levels;

				for (long level = 0; level < levels; level++) {
					double old = sack->worths[row + level];
					double new = item->worth +
						     sack->worths[row - step +
								  MAX(level - item->level, 0)];

					is_taken[row + level] = new > old;
					sack->worths[row + level] = MAX(new, old);
				}
			}
		}
	}
}

int ws_knapsack_solve(struct ws_knapsack *sack)
{
	long levels = sack->top_level + 1;
	long cells = (state_of(sack, sack->capacities) + 1) * levels;

	if ((double)cells * MAX(sack->count, 8) > MOST_CELLS)
		return ws_fail(E2BIG, "the learner's table would have over %d cells", MOST_CELLS);
	sack->states = (int)(cells / levels);
	sack->worths = ws_zeros(cells, sizeof(*sack->worths));
	sack->is_taken = ws_zeros(cells * sack->count, sizeof(*sack->is_taken));
	for (long row = 0; levels > 1 && row < cells; row += levels) {
		for (long level = 1; level < levels; level++)
			sack->worths[row + level] = -INFINITY;
	}
	for (int i = 0; i < sack->count; i++)
		offer(sack, &sack->items[i], &sack->is_taken[i * cells]);
	return 0;
}

double ws_knapsack_worth(const struct ws_knapsack *sack, int level)
{
	return sack->worths[(sack->states - 1L) * (sack->top_level + 1) + level];
}

int ws_knapsack_pick(const struct ws_knapsack *sack, int level, int *picked)
{
	long state = sack->states - 1;
	int count = 0;

	for (long i = sack->count - 1; i >= 0; i--) {
		if (!sack->is_taken[(i * sack->states + state) * (sack->top_level + 1) + level])
			continue;
		picked[count++] = (int)i;
		state -= state_of(sack, sack->items[i].sizes);
		level = MAX(level - sack->items[i].level, 0);
	}
	return count;
}

void ws_knapsack_free(struct ws_knapsack *sack)
{
	free(sack->worths);
	free(sack->is_taken);
}
