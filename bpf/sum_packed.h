/*
 * The fast sum of blocks. Where their scales lie close together, the exact sums fit 16 bits, and a
 * word holds four. Units get a bias, so that no lane is negative and none borrows from the next.
 */
#pragma once

#include "bpf/sum_blocks.h"

#define WS_LANE_ONES 0x0001000100010001ULL
#define WS_LANE_MIDDLE 0x8000ULL
#define WS_EVEN_BYTES (0xff * WS_LANE_ONES)
#define WS_BYTE_ONES (0x101 * WS_LANE_ONES)
#define WS_LEAST_SPAN 4 /* with less, too few blocks fit */

#define WS_EACH_HALF(word, odd)                                                                    \
	WS_UNROLL                                                                                  \
	for (__u64 word##_half = 0, (word) = 0, (odd) = 0; word##_half < 2 * WS_BLOCK_WORDS;       \
	     word##_half++, (word) = word##_half / 2, (odd) = word##_half % 2)

/* How far a row's scale may lie below the greatest. */
WS_INLINE __u64 ws_packed_span(__u64 children)
{
	return 8 - ws_top_bit(2 * children - 1);
}

/* The scale's own byte counts as a zero, so its lane gathers the bias. */
WS_VECTOR_BLOCK ws_packed_add(struct ws_work *work, const struct ws_packet *row)
{
	if (!work || !row)
		return 0;

	__u64 spare_bits = (WS_SCALES_KEPT - work->blocks.span) % 64;

	WS_EACH_BLOCK(index, work) {
		struct ws_packed_sums *sums = &work->blocks.packed[index];
		const __u64 *words = &row->payload[index * WS_BLOCK_WORDS];

		WS_OPAQUE(sums);
		WS_OPAQUE(words);

		__u64 weight = ws_block_weight((const struct ws_block *)words, sums->top_scale);

		sums->weights |= weight;
		weight >>= spare_bits;
		WS_UNROLL
		for (__u64 i = 0; i < WS_BLOCK_WORDS; i++) {
			__u64 units = (words[i] & (i ? ~0ULL : ~0xffULL)) ^ 0x80 * WS_BYTE_ONES;

			sums->lanes[i][0] += (units & WS_EVEN_BYTES) * weight;
			sums->lanes[i][1] += (units >> 8) * weight; /* with the even ones between */
		}
	}
	return 0;
}

/* Returns whether the lanes hold the block's sums, and if so gives each the bias WS_LANE_MIDDLE. */
WS_BLOCK ws_packed_settle(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;

	struct ws_packed_sums *sums = &work->blocks.packed[ws_at_most(index, WS_MAX_BLOCKS - 1)];
	__u64 more_bias = (WS_LANE_MIDDLE - (__u16)sums->lanes[0][0]) * WS_LANE_ONES;

	if (sums->weights << (64 - WS_SCALES_KEPT + work->blocks.span) % 64)
		return 0;
	WS_UNROLL
	for (__u64 i = 0; i < WS_BLOCK_WORDS; i++) {
		sums->lanes[i][1] += more_bias - (sums->lanes[i][0] >> 16 << 8);
		sums->lanes[i][0] += more_bias;
	}
	return 1;
}

/* The least shift from 0 up that takes all sums below WS_MOST_UNITS, or -1 if all are zero. */
WS_INLINE __s64 ws_packed_shift(struct ws_block_sums *blocks, const struct ws_packed_sums *sums)
{
	__u64 any = 0;
	__u64 carries = 0;

	WS_EACH_HALF(word, odd)
	{
		__u64 lanes = sums->lanes[word][odd] ^ WS_LANE_MIDDLE * WS_LANE_ONES;
		__u64 negative = lanes >> 15 & WS_LANE_ONES;

		any |= blocks->magnitudes[word][odd] = (lanes ^ negative * 0xffff) + negative;
		WS_OPAQUE(any);
	}
	any |= any >> 32;
	any = (__u16)(any | any >> 16);
	if (any < 64)
		return any ? 0 : -1;

	__u64 shift = (ws_top_bit(any) - 6) % 16;
	__u64 room = (WS_LANE_MIDDLE - (WS_MOST_UNITS << shift)) * WS_LANE_ONES;

	WS_EACH_HALF(word, odd)
	carries |= WS_READ(blocks->magnitudes[word][odd]) + room;
	return (__s64)(shift + ws_nonzero(carries & WS_LANE_MIDDLE * WS_LANE_ONES));
}

/* Returns whether it could: the scale must be an ordinary one, and a mean need no division. */
WS_BLOCK ws_packed_round(struct ws_work *work, __u64 index)
{
	if (!work || work->divisor & (work->divisor - 1))
		return 0;
	index = ws_at_most(index, WS_MAX_BLOCKS - 1);

	const struct ws_packed_sums *sums = &work->blocks.packed[index];
	__u64 *words = &work->packet.payload[index * WS_BLOCK_WORDS];
	__s64 shift = ws_packed_shift(&work->blocks, sums);
	__u64 scale = sums->top_scale - work->blocks.span + shift - ws_top_bit(work->divisor ?: 1);

	if (shift < 0) {
		*(struct ws_block *)__builtin_assume_aligned(words,
							     WS_WORD_BYTES) = (struct ws_block){};
		return 1;
	}
	if (!shift || shift > 8 || scale >= WS_MOST_SCALE)
		return 0;

	__u64 almost_half = ((1ULL << (shift - 1)) - 1) * WS_LANE_ONES;
	__u64 bias = (__u8)(WS_LANE_MIDDLE >> shift) * WS_BYTE_ONES;

	WS_UNROLL
	for (__u64 i = 0; i < WS_BLOCK_WORDS; i++) {
		__u64 units = 0;

		WS_UNROLL
		for (int odd = 0; odd < 2; odd++) {
			__u64 lanes = WS_READ(sums->lanes[i][odd]);

			lanes += almost_half + (lanes >> shift & WS_LANE_ONES);
			units |= (lanes >> shift & WS_EVEN_BYTES) << 8 * odd;
		}
		words[i] = units ^ bias;
	}
	words[0] |= scale;
	return 1;
}

/* Hands the sums over to the general rounding. */
WS_BLOCK ws_packed_widen(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;

	const struct ws_packed_sums *sums =
		&work->blocks.packed[ws_at_most(index, WS_MAX_BLOCKS - 1)];
	__u64 spare_bits = (WS_SCALES_KEPT - work->blocks.span) % 64;

	WS_EACH_UNIT(i) {
		const int byte = i + 1;
		__u64 lane = ((const __u16 *)&sums->lanes[byte / 8][byte % 2])[byte % 8 / 2];

		work->blocks.sums[i] = (__s64)((lane - WS_LANE_MIDDLE) << spare_bits);
	}
	return 0;
}
