#include "tests/support/numerics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "tests/support/reference.h"

static bool use_xdp;
static const char *gradients_path;
static uint32_t thinning = 1; /* under emulation, only one input in this many is tried */
static rig_row rows[WS_MAX_CHILDREN];

static const uint32_t fan_ins[] = { 2, 3, 7, 8, 9, 33, WS_MAX_CHILDREN };

/* float64 is exact too, unless an element's addends lie more than 2^223 apart. */
static bool only_bounded(int type, int op, const uint64_t *values, uint32_t count)
{
	int least = 2047;
	int most = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (values[i] << 1) {
			least = MIN(least, (int)(values[i] >> 52 & 2047));
			most = MAX(most, (int)(values[i] >> 52 & 2047));
		}
	}
	return type == WS_FLOAT64 && op == WS_SUM && most - least > 223;
}

static void check(struct rig *rig, const char *what, int type, int op, rig_row *in, uint32_t words)
{
	uint32_t children = rig->stage.children;
	rig_row result;

	rig_reduce(rig, (struct ws_call){ .type = type, .op = op }, in, words, result);
	for (uint32_t i = 0; i < words * 64 / layout_of(type).bits; i++) {
		uint64_t values[WS_MAX_CHILDREN];
		uint64_t got = get_element(type, result, i);

		for (uint32_t child = 0; child < children; child++)
			values[child] = get_element(type, in[child], i);

		uint64_t wanted = reference_reduce(type, op, values, children);

		if (got == wanted || (only_bounded(type, op, values, children) &&
				      reference_within_bound(got, values, children)))
			continue;
		for (uint32_t child = 0; child < children; child++)
			print_error("%" PRIx64 " ", values[child]);
		fail_msg("%s, type %d, op %d, element %u: got %" PRIx64 ", wanted %" PRIx64, what,
			 type, op, i, got, wanted);
	}
}

static void check_families(struct rig *rig, int type, int op, uint32_t rounds)
{
	for (uint32_t i = 0; i < MAX(rounds / thinning, 1) * FAMILIES; i++) {
		enum family family = i % FAMILIES;

		/* A dropped speck can tip a float64 mean's tie, and that has no promised bound. */
		if (type == WS_FLOAT64 && op == WS_AVG &&
		    (family == RANDOM_BITS || family == ZEROS))
			continue;
		fill_rows(family, type, rows, rig->stage.children);
		check(rig, family_names[family], type, op, rows,
		      random_below(2) ? WS_MAX_WORDS : 1 + random_below(WS_MAX_WORDS));
	}
}

static void floats_are_rounded_once(void **state)
{
	for (size_t i = 0; i < WS_COUNT_OF(fan_ins); i++) {
		rig_plant(*state, fan_ins[i], RIG_SLOTS);
		for (int type = WS_FLOAT32; type <= WS_BFLOAT16; type++) {
			check_families(*state, type, WS_SUM, 200 / fan_ins[i]);
			check_families(*state, type, WS_AVG, 100 / fan_ins[i]);
		}
	}
}

static void every_other_type_and_op_is_right(void **state)
{
	static const uint32_t few_fan_ins[] = { 2, 5 };

	for (size_t i = 0; i < WS_COUNT_OF(few_fan_ins); i++) {
		rig_plant(*state, few_fan_ins[i], RIG_SLOTS);
		for (int type = 0; type < WS_TYPES; type++) {
			bool is_float = layout_of(type).fraction_bits != 0;

			for (int op = is_float ? WS_MIN : WS_SUM;
			     op <= (is_float ? WS_MAX : WS_XOR); op++) {
				if (op != WS_AVG)
					check_families(*state, type, op, 4);
			}
		}
	}
}

static void every_payload_length_is_right(void **state)
{
	rig_plant(*state, 3, RIG_SLOTS);
	for (uint32_t words = 1; words <= WS_MAX_WORDS; words++) {
		int type = (int)random_below(WS_TYPES);

		fill_rows(CLOSE_EXPONENTS, WS_FLOAT32, rows, 3);
		check(*state, "a short payload", WS_FLOAT32, WS_SUM, rows, words);
		fill_rows(RANDOM_BITS, type, rows, 3);
		check(*state, "a short payload", type, WS_SUM, rows, words);
	}
}

