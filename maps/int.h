/* In-band network telemetry: INT-MD v2.1 over UDP, whose fields are big-endian, and its maps. */
#pragma once

#include "maps/address.h"
#include "maps/wire.h"

#define WS_INT_SHIM 0x14 /* INT-MD, with the original UDP port; no version of ours is so high */
#define WS_INT_VERSION 0x20
#define WS_INT_DISCARD 0x08
#define WS_INT_HOPS_EXCEEDED 0x04
#define WS_INT_MTU_EXCEEDED 0x02
#define WS_INT_HOP_WORDS_MASK 0x1f

/* The shim and the MD header. Hops follow, the newest first, and then the payload. */
struct ws_int_header {
	__u8 shim;
	__u8 words; /* after the shim, up to the payload */
	__be16 original_port;
	__u8 flags;
	__u8 reserved;
	__u8 hop_words;
	__u8 hops_left;
	__be16 instructions;
	__be16 domain;
	__be16 domain_instructions;
	__be16 domain_flags;
} __attribute__((aligned(4)));

#define WS_INT_HEADER_WORDS 3 /* of `words` */

enum ws_int_instruction {
	WS_INT_NODE = 0x8000,
	WS_INT_PORTS = 0x4000,
	WS_INT_ARRIVAL = 0x0800,
	WS_INT_WIDE_PORTS = 0x0200,
	WS_INT_UTILISATION = 0x0100,
	WS_INT_TWO_WORDS = 0x0e00,  /* the instructions that take that many */
	WS_INT_COMPLEMENT = 0x0001, /* it comes after the domain's data */
};

#define WS_INT_DOMAIN 0x7773
#define WS_INT_OUR_INSTRUCTIONS (WS_INT_NODE | WS_INT_PORTS | WS_INT_ARRIVAL | WS_INT_UTILISATION)
#define WS_INT_OUR_DATA 0xc000
#define WS_INT_IS_PROBE 0x8000 /* a domain flag */
#define WS_INT_UNKNOWN 0xffffffffU
#define WS_INT_MOST_HOPS 6

/* What our instructions come to. */
struct ws_int_hop {
	__be32 node;
	__be16 in_port; /* interface indexes */
	__be16 out_port;
	__be32 arrival_ns[2]; /* on the node's own clock */
	__be32 out_mbit;
	__be32 busy_slots;
	__be32 probes; /* that have come this far along the trail */
};

/* A link, in one direction. */
struct ws_arc {
	struct ws_ip from;
	struct ws_ip to;
	__u64 number;
};

/* Each node on the trail readdresses a probe to the next. */
struct ws_probe {
	__u64 sent_ns;
	__u32 sequence;
	__u32 length;
	struct ws_arc arcs[WS_INT_MOST_HOPS];
};

#define WS_INT_MOST_BYTES 576 /* of a sample or a probe, from its IP header on */
#define WS_INT_ARC_COUNTERS 4096

/* The one entry of the map `node`. */
struct ws_int_node {
	__u32 id; /* 0 turns INT off */
	__u32 busy_slots;
	__u64 clock_offset_ns;
	__u64 probe_key;
};

/* In the ring buffer: a sample or a probe that was addressed to this box, with its stamp. */
struct ws_int_report {
	__u32 ifindex;
	__u16 bytes;
	__u16 is_sink;
	__u8 packet[WS_INT_MOST_BYTES];
};

_Static_assert(sizeof(struct ws_int_header) == 16 && sizeof(struct ws_int_hop) == 28,
	       "INT's layout");
_Static_assert(40 + 8 + sizeof(struct ws_int_header) +
			       WS_INT_MOST_HOPS * sizeof(struct ws_int_hop) +
			       sizeof(struct ws_header) + sizeof(struct ws_probe) <=
		       WS_INT_MOST_BYTES,
	       "a probe fits any MTU");
