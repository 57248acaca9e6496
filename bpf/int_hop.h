/* One node's INT metadata, for whatever instructions a packet has. XDP sees no queue and no
 * departure. */
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/portable.h"
#include "maps/int.h"

#define WS_HOP_ROOM 32 /* words */

struct ws_hop_facts {
	__u64 arrival_ns;
	__u32 node;
	__u32 in_port;
	__u32 out_port;
	__u32 out_mbit;
	__u32 busy_slots;
	__u32 probes;
};

WS_INLINE __u32 ws_count_bits(__u32 bits)
{
	bits -= bits >> 1 & 0x5555;
	bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
	bits = (bits + (bits >> 4)) & 0x0f0f;
	return (bits + (bits >> 8)) & 0x1f;
}

/* The words of the instructions that come before this one. */
WS_INLINE __u32 ws_words_before(__u32 instructions, __u32 instruction)
{
	__u32 earlier = instructions & -(instruction << 1);

	return ws_count_bits(earlier) + ws_count_bits(earlier & WS_INT_TWO_WORDS);
}

WS_INLINE void ws_hop_put(__be32 *hop, __u64 at, __u32 value)
{
	WS_OPAQUE(at);
	hop[at % WS_HOP_ROOM] = bpf_htonl(value);
}

WS_INLINE __u32 ws_short_port(__u32 ifindex)
{
	return ifindex > 0xffff ? 0xffff : ifindex;
}

/* Returns whether the header's words for a hop hold what it asks for. */
WS_INLINE int ws_hop_write(__be32 hop[WS_HOP_ROOM], const struct ws_int_header *header,
			   const struct ws_hop_facts *facts)
{
	__u32 wanted = bpf_ntohs(header->instructions);
	__u32 end = ws_words_before(wanted, WS_INT_COMPLEMENT);

	__builtin_memset(hop, 0xff, WS_HOP_ROOM * sizeof(*hop));
	if (wanted & WS_INT_NODE)
		ws_hop_put(hop, 0, facts->node);
	if (wanted & WS_INT_PORTS)
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_PORTS),
			   ws_short_port(facts->in_port) << 16 | ws_short_port(facts->out_port));
	if (wanted & WS_INT_ARRIVAL) {
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_ARRIVAL), facts->arrival_ns >> 32);
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_ARRIVAL) + 1, facts->arrival_ns);
	}
	if (wanted & WS_INT_WIDE_PORTS) {
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_WIDE_PORTS), facts->in_port);
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_WIDE_PORTS) + 1, facts->out_port);
	}
	if (wanted & WS_INT_UTILISATION)
		ws_hop_put(hop, ws_words_before(wanted, WS_INT_UTILISATION), facts->out_mbit);
	if (header->domain == bpf_htons(WS_INT_DOMAIN) &&
	    header->domain_instructions == bpf_htons(WS_INT_OUR_DATA)) {
		ws_hop_put(hop, end++, facts->busy_slots);
		ws_hop_put(hop, end++, facts->probes);
	}
	return end + (wanted & WS_INT_COMPLEMENT) <= (header->hop_words & WS_INT_HOP_WORDS_MASK);
}
