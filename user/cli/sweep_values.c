#include <math.h>
#include <string.h>

#include "bpf/checksum.h"
#include "bpf/float.h"
#include "user/base/base.h"
#include "user/base/config.h"
#include "user/cli/sweep.h"
#include "user/client/codec.h"

#define BINADES 8	 /* floats lie between 2^-8 and 1 */
#define MOST_FRACTION 32 /* bits, so that a double holds any sum exactly */

static uint64_t noise(int rank, size_t i)
{
	return ws_mix(ws_mix(rank + 1, 0), i * 0xd1342543de82ef95ULL);
}

static int bias_of(struct ws_format format)
{
	return (int)ws_special_exponent(format) / 2;
}

static uint32_t fraction_bits_used(struct ws_format format)
{
	return MIN(format.fraction_bits, MOST_FRACTION);
}

/* Returns a float's bits. *fixed is its value in units of the least bit that any of them has. */
static uint64_t make_float(struct ws_format format, uint64_t random, int64_t *fixed)
{
	uint32_t used = fraction_bits_used(format);
	uint64_t fraction = random >> (64 - used);
	uint64_t binade = random % BINADES;
	uint64_t negative = random / BINADES % 2;

	*fixed = (int64_t)ws_negate_if((1ULL << used | fraction) << binade, -negative);
	return negative * ws_sign_bit(format) |
	       (bias_of(format) - BINADES + binade) << format.fraction_bits |
	       fraction << (format.fraction_bits - used);
}

void ws_sweep_fill(enum ws_type type, int rank, void *values, size_t count)
{
	size_t bytes = ws_type_bytes(type);

	for (size_t i = 0; i < count; i++) {
		uint64_t bits = noise(rank, i);
		int64_t fixed;

		if (ws_is_float(type))
			bits = make_float(ws_format_of(type), bits, &fixed);
		memcpy((char *)values + i * bytes, &bits, bytes);
	}
}

/* The most that compression may lose at each rounding, for each rank's value. */
static double compression_loss(void)
{
	const char *name = ws_setting("WIRESUM_COMPRESS", "");

	if (!strcmp(name, ws_compression_names[WS_TO_INT8]))
		return 1.0 / WS_MOST_UNITS;
	return strcmp(name, ws_compression_names[WS_TO_BFLOAT16]) ? 0 : 0x1p-8;
}

static bool float_is_right(struct ws_format format, int ranks, int roundings, double loss, size_t i,
			   uint64_t bits)
{
	int64_t sum = 0;
	int64_t magnitudes = 0;

	for (int rank = 0; rank < ranks; rank++) {
		int64_t fixed;

		make_float(format, noise(rank, i), &fixed);
		sum += fixed;
		magnitudes += llabs(fixed);
	}

	int exponent = (int)ws_exponent(format, bits);
	int precision = (int)format.fraction_bits;
	double last_place = ldexp(1, MAX(exponent, 1) - bias_of(format) - precision + BINADES +
					     (int)fraction_bits_used(format));
	uint64_t significand = bits % ws_hidden_bit(format) +
			       (exponent ? ws_hidden_bit(format) : 0);
	double value = (double)significand *
		       (bits & ws_sign_bit(format) ? -last_place : last_place);
	double error = fabs(value - (double)sum);

	if (loss > 0)
		return error <= ldexp(loss * ranks * (roundings + 1),
				      BINADES + (int)fraction_bits_used(format));
	if (roundings > 1)
		return error <= ldexp((double)magnitudes * roundings, -precision - 1);
	return error < last_place / 2 || (error == last_place / 2 && bits % 2 == 0) ||
	       (!sum && !bits);
}

size_t ws_sweep_count_wrong(enum ws_type type, int ranks, int roundings, const void *sums,
			    size_t count)
{
	size_t bytes = ws_type_bytes(type);
	double loss = compression_loss();
	size_t wrong = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t bits = 0;

		memcpy(&bits, (const char *)sums + i * bytes, bytes);
		if (ws_is_float(type)) {
			wrong += !float_is_right(ws_format_of(type), ranks, roundings, loss, i,
						 bits);
			continue;
		}
		for (int rank = 0; rank < ranks; rank++)
			bits -= noise(rank, i);
		wrong += bits << (64 - 8 * bytes) != 0;
	}
	return wrong;
}
