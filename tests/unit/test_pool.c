#include "tests/support/check.h"
#include "user/plan/pool.h"

static const struct ws_pool_size pool = { .slots = 2000, .rows = 16000 };

static int apart(uint32_t first, uint32_t count, uint32_t other_first, uint32_t other_count)
{
	return first + count <= other_first || other_first + other_count <= first;
}

static void assert_clear(const struct ws_tree *tree, const struct ws_tree *other)
{
	assert_int_not_equal(tree->index, other->index);
	assert_true(apart(tree->first_slot, tree->slots, other->first_slot, other->slots));
	assert_true(
		apart(tree->first_row, ws_tree_rows(tree), other->first_row, ws_tree_rows(other)));
}

static void leases_never_overlap_as_jobs_come_and_go(void **state)
{
	struct ws_tree trees[WS_MAX_TREES + 1];
	const struct ws_tree *others[WS_MAX_TREES + 1];
	size_t count = 0;
	int refusals = 0;

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(trees); i++)
		others[i] = &trees[i];
	for (int step = 0; step < 5000; step++) {
		struct ws_tree *tree = &trees[count];

		*tree = (struct ws_tree){ .children = 1 + random_below(WS_MAX_CHILDREN) };
		if (ws_plan_lease(pool, others, count, tree)) {
			assert_true(count > 4);
			refusals++;
			count--;
			trees[random_below(count)] = trees[count];
			continue;
		}
		assert_int_equal(__builtin_popcount(tree->slots), 1);
		assert_in_range(tree->first_slot + tree->slots, 1, pool.slots);
		assert_in_range(tree->first_row + ws_tree_rows(tree), 1, pool.rows);
		for (size_t i = 0; i < count; i++)
			assert_clear(tree, &trees[i]);
		count++;
	}
	assert_true(refusals > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		leases_never_overlap_as_jobs_come_and_go) };

	return cmocka_run_group_tests_name("pool", tests, NULL, NULL);
}
