/* Finds the exponent range that a contribution's header states. */
#pragma once

#include "bpf/float.h"

/* Each is a least value, so that one branch-free operation serves for all. */
struct ws_extent {
	__u32 below_least; /* a magnitude less 1: zero wraps round to the top, and is passed over */
	__u32 not_greatest;
	__u32 from_negative_zero;
};

#define WS_EMPTY_EXTENT ((struct ws_extent){ ~0U, ~0U, ~0U })

/* `values` may sit at any address. */
WS_INLINE void ws_extent_add(struct ws_format format, struct ws_extent *extent, const void *values,
			     __u32 count)
{
	const __u32 sign = ws_sign_bit(format);
	struct ws_extent seen = *extent;

	WS_UNROLL
	for (__u32 i = 0; i < count; i++) {
		__u32 bits = format.bits == 32 ? ((const ws_loose_u32 *)values)[i] :
						 ((const ws_loose_u16 *)values)[i];
		__u32 magnitude = bits & (sign - 1);

		seen.below_least = ws_least(seen.below_least, magnitude - 1);
		seen.not_greatest = ws_least(seen.not_greatest, ~magnitude);
		seen.from_negative_zero = ws_least(seen.from_negative_zero, bits ^ sign);
	}
	*extent = seen;
}

/* Only sums of 16- and 32-bit floats have one. But for blocks, the rest state WS_NO_RANGE. */
WS_INLINE int ws_has_range(struct ws_call call)
{
	return ws_is_float(call.type) && call.type != WS_FLOAT64 && call.op <= WS_AVG &&
	       call.encoding != WS_IN_BLOCKS;
}

#define WS_NO_RANGE ((struct ws_range){ .lowest = 255, .negative_zero = 1 })

WS_INLINE struct ws_range ws_extent_range(struct ws_format format, const struct ws_extent *extent)
{
	struct ws_range range = { .lowest = 255, .negative_zero = !extent->from_negative_zero };

	if (~extent->not_greatest) {
		range.lowest = ws_exponent(format, extent->below_least + 1) ?: 1;
		range.highest = ws_exponent(format, ~extent->not_greatest) ?: 1;
	}
	return range;
}

/* `highest` is 1 if any unit is within 2 of wrapping, as the infinities and NaN are, and else 0. */
WS_INLINE struct ws_range ws_range_of_blocks(const __u64 *payload, __u64 words)
{
	const __u64 ones = 0x0101010101010101ULL;
	__u64 carries = 0;

	WS_FOR(index, words / WS_BLOCK_WORDS, WS_MAX_BLOCKS, 1) {
		WS_UNROLL
		for (__u64 i = 0; i < WS_BLOCK_WORDS; i++) {
			__u64 word = payload[index * WS_BLOCK_WORDS + i] & (i ? ~0ULL : ~0xffULL);

			carries |= (word ^ (word >> 7 & ones) * 0xff) + 2 * ones;
		}
	}
	return (struct ws_range){ .highest = ws_nonzero(carries & ones << 7) };
}
