#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "tests/support/reference.h"
#include "user/aggregate/stack.h"
#include "user/plan/plan.h"

#define MOST_ELEMENTS 800

/* Beyond 64 ranks it rounds twice, in the groups that a reproducible job has. */
static uint64_t reference(int type, int op, const uint64_t *values, int ranks)
{
	int group = howmany(ranks, 64);
	uint64_t parts[64];

	for (int first = 0; first < ranks; first += group)
		parts[first / group] = reference_reduce(type, op, values + first,
							MIN(group, ranks - first));
	return reference_reduce(type, op, parts, howmany(ranks, group));
}

static void check(int ranks, int type, int op)
{
	static uint32_t inputs[WS_MAX_RANKS][MOST_ELEMENTS];
	uint32_t count = 1 + random_below(MOST_ELEMENTS);
	uint32_t output[MOST_ELEMENTS];

	for (int i = 0; i < ranks * MOST_ELEMENTS; i++)
		inputs[i / MOST_ELEMENTS][i % MOST_ELEMENTS] = (random_bits() & 0x87ffffff) |
							       0x38000000;
	ws_stack_reduce(&(struct ws_stack){ (char *)inputs, sizeof(*inputs),
					    (size_t)count * ws_type_bytes(type), ranks, type, op },
			output);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t values[WS_MAX_RANKS];

		for (int rank = 0; rank < ranks; rank++)
			values[rank] = get_element(type, inputs[rank], i);
		assert_int_equal(get_element(type, output, i), reference(type, op, values, ranks));
	}
}

static void it_sums_as_a_reproducible_job_does(void **state)
{
	static const int rank_counts[] = { 2, 3, 64, 65, 130, WS_MAX_RANKS };

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(rank_counts); i++) {
		check(rank_counts[i], WS_FLOAT32, WS_SUM);
		check(rank_counts[i], WS_FLOAT32, WS_MAX);
		check(rank_counts[i], WS_INT8, WS_SUM);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(it_sums_as_a_reproducible_job_does) };

	return cmocka_run_group_tests_name("stack", tests, NULL, NULL);
}
