#include <math.h>

#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "tests/support/reference.h"
#include "user/client/codec.h"

#define MOST_VALUES (WS_MAX_BLOCKS * WS_BLOCK_VALUES)

static double values[MOST_VALUES];
static uint64_t input[MOST_VALUES];
static uint64_t output[MOST_VALUES];

/* Each is a float32 that the type holds too. A block's are within a few binades. */
static void make_values(int type, uint32_t count)
{
	struct layout layout = layout_of(type == WS_FLOAT64 ? WS_FLOAT32 : type);
	int bias = (1 << (layout.bits - layout.fraction_bits - 2)) - 1;
	int top = 0;

	for (uint32_t i = 0; i < count; i++) {
		static const double specials[] = { INFINITY, -INFINITY, NAN, 0 };
		int below = (int)random_below(8);
		double significand = (double)(random_bits() >> (63 - layout.fraction_bits));

		top = i % WS_BLOCK_VALUES ? top : (int)random_below(2 * bias + 1) - bias;
		values[i] = ldexp(random_below(2) ? significand : -significand,
				  MAX(top - below, 1 - bias) - layout.fraction_bits);
		if (!random_below(50))
			values[i] = specials[random_below(WS_COUNT_OF(specials))];
		put_element(type, input, i, reference_from_double(type, values[i]));
	}
}

static void there_and_back(enum ws_compression compression, int type, uint32_t *count)
{
	struct ws_codec codec = ws_codec_for(compression, type, WS_SUM, SIZE_MAX,
					     WS_MAX_PAYLOAD_BYTES);
	uint32_t most = codec.chunk_bytes / ws_type_bytes(type);
	__u64 payload[WS_MAX_WORDS];

	assert_int_equal(ws_codec_words(codec, codec.chunk_bytes), WS_MAX_WORDS);
	*count = random_below(2) ? most : 1 + random_below(most);
	make_values(type, *count);
	ws_codec_encode(codec, input, *count * ws_type_bytes(type), payload);
	ws_codec_decode(codec, payload, output, *count * ws_type_bytes(type));
}

static double in_units(double value, double unit)
{
	double rounded = rint(value / unit) * unit;

	return fabs(rounded) >= 0x1p128 ? rounded * INFINITY : rounded;
}

static void bfloat16_is_rounded_to_nearest_even(void **state)
{
	(void)state;
	for (int round = 0; round < 200; round++) {
		int type = round % 2 ? WS_FLOAT32 : WS_FLOAT64;
		uint32_t count;

		there_and_back(WS_TO_BFLOAT16, type, &count);
		for (uint32_t i = 0; i < count; i++) {
			double unit = isnormal(values[i]) ?
					      ldexp(1, MAX(ilogb(values[i]), -126) - 7) :
					      1;

			assert_int_equal(get_element(type, output, i),
					 reference_from_double(type, in_units(values[i], unit)));
		}
	}
}

static void int8_is_rounded_at_each_blocks_own_scale(void **state)
{
	(void)state;
	for (int round = 0; round < 400; round++) {
		int type = round % 4;
		double unit = 0;
		uint32_t count;

		there_and_back(WS_TO_INT8, type, &count);
		for (uint32_t i = 0; i < count; i++) {
			unit = i % WS_BLOCK_VALUES ? unit : 0x1p-126;
			for (uint32_t k = i; k < MIN(roundup(i + 1, WS_BLOCK_VALUES), count); k++) {
				while (isfinite(values[k]) &&
				       fabs(values[k]) >= WS_MOST_UNITS * unit)
					unit *= 2;
			}
			/* Adding 0 turns -0 into +0. */
			assert_int_equal(get_element(type, output, i),
					 reference_from_double(type,
							       in_units(values[i], unit) + 0.0));
		}
	}
}

static void only_long_floating_point_sums_are_compressed(void **state)
{
	(void)state;
	assert_int_equal(ws_codec_for(WS_TO_INT8, WS_FLOAT32, WS_AVG, 1444, 1440).encoding,
			 WS_IN_BLOCKS);
	assert_int_equal(ws_codec_for(WS_TO_INT8, WS_FLOAT32, WS_AVG, 1440, 1440).encoding,
			 WS_PLAIN);
	assert_int_equal(ws_codec_for(WS_TO_INT8, WS_FLOAT32, WS_MAX, 9000, 1440).encoding,
			 WS_PLAIN);
	assert_int_equal(ws_codec_for(WS_TO_INT8, WS_INT32, WS_SUM, 9000, 1440).encoding, WS_PLAIN);
	assert_int_equal(ws_codec_for(WS_TO_BFLOAT16, WS_FLOAT16, WS_SUM, 9000, 1440).encoding,
			 WS_PLAIN);
	assert_int_equal(ws_codec_for(WS_UNCOMPRESSED, WS_FLOAT32, WS_SUM, 9000, 1440).encoding,
			 WS_PLAIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bfloat16_is_rounded_to_nearest_even),
		cmocka_unit_test(int8_is_rounded_at_each_blocks_own_scale),
		cmocka_unit_test(only_long_floating_point_sums_are_compressed),
	};

	return cmocka_run_group_tests_name("codec", tests, NULL, NULL);
}
