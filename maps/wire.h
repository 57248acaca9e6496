/* The UDP payload that ranks and aggregators exchange. All fields are little-endian. */
#pragma once

#include <linux/types.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors cross the wire as they are");

#define WS_VERSION 3
#define WS_CONTROLLER_PORT 7470 /* TCP */
#define WS_AGGREGATOR_PORT 7471 /* UDP */
#define WS_METRICS_PORT 7472	/* TCP */

/* A payload is one to WS_MAX_WORDS 64-bit words, padded with zeros. */
#define WS_WORD_BYTES 8
#define WS_MAX_WORDS 180
#define WS_MAX_PAYLOAD_BYTES (1UL * WS_MAX_WORDS * WS_WORD_BYTES)
#define WS_MAX_CHILDREN 64

/*
 * Where the MTU allows, a frame holds several packets for one stage, all full but for the last.
 * Kernels have crashed on broadcasts of much over 3,000 bytes.
 */
#define WS_MAX_FRAME_PACKETS 6
#define WS_MAX_XDP_PACKETS 2

/* Just under the wrap, so that every job crosses it early. */
#define WS_FIRST_CHUNK 0xffffff80U

/*
 * A tree's stages are numbered by level, from 1 next to the ranks. A packet, going up or down,
 * carries the level of the stage above it. A stranger gets no answer longer than its packet.
 */
#define WS_MAX_LEVELS 4

enum ws_kind {
	WS_HELLO = 1,	 /* word 0: the last ticket that the sender got */
	WS_CONTRIBUTION, /* one child's chunk */
	WS_QUERY,	 /* asks who is missing from a chunk */
	WS_SAMPLE,	 /* a flow's companion, for INT to stamp; word 0: its sender's clock */
	WS_PROBE,	 /* the same for a trail of links: a struct ws_probe */
	WS_ZEROS,	 /* stands for a run of contributions: a struct ws_zeros */
	WS_WELCOME,	 /* word 0: a ticket, to be sent back as proof of the child's address */
	WS_RESULT,	 /* the reduced chunk */
	WS_MISMATCH,	 /* in place of a result: the children's calls differ */
	WS_STATUS,	 /* word 0: a bitmap of the missing children */
};

static inline int ws_goes_down(__u32 kind)
{
	return kind >= WS_WELCOME;
}

static inline int ws_is_greeting(__u32 kind)
{
	return kind == WS_HELLO || kind == WS_WELCOME;
}

/* Whether a status tells this child to send its chunk again: that, or the result, was lost. */
static inline int ws_status_wants(__u64 missing, __u32 child)
{
	return !missing || missing >> child % WS_MAX_CHILDREN & 1;
}

enum ws_type {
	WS_FLOAT32,
	WS_FLOAT64,
	WS_FLOAT16,
	WS_BFLOAT16,
	WS_INT8,
	WS_UINT8,
	WS_INT16,
	WS_UINT16,
	WS_INT32,
	WS_UINT32,
	WS_INT64,
	WS_UINT64,
	WS_TYPES
};

enum ws_op { WS_SUM, WS_AVG, WS_MIN, WS_MAX, WS_AND, WS_OR, WS_XOR, WS_BARRIER, WS_OPS };

enum ws_encoding {
	WS_PLAIN,
	WS_FROM_FLOAT32, /* plain bfloat16 to a stage; the ranks widen it again */
	WS_FROM_FLOAT64,
	WS_IN_BLOCKS, /* of any floating-point type */
	WS_ENCODINGS
};

/* Each value is a whole number of units of 2^(scale - 126), which is a normal float32. */
#define WS_BLOCK_VALUES 31
#define WS_MOST_SCALE 248
#define WS_MOST_UNITS 125 /* the scale is the least at which the greatest value is below this */
#define WS_INFINITE_UNITS 127
#define WS_NAN_UNITS (-128)

struct ws_block {
	__u8 scale;
	__s8 units[WS_BLOCK_VALUES];
};

#define WS_BLOCK_WORDS (sizeof(struct ws_block) / WS_WORD_BYTES)
#define WS_MAX_BLOCKS (WS_MAX_WORDS / WS_BLOCK_WORDS)