static void float64_does_not_depend_on_order(void **state)
{
	const struct ws_call call = { .type = WS_FLOAT64, .op = WS_SUM };
	rig_row first;
	rig_row again;

	rig_plant(*state, 8, RIG_SLOTS);
	fill_rows(RANDOM_BITS, WS_FLOAT64, rows, 8);
	rig_reduce(*state, call, rows, WS_MAX_WORDS, first);
	for (int i = 0; i < 20; i++) {
		rig_reduce(*state, call, rows, WS_MAX_WORDS, again);
		assert_memory_equal(first, again, sizeof(first));
	}
}

static void a_mean_that_fits_does_not_overflow(void **state)
{
	uint64_t large = reference_from_double(WS_FLOAT16, 60000);
	rig_row result;

	rig_plant(*state, 4, RIG_SLOTS);
	for (int child = 0; child < 4; child++)
		rows[child][0] = large;
	rig_reduce(*state, (struct ws_call){ .type = WS_FLOAT16, .op = WS_AVG }, rows, 1, result);
	assert_int_equal(result[0], 0x7b53);
	rig_reduce(*state, (struct ws_call){ .type = WS_FLOAT16, .op = WS_SUM }, rows, 1, result);
	assert_int_equal(result[0], 0x7c00);
}

static void a_partial_sum_is_exact_and_states_its_range(void **state)
{
	struct rig *rig = *state;

	rig->has_parent = true;
	for (int type = WS_FLOAT32; type <= WS_INT8; type++) {
		rig_plant(rig, 3, 64); /* no result comes, so no slot is used twice */
		check_families(rig, type, WS_SUM, 64 / FAMILIES);
	}
	rig->has_parent = false;
}

/* A third of the largest float16 rounds up, and three of those reach the next power of two. */
static void a_mean_of_rounded_parts_does_not_overflow(void **state)
{
	struct rig *rig = *state;
	rig_row result;

	rig->is_above_level_1 = true;
	rig_plant(rig, 3, RIG_SLOTS);
	rig->is_above_level_1 = false;
	for (int child = 0; child < 3; child++)
		rows[child][0] = reference_from_double(WS_FLOAT16, 65504.0 / 3);
	rig_reduce(rig, (struct ws_call){ .type = WS_FLOAT16, .op = WS_SUM }, rows, 1, result);
	assert_int_equal(result[0], 0x7c00);
	rig_reduce(rig, (struct ws_call){ .type = WS_FLOAT16, .op = WS_AVG }, rows, 1, result);
	assert_int_equal(result[0], 0x7bff);
}

static void real_gradients_are_summed_exactly(void **state)
{
	const uint32_t elements = 2 * WS_MAX_WORDS;
	size_t chunks;
	gradient_chunk *gradients = map_gradients(gradients_path, &chunks);

	assert_true(chunks >= 1000);
	rig_plant(*state, GRADIENT_RANKS, RIG_SLOTS);
	for (size_t chunk = 0; chunk < chunks; chunk += thinning) {
		int type = chunk / thinning % 2 ? WS_FLOAT16 : WS_BFLOAT16;

		check(*state, "gradients", WS_FLOAT32, WS_SUM, gradients[chunk], WS_MAX_WORDS);
		for (uint32_t i = 0; i < GRADIENT_RANKS * elements; i++)
			put_element(type, rows[i / elements], i % elements,
				    reference_from_double(type, ((float *)gradients[chunk])[i]));
		check(*state, "gradients", type, WS_SUM, rows, WS_MAX_WORDS / 2);
	}
}

/* A long double holds any such sum exactly. */
static void check_block(const struct ws_block *result, uint32_t index, uint32_t children,
			uint32_t divisor)
{
	long double sums[WS_BLOCK_VALUES] = {};
	long double most = 0;
	int scale = 0;

	for (uint32_t i = 0; i < children * WS_BLOCK_VALUES; i++) {
		const struct ws_block *block = (struct ws_block *)rows[i / WS_BLOCK_VALUES] + index;
		int units = (int)block->units[i % WS_BLOCK_VALUES];
		long double value = abs(units) == WS_INFINITE_UNITS ?
					    (long double)units * INFINITY :
					    ldexpl(units, block->scale);

		sums[i % WS_BLOCK_VALUES] += units == WS_NAN_UNITS ? NAN : value;
	}
	for (int i = 0; i < WS_BLOCK_VALUES; i++)
		most = isfinite(sums[i]) ? fmaxl(most, fabsl(sums[i])) : most;
	while (scale < WS_MOST_SCALE && most >= ldexpl((long double)WS_MOST_UNITS * divisor, scale))
		scale++;
	assert_int_equal(result->scale, scale);
	for (int i = 0; i < WS_BLOCK_VALUES; i++) {
		long double units = rintl(ldexpl(sums[i], -scale) / divisor);

		units = fmaxl(fminl(units, WS_INFINITE_UNITS), -WS_INFINITE_UNITS);
		assert_int_equal(result->units[i], isnan(sums[i]) ? WS_NAN_UNITS : (int)units);
	}
}

