/* The UDP payload that ranks and aggregators exchange. All fields are little-endian. */
#pragma once

#include <linux/types.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors cross the wire as they are");

#define WS_VERSION 1
#define WS_CONTROLLER_PORT 7470 /* TCP */
#define WS_AGGREGATOR_PORT 7471 /* UDP */

/* A payload is one to WS_MAX_WORDS 64-bit words, padded with zeros. */
#define WS_WORD_BYTES 8
#define WS_MAX_WORDS 180
#define WS_MAX_CHILDREN 64

/* Just under the wrap, so that every job crosses it early. */
#define WS_FIRST_CHUNK 0xffffff80U

/* No answer is longer than the packet that asked for it. */
enum ws_kind {
	WS_HELLO = 1,	 /* asks for a ticket that proves the sender's address */
	WS_WELCOME,	 /* word 0: the ticket */
	WS_CONTRIBUTION, /* one child's chunk */
	WS_RESULT,	 /* the reduced chunk */
	WS_MISMATCH,	 /* in place of a result: child 0's call, and in word 0 that of `child` */
	WS_QUERY,	 /* asks who is missing from a chunk; `remaining` is echoed */
	WS_STATUS,	 /* word 0: a bitmap of the missing children */
};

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

enum ws_encoding { WS_PLAIN, WS_ENCODINGS };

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
	__u8 lowest; /* biased exponents of the nonzero values; a subnormal counts as 1 */
	__u8 highest;
	__u8 negative_zero;
};

struct ws_header {
	__u8 version;
	__u8 kind;
	__u8 plan;
	__u8 tree;
	__u32 chunk;
	__u64 key;
	struct ws_call call;
	__u8 child : 6;
	__u8 next_plan_ready : 1; /* the sender holds plan + 1; in a result, every child does */
	__u8 reserved : 1;
	struct ws_range range;
	__u32 checksum;
};

struct ws_packet {
	struct ws_header header;
	__u64 payload[WS_MAX_WORDS];
};

_Static_assert(sizeof(struct ws_call) == WS_WORD_BYTES, "a call fits one payload word");
_Static_assert(sizeof(struct ws_header) == 32, "header layout");
_Static_assert(sizeof(struct ws_packet) == 1500 - 20 - 8, "a full packet fills an MTU of 1500");

/* The payload words in a UDP payload of this length, or 0 if it cannot be one of ours. */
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
