#include "tests/support/check.h"
#include "user/plan/pool.h"

static const struct ws_pool_size pool = { .slots = 2000, .rows = 16000 };

static int apart(uint32_t first, uint32_t count, uint32_t other_first, uint32_t other_count)
{
	return first + count <= other_first || other_first + other_count <= first;
}

static void assert_clear(const struct ws_stage *stage, const struct ws_stage *other)
{
	assert_int_not_equal(stage->index, other->index);
	assert_true(apart(stage->first_slot, stage->slots, other->first_slot, other->slots));
	assert_true(apart(stage->first_row, ws_stage_rows(stage), other->first_row,
			  ws_stage_rows(other)));
}

static void leases_never_overlap_as_jobs_come_and_go(void **state)
{
	struct ws_stage stages[WS_MAX_STAGES + 1];
	const struct ws_stage *others[WS_MAX_STAGES + 1];
	size_t count = 0;
	int refusals = 0;

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(stages); i++)
		others[i] = &stages[i];
	for (int step = 0; step < 5000; step++) {
		struct ws_stage *stage = &stages[count];

		*stage = (struct ws_stage){ .children = 1 + random_below(WS_MAX_CHILDREN),
					    .slots = 256 };
		if (ws_plan_lease(pool, others, count, WS_FEWEST_SLOTS + step % 5, stage)) {
			assert_true(count > 4);
			refusals++;
			count--;
			stages[random_below(count)] = stages[count];
			continue;
		}
		assert_in_range(stage->slots, WS_FEWEST_SLOTS + step % 5, 256);
		assert_in_range(stage->first_slot + stage->slots, 1, pool.slots);
		assert_in_range(stage->first_row + ws_stage_rows(stage), 1, pool.rows);
		for (size_t i = 0; i < count; i++)
			assert_clear(stage, &stages[i]);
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
