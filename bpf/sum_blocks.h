/* The general sum of blocks: exact, over the greatest of their scales, and then rounded once. */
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
#define WS_EACH_BLOCK(index, work)                                                                 \
	WS_FOR(index, WS_READ((work)->words) / WS_BLOCK_WORDS, WS_MAX_BLOCKS, 1)

WS_INLINE struct ws_block *ws_block_in(const struct ws_packet *packet, __u64 index)
{
	return (struct ws_block *)packet->payload + index;
}

WS_BLOCK ws_blocks_start(struct ws_work *work)
{
	if (!work)
		return 0;
	WS_EACH_BLOCK(index, work)
		work->blocks.packed[index] = (struct ws_packed_sums){};
	return 0;
}

#define WS_SURVEY_STRIDE 9
_Static_assert(WS_MAX_BLOCKS % WS_SURVEY_STRIDE == 0, "strides stay inside a row");

WS_BLOCK ws_blocks_survey(struct ws_work *work, const struct ws_packet *row)
{
	if (!work || !row)
		return 0;
	WS_FOR(first, work->words / WS_BLOCK_WORDS, WS_MAX_BLOCKS, WS_SURVEY_STRIDE) {
		struct ws_packed_sums *packed = &work->blocks.packed[first];
		const struct ws_block *blocks = ws_block_in(row, first);

		WS_OPAQUE(packed);
		WS_OPAQUE(blocks);
		WS_UNROLL
		for (int i = 0; i < WS_SURVEY_STRIDE; i++) {
			__s64 shortfall = (__s64)(packed[i].top_scale - blocks[i].scale);

			WS_OPAQUE(shortfall);
			packed[i].top_scale -= shortfall & shortfall >> 63;
		}
	}
	return 0;
}

WS_INLINE __u64 ws_block_weight(const struct ws_block *block, __u64 top_scale)
{
	return 1ULL << WS_SCALES_KEPT >> ws_least(top_scale - block->scale, 63) % 64;
}

WS_VECTOR_BLOCK ws_block_add(struct ws_work *work, const struct ws_packet *row, __u64 index)
{
	if (!work || !row)
		return 0;
	index = ws_at_most(index, WS_MAX_BLOCKS - 1);

	const struct ws_block *block = ws_block_in(row, index);
	__s64 weight = (__s64)ws_block_weight(block, work->blocks.packed[index].top_scale);

	WS_OPAQUE(block);
	WS_EACH_UNIT(i)
		work->blocks.sums[i] += block->units[i] * weight;
	return 0;
}

/* All ones if the number is negative. A branch here would cost the verifier a path for each. */
WS_INLINE __u64 ws_sign_mask(__s64 number)
{
	WS_OPAQUE(number);
	return number >> 63;
}

/* Notes a row's infinities and NaNs, whose sums then have no say in the scale. */
WS_BLOCK ws_block_mark(struct ws_work *work, const struct ws_packet *row, __u64 index)
{
	if (!work || !row)
		return 0;
	index = ws_at_most(index, WS_MAX_BLOCKS - 1);
	WS_EACH_UNIT(i) {
		__u8 special = ws_special_of[(__u8)ws_block_in(row, index)->units[i]];

		work->blocks.specials[i] |= special;
		work->blocks.sums[i] &= ws_sign_mask(special - 1);
	}
	return 0;
}

WS_BLOCK ws_block_restore_specials(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;

	struct ws_block *block = ws_block_in(&work->packet, ws_at_most(index, WS_MAX_BLOCKS - 1));

	WS_EACH_UNIT(i)
		block->units[i] |= WS_UNITS_OF_SPECIALS >> 8 * (work->blocks.specials[i] % 4);
	return 0;
}

/* Returns how far the sums are shifted, and sets the block's scale. */
WS_BLOCK ws_block_choose_scale(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;
	index = ws_at_most(index, WS_MAX_BLOCKS - 1);

	const __s64 *sums = work->blocks.sums;
	__s64 base = (__s64)work->blocks.packed[index].top_scale - WS_SCALES_KEPT;
	__s64 scale = 0;
	__u64 most = 0;

	WS_OPAQUE(sums);
	WS_EACH_UNIT(i) {
		__u64 magnitude = ws_negate_if(sums[i], ws_sign_mask(sums[i]));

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
	index = ws_at_most(index, WS_MAX_BLOCKS - 1);

	const __s64 *sums = work->blocks.sums;
	struct ws_block *block = ws_block_in(&work->packet, index);
	__u64 unit = (__u64)(work->divisor ?: 1) << shift % 64;

	WS_OPAQUE(sums);
	WS_OPAQUE(block);
	if (unit > 1 && !(unit & (unit - 1)) && block->scale < WS_MOST_SCALE) { /* no division */
		__s64 almost_half = (__s64)(unit / 2 - 1);

		shift = ws_top_bit(unit) % 64;
		WS_EACH_UNIT(i)
			block->units[i] = (__s8)((sums[i] + almost_half + (sums[i] >> shift & 1)) >>
						 shift);
		return 0;
	}
	WS_EACH_UNIT(i) {
		__u64 sign = ws_sign_mask(sums[i]);
		__u64 magnitude = ws_negate_if(sums[i], sign);
		__u64 units = magnitude / unit;

		units -= ws_sign_mask((__s64)(unit - 2 * (magnitude - units * unit) - units % 2));
		/* Past the greatest scale, that is infinite. */
		block->units[i] = (__s8)ws_negate_if(ws_least(units, WS_INFINITE_UNITS), sign);
	}
	return 0;
}
