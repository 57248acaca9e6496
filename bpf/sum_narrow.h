/*
 * The fast exact sum. When a chunk's exponents lie close together, every value is a 64-bit integer
 * over one common base, and a table gives each sign and exponent its weight.
 */
#pragma once

#include "bpf/work.h"

#define WS_MAX_SPAN 56

/* Whether the sum of every element is sure to fit 63 bits. */
WS_INLINE int ws_narrow_fits(struct ws_format format, struct ws_range range, __u64 children)
{
	__u64 carry_bits = ws_top_bit(2 * children - 1);

	return format.bits < 64 && range.highest < ws_special_exponent(format) &&
	       range.highest + format.fraction_bits + 1 + carry_bits <= range.lowest + 63ULL;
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

	/* Exponent 0 is zero, which any scale leaves zero, or a subnormal, when the base is 1. */
	ws_narrow_weigh(format, narrow, 0, 0, 1);
	WS_FOR(step, range.highest + 1 - range.lowest, WS_MAX_SPAN, 1) {
		__u64 exponent = range.lowest + step;

		WS_OPAQUE(exponent);
		ws_narrow_weigh(format, narrow, exponent & ws_special_exponent(format),
				ws_hidden_bit(format), 1ULL << step);
	}
	WS_EACH_WORD(i, work->words) {
		WS_UNROLL
		for (__u64 k = 0; k < ws_per_word(format); k++)
			narrow->sums[i * ws_per_word(format) + k] = 0;
	}
}

WS_INLINE void ws_narrow_add(struct ws_format format, struct ws_work *work, const __u64 *row)
{
	const __u64 stride = WS_STRIDE * ws_per_word(format);
	const struct ws_weight *weights = work->narrow.weights;

	WS_OPAQUE(weights);
	WS_FOR(word, work->words, WS_MAX_WORDS, WS_STRIDE) {
		__s64 *sums = &work->narrow.sums[word * ws_per_word(format)];
		const __u64 *values = &row[word];

		WS_OPAQUE(sums);
		WS_OPAQUE(values);
		WS_UNROLL
		for (__u64 k = 0; k < stride; k++) {
			__u64 bits = ws_load(format, values, k);
			const struct ws_weight *weight = &weights[bits >> format.fraction_bits];

			sums[k] += (__s64)(bits * weight->scale + weight->offset);
		}
	}
}

WS_INLINE void ws_narrow_finish_tile(struct ws_format format, struct ws_work *work)
{
	__u64 start = ws_tile_start(format, work);
	__u64 kept_sign = work->keep_signs & ws_sign_bit(format);
	__s64 scale = work->range.lowest - 1;
	__u64 divisor = work->divisor;

	WS_FOR(i, work->tile_count, WS_TILE, 1) {
		__s64 sum = work->narrow.sums[start + i];
		__u64 negative = sum >> 63;
		__u64 sign = (negative & ws_sign_bit(format)) |
			     (ws_load(format, work->packet.payload, start + i) & kept_sign);

		ws_store(format, work->packet.payload, start + i,
			 sign | ws_round(format, ws_negate_if(sum, negative), scale, divisor));
	}
}