static void fill_blocks(uint32_t index, uint32_t children, bool has_specials)
{
	static const uint32_t spreads[] = { 1, 2, 4, 40 };
	static const __s8 specials[] = { WS_INFINITE_UNITS, -WS_INFINITE_UNITS, WS_NAN_UNITS };
	uint32_t spread = spreads[random_below(WS_COUNT_OF(spreads))];
	uint32_t least = index % 9 ? random_below(WS_MOST_SCALE - spread) :
				     index % 2 * (WS_MOST_SCALE + 1 - spread);

	for (uint32_t child = 0; child < children; child++) {
		struct ws_block *block = (struct ws_block *)rows[child] + index;
		const struct ws_block *before = (struct ws_block *)rows[child - child % 2] + index;
		bool cancels = index % 5 == 1 && child % 2;

		block->scale = cancels ? before->scale : least + random_below(spread);
		for (int i = 0; i < WS_BLOCK_VALUES; i++) {
			int units = (int)random_below(2 * WS_MOST_UNITS + 1) - WS_MOST_UNITS;

			block->units[i] = (__s8)(cancels ? -before->units[i] : units);
			if (has_specials && index % 5 == 2 && !random_below(4 * children))
				block->units[i] = specials[random_below(WS_COUNT_OF(specials))];
		}
	}
}

static void blocks_are_summed_exactly_and_rounded_once(void **state)
{
	for (size_t i = 0; i < WS_COUNT_OF(fan_ins); i++) {
		rig_plant(*state, fan_ins[i], RIG_SLOTS);
		for (uint32_t round = 0; round < 40 / thinning; round++) {
			struct ws_call call = { .op = round % 2 ? WS_AVG : WS_SUM,
						.encoding = WS_IN_BLOCKS };
			uint32_t blocks = round % 3 ? WS_MAX_BLOCKS :
						      1 + random_below(WS_MAX_BLOCKS);
			rig_row result;

			for (uint32_t index = 0; index < blocks; index++)
				fill_blocks(index, fan_ins[i], round % 4 < 2);
			rig_reduce(*state, call, rows, blocks * WS_BLOCK_WORDS, result);
			for (uint32_t index = 0; index < blocks; index++)
				check_block((struct ws_block *)result + index, index, fan_ins[i],
					    round % 2 ? fan_ins[i] : 1);
		}
	}
}

static int open_rig(void **state)
{
	*state = rig_open(use_xdp);
	return 0;
}

static int close_rig(void **state)
{
	rig_close(*state);
	return 0;
}

int run_numerics(bool in_xdp, int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(floats_are_rounded_once),
		cmocka_unit_test(every_other_type_and_op_is_right),
		cmocka_unit_test(every_payload_length_is_right),
		cmocka_unit_test(float64_does_not_depend_on_order),
		cmocka_unit_test(a_mean_that_fits_does_not_overflow),
		cmocka_unit_test(a_partial_sum_is_exact_and_states_its_range),
		cmocka_unit_test(a_mean_of_rounded_parts_does_not_overflow),
		cmocka_unit_test(blocks_are_summed_exactly_and_rounded_once),
		cmocka_unit_test(real_gradients_are_summed_exactly),
	};

	use_xdp = in_xdp;
	gradients_path = argc > 1 ? argv[1] : NULL;
	if (argc > 2 && !strcmp(argv[2], "--emulated"))
		thinning = 20;
	return cmocka_run_group_tests_name(in_xdp ? "numerics in XDP" : "numerics in userspace",
					   tests, open_rig, close_rig);
}
