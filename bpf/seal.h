/* What senders and receivers in userspace compute: a chunk's exponent range and its checksum. */
#pragma once

#include "bpf/checksum.h"
#include "bpf/float.h"

#define WS_EMPTY_RANGE ((struct ws_range){ .lowest = 255 })

/* `values` may sit at any address. */
WS_INLINE struct ws_range ws_range_in(struct ws_format format, const void *values, __u32 count)
{
	const __u32 sign = ws_sign_bit(format);
	__u32 below_least = ~0U; /* zero wraps round to the top, and so is passed over */
	__u32 greatest = 0;
	__u32 negative_zero = 0;

	for (__u32 i = 0; i < count; i++) {
		__u32 bits = format.bits == 32 ? ((const ws_loose_u32 *)values)[i] :
						 ((const ws_loose_u16 *)values)[i];
		__u32 magnitude = bits & (sign - 1);

		below_least = magnitude - 1 < below_least ? magnitude - 1 : below_least;
		greatest = magnitude > greatest ? magnitude : greatest;
		negative_zero |= bits == sign;
	}

	struct ws_range range = WS_EMPTY_RANGE;

	range.negative_zero = negative_zero;
	if (greatest) {
		range.lowest = ws_exponent(format, below_least + 1) ?: 1;
		range.highest = ws_exponent(format, greatest) ?: 1;
	}
	return range;
}

static inline struct ws_range ws_range_of(struct ws_call call, const void *values, __u32 words)
{
	if (!ws_is_float(call.type) || call.op > WS_AVG)
		return WS_EMPTY_RANGE;
	switch (call.type) {
	case WS_FLOAT32:
		return ws_range_in(ws_format_of(WS_FLOAT32), values, 2 * words);
	case WS_FLOAT16:
		return ws_range_in(ws_format_of(WS_FLOAT16), values, 4 * words);
	case WS_BFLOAT16:
		return ws_range_in(ws_format_of(WS_BFLOAT16), values, 4 * words);
	default: /* float64 never takes the fast sum, and is not searched for -0 */
		return (struct ws_range){ .lowest = 255, .negative_zero = 1 };
	}
}

static inline void ws_seal(struct ws_header *header, const void *payload, __u32 words)
{
	__u64 plain_sum;

	if (header->kind == WS_CONTRIBUTION)
		header->range = ws_range_of(header->call, payload, words);
	header->checksum = ws_checksum(header, payload, words, &plain_sum, 0);
}

/* The payload words of a datagram, or 0 unless it is an undamaged packet of our version. */
static inline __u32 ws_intact_words(const struct ws_packet *packet, __u64 bytes)
{
	__u32 words = ws_payload_words(bytes);
	__u64 plain_sum;

	if (!words || packet->header.version != WS_VERSION ||
	    packet->header.checksum !=
		    ws_checksum(&packet->header, packet->payload, words, &plain_sum, 0))
		return 0;
	return words;
}
