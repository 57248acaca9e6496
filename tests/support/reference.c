#include "tests/support/reference.h"

#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <string.h>

#include "maps/wire.h"

#define EXACT_BITS 2200 /* holds any sum of doubles */

struct layout layout_of(int type)
{
	static const struct layout layouts[WS_TYPES] = {
		[WS_FLOAT32] = { 32, 23 }, [WS_FLOAT64] = { 64, 52 }, [WS_FLOAT16] = { 16, 10 },
		[WS_BFLOAT16] = { 16, 7 }, [WS_INT8] = { 8, 0 },      [WS_UINT8] = { 8, 0 },
		[WS_INT16] = { 16, 0 },	   [WS_UINT16] = { 16, 0 },   [WS_INT32] = { 32, 0 },
		[WS_UINT32] = { 32, 0 },   [WS_INT64] = { 64, 0 },    [WS_UINT64] = { 64, 0 },
	};

	return layouts[type];
}

uint64_t get_element(int type, const void *values, uint32_t i)
{
	size_t bytes = layout_of(type).bits / 8;
	uint64_t bits = 0;

	memcpy(&bits, (const char *)values + i * bytes, bytes);
	return bits;
}

void put_element(int type, void *values, uint32_t i, uint64_t bits)
{
	size_t bytes = layout_of(type).bits / 8;

	memcpy((char *)values + i * bytes, &bits, bytes);
}

static int bias_of(struct layout layout)
{
	return (1 << (layout.bits - layout.fraction_bits - 2)) - 1;
}

/* Every value of every format is a double. */
static double decode(struct layout layout, uint64_t bits)
{
	int bias = bias_of(layout);
	int exponent = (int)(bits >> layout.fraction_bits) & (2 * bias + 1);
	double fraction = ldexp((double)(bits % (1ULL << layout.fraction_bits)),
				-layout.fraction_bits);
	double magnitude = exponent ? ldexp(1 + fraction, exponent - bias) :
				      ldexp(fraction, 1 - bias);

	if (exponent == 2 * bias + 1)
		magnitude = fraction ? NAN : INFINITY;
	return bits >> (layout.bits - 1) ? -magnitude : magnitude;
}

/* The value must be one that the format holds. */
static uint64_t encode(struct layout layout, double value)
{
	int bias = bias_of(layout);
	uint64_t sign = (uint64_t)(signbit(value) != 0) << (layout.bits - 1);
	uint64_t infinity = (2ULL * bias + 1) << layout.fraction_bits;

	if (isnan(value))
		return infinity | 1ULL << (layout.fraction_bits - 1);
	if (isinf(value))
		return sign | infinity;

	int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);

	return sign | (((uint64_t)(exponent + bias - 1) << layout.fraction_bits) +
		       (uint64_t)ldexp(fabs(value), layout.fraction_bits - exponent));
}

static uint64_t round_quotient(struct layout layout, mpfr_t exact, unsigned long divisor)
{
	mpfr_exp_t old_min = mpfr_get_emin();
	mpfr_exp_t old_max = mpfr_get_emax();
	MPFR_DECL_INIT(rounded, layout.fraction_bits + 1);
	int direction = mpfr_div_ui(rounded, exact, divisor, MPFR_RNDN);

	mpfr_set_emin(2 - bias_of(layout) - layout.fraction_bits);
	mpfr_set_emax(bias_of(layout) + 1);
	direction = mpfr_check_range(rounded, direction, MPFR_RNDN);
	mpfr_subnormalize(rounded, direction, MPFR_RNDN);
	mpfr_set_emin(old_min);
	mpfr_set_emax(old_max);
	return encode(layout, mpfr_get_d(rounded, MPFR_RNDN));
}

uint64_t reference_from_double(int type, double value)
{
	MPFR_DECL_INIT(exact, 53);

	mpfr_set_d(exact, value, MPFR_RNDN);
	return round_quotient(layout_of(type), exact, 1);
}

static uint64_t reduce_floats(struct layout layout, int op, const uint64_t *values, uint32_t count)
{
	MPFR_DECL_INIT(total, EXACT_BITS);
	MPFR_DECL_INIT(value, 53);

	mpfr_set_d(total, decode(layout, values[0]), MPFR_RNDN);
	for (uint32_t i = 1; i < count && !mpfr_nan_p(total); i++) {
		mpfr_set_d(value, decode(layout, values[i]), MPFR_RNDN);
		if (op == WS_SUM || op == WS_AVG || mpfr_nan_p(value))
			mpfr_add(total, total, value, MPFR_RNDN);
		else
			(op == WS_MIN ? mpfr_min : mpfr_max)(total, total, value, MPFR_RNDN);
	}
	return round_quotient(layout, total, op == WS_AVG ? count : 1);
}

static bool is_less(int type, uint64_t a, uint64_t b)
{
	switch (type) {
	case WS_INT8:
		return (int8_t)a < (int8_t)b;
	case WS_INT16:
		return (int16_t)a < (int16_t)b;
	case WS_INT32:
		return (int32_t)a < (int32_t)b;
	case WS_INT64:
		return (int64_t)a < (int64_t)b;
	default:
		return a < b;
	}
}

uint64_t reference_reduce(int type, int op, const uint64_t *values, uint32_t count)
{
	struct layout layout = layout_of(type);
	uint64_t total = values[0];

	if (layout.fraction_bits)
		return reduce_floats(layout, op, values, count);
	for (uint32_t i = 1; i < count; i++) {
		if (op == WS_SUM)
			total += values[i];
		else if (op == WS_AND)
			total &= values[i];
		else if (op == WS_OR)
			total |= values[i];
		else if (op == WS_XOR)
			total ^= values[i];
		else if (is_less(type, values[i], total) == (op == WS_MIN))
			total = values[i];
	}
	return total & ~0ULL >> (64 - layout.bits);
}

int reference_within_bound(uint64_t sum, const uint64_t *values, uint32_t count)
{
	struct layout layout = layout_of(WS_FLOAT64);
	MPFR_DECL_INIT(error, EXACT_BITS);
	MPFR_DECL_INIT(bound, EXACT_BITS);

	mpfr_set_d(error, decode(layout, sum), MPFR_RNDN);
	mpfr_set_zero(bound, 1);
	for (uint32_t i = 0; i < count; i++) {
		mpfr_sub_d(error, error, decode(layout, values[i]), MPFR_RNDN);
		mpfr_add_d(bound, bound, fabs(decode(layout, values[i])), MPFR_RNDN);
	}
	mpfr_mul_d(bound, bound, ldexp(count - 1, -53), MPFR_RNDN);
	return mpfr_number_p(error) && mpfr_cmpabs(error, bound) <= 0;
}
