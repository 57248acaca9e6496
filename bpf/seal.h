/* What senders and receivers in userspace compute: a chunk's exponent range and its checksum. */
#pragma once

#include "bpf/checksum.h"
#include "bpf/range.h"

WS_IN_VECTORS struct ws_range ws_range_of(struct ws_call call, const void *values, __u32 words)
{
	struct ws_extent extent = WS_EMPTY_EXTENT;

	if (call.encoding == WS_IN_BLOCKS)
		return ws_range_of_blocks(values, words);
	if (!ws_has_range(call))
		return WS_NO_RANGE;
	if (call.type == WS_FLOAT32)
		ws_extent_add(ws_format_of(WS_FLOAT32), &extent, values, 2 * words);
	else /* the 16-bit formats have the same sign bit */
		ws_extent_add(ws_format_of(WS_FLOAT16), &extent, values, 4 * words);
	return ws_extent_range(ws_format_of(call.type), &extent);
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