/* What all children must agree on for a chunk. */
struct ws_call {
	__u32 remaining; /* elements from this chunk to the end of the call, modulo 2^32 */
	__u8 type;
	__u8 op;
	__u8 encoding;
	__u8 last; /* the chunk ends the call */
};

/* What a sender saw in a floating-point chunk, so that the aggregator need not look. */
struct ws_range {
	__u8 lowest;  /* biased exponents of the nonzero values; a subnormal counts as 1 */
	__u8 highest; /* in blocks, only whether one of them may be infinite or NaN */
	__u8 negative_zero;
};

struct ws_query {
	__u32 stamp; /* the sender's own, echoed */
	__u32 trail; /* a byte for each stage that has passed it up: the child to answer */
};

/* A hello states what the child's path carries, and a ready stage's welcome what is agreed. */
struct ws_terms {
	__u32 link_state;
	__u8 frame_packets;
	__u8 has_lanes; /* the child may send from other ports too */
};

struct ws_header {
	__u8 version;
	__u8 kind;
	__u8 tree;
	__u8 level;
	__u32 chunk;
	__u64 key; /* random, and new for every plan */
	union {
		struct ws_call call;
		struct ws_query query; /* also in a status */
		struct ws_terms terms;
	};
	union {
		__u8 child;
		__u8 is_repeat; /* of a result */
	};
	struct ws_range range;
	__u32 checksum;
};

/* Chunks in a row whose bits are all zero. The header is the first's, but for its kind. */
#define WS_MOST_ZEROS 64

struct ws_zeros {
	__u32 stamp; /* as in a query */
	__u32 step;  /* by which `remaining` falls from one to the next */
	__u32 chunks;
	__u32 words; /* of each */
};

#define WS_ZEROS_WORDS (sizeof(struct ws_zeros) / WS_WORD_BYTES)

static inline int ws_zeros_are_sound(const struct ws_zeros *zeros, __u32 words)
{
	return words == WS_ZEROS_WORDS && zeros->chunks <= WS_MOST_ZEROS && zeros->words &&
	       zeros->words <= WS_MAX_WORDS;
}

/* That of the contribution at this place in the run, unsealed. */
static inline void ws_zeros_header(struct ws_header *header, const struct ws_header *first,
				   const struct ws_zeros *zeros, __u32 place)
{
	*header = *first;
	header->kind = WS_CONTRIBUTION;
	header->chunk += place;
	header->call.remaining -= place * zeros->step;
}

struct ws_packet {
	struct ws_header header;
	__u64 payload[WS_MAX_WORDS];
};

_Static_assert(sizeof(struct ws_call) == WS_WORD_BYTES, "a call fits one payload word");
_Static_assert(sizeof(struct ws_header) == 32, "header layout");
_Static_assert(sizeof(struct ws_packet) == 1500 - 20 - 8, "a full packet fills an MTU of 1500");

/* The payload words in a packet of this length, or 0 if it cannot be one of ours. */
static inline __u32 ws_payload_words(__u64 bytes)
{
	if (bytes <= sizeof(struct ws_header) || bytes > sizeof(struct ws_packet) ||
	    bytes % WS_WORD_BYTES)
		return 0;
	return (bytes - sizeof(struct ws_header)) / WS_WORD_BYTES;
}

static inline __u32 ws_packet_bytes(__u32 words)
{
	return sizeof(struct ws_header) + words * WS_WORD_BYTES;
}

/* With the Ethernet, IPv4 and UDP headers. */
static inline __u32 ws_frame_bytes(__u32 words)
{
	return 14 + 20 + 8 + ws_packet_bytes(words);
}

static inline int ws_is_float(__u32 type)
{
	return type <= WS_BFLOAT16;
}

static inline __u32 ws_type_bytes(__u32 type)
{
	if (ws_is_float(type))
		return type == WS_FLOAT32 ? 4 : type == WS_FLOAT64 ? 8 : 2;
	return 1U << ((type - WS_INT8) / 2);
}

static inline int ws_op_fits_type(__u32 op, __u32 type)
{
	if (type >= WS_TYPES || op >= WS_OPS)
		return 0;
	return ws_is_float(type) ? op <= WS_MAX : op != WS_AVG;
}
