/*
 * The fastest exact sum, for userspace, where there is floating point and the compiler can use
 * vectors. It takes only chunks on which no addition rounds and nothing is subnormal, and rounds
 * with integers, so the program's floating-point modes neither matter nor change.
 */
#pragma once

#include "bpf/pool.h"

#define WS_DOUBLE_SLACK 10  /* a double has so many bits fewer than the narrow sum's 63 */
#define WS_DOUBLE_MARGIN 33 /* binades at either end: for cancellation and a mean, or carries */

union ws_single {
	__u32 bits;
	float value;
};

union ws_double {
	double value;
	__u64 bits;
};

WS_INLINE void ws_doubles_sum_as(struct ws_format format, struct ws_work *work)
{
	const __u64 dropped = 52 - format.fraction_bits;
	const __u64 rebias = (1023ULL - 127 + ws_top_bit(work->divisor ?: 1)) << 52;
	const __u64 count = work->words * ws_per_word(format);
	double sums[WS_MAX_ELEMENTS];

	__builtin_memset(sums, 0, count * sizeof(*sums));
	for (__u32 child = 0; child < work->children; child++) {
		const __u64 *row = ws_child_row(work, child)->packet.payload;

		for (__u64 i = 0; i < count; i++)
			sums[i] += (union ws_single){ ws_load(format, row, i)
						      << (32 - format.bits) }
					   .value;
	}
	for (__u64 i = 0; i < count; i++) {
		__u64 bits = (union ws_double){ sums[i] }.bits;
		__u64 magnitude = bits << 1 >> 1;
		__u64 nearly_half = (1ULL << (dropped - 1)) - 1 + (bits >> dropped & 1);
		__u64 rounded = (magnitude - rebias + nearly_half) >> dropped;

		ws_store(format, work->packet.payload, i,
			 magnitude ? rounded | bits >> 63 << (format.bits - 1) : 0);
	}
}

/* Returns whether it could. The narrow sum's slack must be known. */
WS_VECTOR_BLOCK ws_doubles_sum(struct ws_work *work)
{
	__u8 type = work->packet.header.call.type;

	if (type == WS_FLOAT16 || work->narrow.slack < WS_DOUBLE_SLACK ||
	    work->range.lowest <= WS_DOUBLE_MARGIN ||
	    work->range.highest >= 255 - WS_DOUBLE_MARGIN || work->divisor & (work->divisor - 1))
		return 0;
	if (type == WS_FLOAT32)
		ws_doubles_sum_as(ws_format_of(WS_FLOAT32), work);
	else
		ws_doubles_sum_as(ws_format_of(WS_BFLOAT16), work);
	return 1;
}
