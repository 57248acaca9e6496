#include <fenv.h>
#include <math.h>

#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "tests/support/reference.h"
#include "user/aggregate/shortcut.h"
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

/* Short stretches, so that some are fit for it whatever their family. */
static int try_shortcut(int type, enum family family, int ranks)
{
	static rig_row rows[WS_MAX_CHILDREN];
	uint32_t width = ws_type_bytes(type);
	int taken = 0;

	fill_rows(family, type, rows, ranks);
	for (uint32_t first = 0, count = 1; (first + count) * width <= sizeof(*rows);
	     first += count, count = count % 9 + 1) {
		struct ws_stack stack = { (char *)rows + (size_t)first * width,
					  sizeof(*rows),
					  (size_t)count * width,
					  ranks,
					  type,
					  WS_SUM };
		uint64_t values[WS_MAX_CHILDREN];
		rig_row output;

		if (!ws_shortcut_sum(&stack, output))
			continue;
		taken++;
		for (uint32_t i = 0; i < count; i++) {
			for (int rank = 0; rank < ranks; rank++)
				values[rank] = get_element(type, rows[rank], first + i);
			assert_int_equal(get_element(type, output, i),
					 reference_reduce(type, WS_SUM, values, ranks));
		}
	}
	return taken;
}

static void the_shortcut_is_exact_or_declines(void **state)
{
	(void)state;
	for (int round = 0; round < 600; round++) {
		int type = round % 2 ? WS_FLOAT64 : WS_FLOAT32;

		for (enum family family = 0; family < FAMILIES; family++)
			assert_true(try_shortcut(type, family, 2 + round / 2 % 9) ||
				    family != CLOSE_EXPONENTS);
	}
}

static void the_programs_rounding_and_traps_do_not_matter(void **state)
{
	const double values[] = { 1, INFINITY, 0x1p-60, -INFINITY };
	struct ws_stack stack = { (const char *)values, 16, 8, 2, WS_FLOAT64, WS_SUM };
	double sums[2];

	(void)state;
	fesetround(FE_UPWARD);
	feclearexcept(FE_ALL_EXCEPT);
	feenableexcept(FE_INVALID);
	ws_stack_reduce(&stack, &sums[0]);
	stack.values += sizeof(double);
	ws_stack_reduce(&stack, &sums[1]);
	assert_int_equal(fegetround(), FE_UPWARD);
	fesetenv(FE_DFL_ENV);
	assert_true(sums[0] == 1 && isnan(sums[1]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_sums_as_a_reproducible_job_does),
		cmocka_unit_test(the_shortcut_is_exact_or_declines),
		cmocka_unit_test(the_programs_rounding_and_traps_do_not_matter),
	};

	return cmocka_run_group_tests_name("stack", tests, NULL, NULL);
}
