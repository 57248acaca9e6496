/*
 * The fast exact sum. When a chunk's exponents lie close together, every value is a 64-bit integer
 * over one common base, and a table gives each sign and exponent its weight.
 */
#pragma once

#include "bpf/work.h"

#define WS_MAX_SPAN 56

/* The bits of 63 that even the largest sum leaves unused. Below 0, the fast sum will not do. */
WS_INLINE __s64 ws_narrow_slack(struct ws_format format, struct ws_range range, __u64 children)
{
	__u64 carry_bits = ws_top_bit(2 * children - 1);

	if (format.bits == 64 || range.highest >= ws_special_exponent(format))
		return -1;
	return (__s64)(range.lowest + 62ULL - range.highest - format.fraction_bits - carry_bits);
}

WS_INLINE void ws_narrow_weigh(struct ws_format format, struct ws_narrow *narrow, __u64 exponent,
			       __u64 hidden_bit, __u64 scale)
{
	struct ws_weight *positive = &narrow->weights[exponent];
	struct ws_weight *negative = positive + ws_special_exponent(format) + 1;
	__u64 to_significand = hidden_bit - (exponent << format.fraction_bits);

	*positive = (struct ws_weight){ scale, to_significand * scale };
	*negative = (struct ws_weight){ -scale, (ws_sign_bit(format) - to_significand) * scale };
}

WS_INLINE void ws_narrow_start(struct ws_format format, struct ws_work *work)
{
	struct ws_narrow *narrow = &work->narrow;
	struct ws_range range = work->range;
	__u64 unit =
		1ULL << narrow->slack; /* sums near the top of the word are quickest to round */

	/* Exponent 0 is zero, which any scale leaves zero, or a subnormal, when the base is 1. */
	ws_narrow_weigh(format, narrow, 0, 0, unit);
	WS_FOR(step, range.highest + 1 - range.lowest, WS_MAX_SPAN, 1) {
		__u64 exponent = range.lowest + step;

		WS_OPAQUE(exponent);
		ws_narrow_weigh(format, narrow, exponent & ws_special_exponent(format),
				ws_hidden_bit(format), unit << step);
	}
	WS_EACH_WORD(i, work->words) {
		WS_UNROLL
		for (__u64 k = 0; k < ws_per_word(format); k++)
			narrow->sums[i * ws_per_word(format) + k] = 0;
	}
}

WS_INLINE __u64 ws_narrow_value(struct ws_format format, const struct ws_weight *weights,
				__u64 bits)
{
	unsigned long entry = (bits >> format.fraction_bits) * sizeof(*weights);

	WS_REBASE(entry, weights);

	const struct ws_weight *weight = (const struct ws_weight *)entry;

	return bits * weight->scale + weight->offset;
}

/* Takes two rows at once, or one if `second` is NULL. */
WS_INLINE void ws_narrow_add(struct ws_format format, struct ws_work *work, const __u64 *first,
			     const __u64 *second)
{
	const struct ws_weight *weights = work->narrow.weights;

	WS_OPAQUE(weights);
	WS_FOR(word, work->words, WS_MAX_WORDS, WS_STRIDE) {
		__s64 *sums = &work->narrow.sums[word * ws_per_word(format)];
		const __u64 *these = &first[word];
		const __u64 *those = second ? &second[word] : 0;

		WS_OPAQUE(sums);
		WS_OPAQUE(these);
		WS_OPAQUE(those);
		WS_UNROLL
		for (__u64 k = 0; k < WS_STRIDE * ws_per_word(format); k++) {
			__u64 sum = sums[k] +
				    ws_narrow_value(format, weights, ws_load(format, these, k));

			if (second)
				sum += ws_narrow_value(format, weights, ws_load(format, those, k));
			sums[k] = (__s64)sum;
		}
	}
}

WS_INLINE void ws_narrow_round_by(struct ws_format format, struct ws_work *work, __u64 first,
				  __u64 divisor)
{
	const __s64 *sums = &work->narrow.sums[first];
	void *results = (char *)work->packet.payload + first * (format.bits / 8);
	__s64 scale = (__s64)work->range.lowest - 1 - work->narrow.slack;

	WS_OPAQUE(sums);
	WS_OPAQUE(results);
	WS_UNROLL
	for (__u64 k = 0; k < WS_STRIDE; k++) {
		__u64 negative = sums[k] >> 63;
		__u64 bits = ws_round(format, ws_negate_if(sums[k], negative), scale, divisor);

		ws_store(format, results, k, bits | negative << (format.bits - 1));
	}
}

/* Rounds a stride of elements. A loop around this much code would cost the verifier too much. */
WS_INLINE void ws_narrow_round(struct ws_format format, struct ws_work *work, __u64 first)
{
	first = ws_at_most(first, WS_MAX_WORDS * ws_per_word(format) - WS_STRIDE);
	if (work->divisor)
		ws_narrow_round_by(format, work, first, work->divisor);
	else
		ws_narrow_round_by(format, work, first, 0); /* code without the tests */
}
