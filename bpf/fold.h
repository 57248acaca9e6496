/* Reductions that need no rounding: each folds a row into the payload, a whole word at a time. */
#pragma once

#include "bpf/float.h"
#include "bpf/work.h"

WS_BLOCK ws_fold_start(struct ws_work *work, __u32 type, __u32 op)
{
	if (!work)
		return 0;

	struct ws_format format = ws_format_of(type);
	__u64 ones = ~0ULL / (2 * ws_sign_bit(format) - 1);
	__u64 high = ones * ws_sign_bit(format);
	int is_signed = ws_is_float(type) || (type - WS_INT8) % 2 == 0;

	work->lanes = (struct ws_lanes){
		.high = high,
		.shift = format.bits - 1,
		.flip = (is_signed ? high : 0) ^ (op == WS_MAX ? ~0ULL : 0),
	};
	if (ws_is_float(type)) {
		work->lanes.float_high = high;
		work->lanes.nan_carry = ones * (ws_hidden_bit(format) - 1);
		work->lanes.nan = ones * ws_canonical_nan(format);
	}
	return 0;
}

/* From some lanes' top bits to all their other bits. */
WS_INLINE __u64 ws_below(const struct ws_lanes *lanes, __u64 tops)
{
	return tops - (tops >> lanes->shift);
}

WS_INLINE __u64 ws_select(const struct ws_lanes *lanes, __u64 tops, __u64 chosen, __u64 other)
{
	return other ^ ((chosen ^ other) & (tops | ws_below(lanes, tops)));
}

/* Orders as unsigned numbers do, with -0 below +0. */
WS_INLINE __u64 ws_sort_key(const struct ws_lanes *lanes, __u64 x)
{
	return x ^ ws_below(lanes, x & lanes->float_high) ^ lanes->flip;
}

WS_INLINE __u64 ws_extreme(const struct ws_lanes *lanes, __u64 a, __u64 b)
{
	__u64 high = lanes->high;
	__u64 key_a = ws_sort_key(lanes, a);
	__u64 key_b = ws_sort_key(lanes, b);
	__u64 no_borrow = (key_a | high) - (key_b & ~high);
	__u64 a_wins = ((~key_a & key_b) | ~((key_a ^ key_b) | no_borrow)) & high;
	__u64 nans = (((a & ~high) + lanes->nan_carry) | ((b & ~high) + lanes->nan_carry)) & high;

	return ws_select(lanes, nans, lanes->nan, ws_select(lanes, a_wins, a, b));
}

WS_INLINE __u64 ws_wrapping_sum(__u64 high, __u64 a, __u64 b)
{
	return ((a & ~high) + (b & ~high)) ^ ((a ^ b) & high);
}

WS_VECTOR_BLOCK ws_fold(struct ws_work *work, const struct ws_packet *row, __u32 op)
{
	if (!work || !row)
		return 0;

	__u64 *out = work->packet.payload;
	const __u64 *in = row->payload;
	__u64 high = work->lanes.high;

	switch (op) {
	case WS_SUM:
		WS_EACH_WORD(i, work->words)
			out[i] = ws_wrapping_sum(high, out[i], in[i]);
		break;
	case WS_MIN:
	case WS_MAX:
		WS_FOR(i, work->words, WS_MAX_WORDS, 1)
			out[i] = ws_extreme(&work->lanes, out[i], in[i]);
		break;
	case WS_AND:
		WS_EACH_WORD(i, work->words)
			out[i] &= in[i];
		break;
	case WS_XOR:
		WS_EACH_WORD(i, work->words)
			out[i] ^= in[i];
		break;
	default:
		WS_EACH_WORD(i, work->words)
			out[i] |= in[i];
	}
	return 0;
}
