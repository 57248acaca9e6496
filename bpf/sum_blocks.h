/* Sums blocks of 8-bit values: exactly, over the greatest of their scales, and then rounds once. */
#pragma once

#include "bpf/work.h"

/* A block whose scale is further below the greatest is left out. 64 sums then fit 61 bits. */
#define WS_SCALES_KEPT 48

static const __u8 ws_special_of[256] = { [WS_INFINITE_UNITS] = WS_SAW_PLUS_INF,
					 [(__u8)-WS_INFINITE_UNITS] = WS_SAW_MINUS_INF,
					 [(__u8) WS_NAN_UNITS] = WS_SAW_NAN };

/* The way back, a byte for each. clang 14 writes broken BTF for so short a table. */
#define WS_UNITS_OF_SPECIALS                                                                       \
	(WS_INFINITE_UNITS << 8 | (__u8)-WS_INFINITE_UNITS << 16 | (__u32)(__u8)WS_NAN_UNITS << 24)

#define WS_EACH_UNIT(i) WS_UNROLL for (int(i) = 0; (i) < WS_BLOCK_VALUES; (i)++)

WS_INLINE struct ws_block *ws_block_in(const struct ws_packet *packet, __u64 index)
{
	return (struct ws_block *)packet->payload + ws_at_most(index, WS_MAX_BLOCKS - 1);
}

/* Whether any byte but the scale is within 2 of wrapping. */
WS_INLINE int ws_block_may_be_special(const struct ws_block *block)
{
	const __u64 ones = 0x0101010101010101ULL;
	__u64 carries = 0;

	WS_UNROLL
	for (__u32 i = 0; i < WS_BLOCK_WORDS; i++) {
		__u64 word = ((const __u64 *)block)[i] >> (i ? 0 : 8);

		carries |= (word ^ (word >> 7 & ones) * 0xff) + 2 * ones;
	}
	return (carries & ones << 7) != 0;
}

WS_BLOCK ws_block_survey(struct ws_work *work, const struct ws_packet *row, __u64 index)
{
	if (work && row && ws_block_in(row, index)->scale > work->block.top_scale)
		work->block.top_scale = ws_block_in(row, index)->scale;
	return 0;
}

WS_BLOCK ws_block_add(struct ws_work *work, const struct ws_packet *row, __u64 index)
{
	if (!work || !row)
		return 0;

	const struct ws_block *block = ws_block_in(row, index);
	__s64 weight = 1LL << WS_SCALES_KEPT >> ws_least(work->block.top_scale - block->scale, 63);

	WS_EACH_UNIT(i)
	work->block.sums[i] += block->units[i] * weight;
	if (WS_RARELY(ws_block_may_be_special(block))) {
		work->block.has_specials = 1;
		WS_EACH_UNIT(i)
		work->block.specials[i] |= ws_special_of[(__u8)block->units[i]];
	}
	return 0;
}

/* All ones if the number is negative. A branch here would cost the verifier a path for each. */
WS_INLINE __u64 ws_sign_mask(__s64 number)
{
	WS_OPAQUE(number);
	return number >> 63;
}

/* Returns how far the sums are shifted, and sets the block's scale. */
WS_BLOCK ws_block_choose_scale(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;

	struct ws_block_sum *sum = &work->block;
	__s64 base = (__s64)sum->top_scale - WS_SCALES_KEPT;
	__s64 scale = 0;
	__u64 most = 0;

	WS_EACH_UNIT(i)
	{
		__u64 finite = sum->sums[i] &= ws_sign_mask(sum->specials[i] - 1);
		__u64 magnitude = ws_negate_if(finite, ws_sign_mask((__s64)finite));

		most += (magnitude - most) & ws_sign_mask((__s64)(most - magnitude));
	}

	__u64 quotient = most / (work->divisor ?: 1);

	if (quotient) {
		__s64 shift = quotient < 64 ? 0 : (__s64)ws_top_bit(quotient) - 6;

		scale = base + shift + (quotient >> shift >= WS_MOST_UNITS);
	}
	scale = (__s64)ws_at_most(scale < 0 ? 0 : scale, WS_MOST_SCALE);
	ws_block_in(&work->packet, index)->scale = scale;
	return scale > base ? (int)(scale - base) : 0;
}

WS_BLOCK ws_block_round(struct ws_work *work, __u64 index, __u64 shift)
{
	if (!work)
		return 0;

	const struct ws_block_sum *sum = &work->block;
	struct ws_block *block = ws_block_in(&work->packet, index);
	__u64 unit = (__u64)(work->divisor ?: 1) << shift % 64;

	WS_EACH_UNIT(i)
	{
		__u64 sign = ws_sign_mask(sum->sums[i]);
		__u64 magnitude = ws_negate_if(sum->sums[i], sign);
		__u64 units = magnitude / unit;

		units -= ws_sign_mask((__s64)(unit - 2 * (magnitude - units * unit) - units % 2));
		/* Past the greatest scale, that is infinite. */
		block->units[i] = (__s8)ws_negate_if(ws_least(units, WS_INFINITE_UNITS), sign);
	}
	if (WS_RARELY(sum->has_specials)) {
		WS_EACH_UNIT(i)
		block->units[i] |= WS_UNITS_OF_SPECIALS >> 8 * (sum->specials[i] % 4);
	}
	return 0;
}
