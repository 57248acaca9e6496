/* The scratch space in which one CPU, or one thread, handles one packet. */
#pragma once

#include "bpf/checksum.h"
#include "bpf/float.h"
#include "bpf/range.h"
#include "maps/state.h"

#define WS_MAX_ELEMENTS (WS_MAX_WORDS * 4) /* of a floating-point type */
#define WS_TILE 180			   /* elements that the general sum holds at once */
#define WS_LIMBS 8

/* Turns a float's bits into a fixed-point number: bits * scale + offset. */
struct ws_weight {
	__u64 scale;
	__u64 offset;
};

struct ws_narrow {
	struct ws_weight weights[512]; /* by sign and exponent */
	__s64 sums[WS_MAX_ELEMENTS];
	__s64 slack;
};

enum ws_special { WS_SAW_PLUS_INF = 1, WS_SAW_MINUS_INF = 2, WS_SAW_NAN = 3 };

struct ws_wide_element {
	__s64 limbs[WS_LIMBS]; /* 32 bits apart, with room for carries */
	__u32 top_exponent;
	__u32 specials;
};

struct ws_wide {
	struct ws_wide_element elements[WS_TILE];
	__u32 digits[2 + WS_LIMBS + 1];
};

/* One block's sums, in 16-bit lanes: of each word's even bytes, and of its odd ones. */
struct ws_packed_sums {
	__u64 lanes[WS_BLOCK_WORDS][2];
	__u64 weights; /* of all rows, ORed */
	__u64 top_scale;
};

struct ws_block_sums {
	struct ws_packed_sums packed[WS_MAX_BLOCKS];
	__s64 sums[WS_BLOCK_VALUES]; /* of the block in hand */
	__u64 magnitudes[WS_BLOCK_WORDS][2];
	__u64 span;
	__u8 specials[WS_BLOCK_VALUES];
};

/* Masks that treat a word as a vector of one type. */
struct ws_lanes {
	__u64 high;	  /* each lane's top bit */
	__u64 shift;	  /* from there to its bottom bit */
	__u64 float_high; /* `high` for floats, else 0 */
	__u64 flip;	  /* makes the wanted value the least, unsigned */
	__u64 nan_carry;  /* added to a magnitude, carries into `high` for a NaN */
	__u64 nan;
};

/* See bpf/pool.h. The BPF program leaves it empty. */
struct ws_pool {
	void *slots; /* typed pointers here would make clang drop those types from the maps' BTF */
	void *claims;
	void *rows;
	void *links;
};

struct ws_work {
	struct ws_packet packet; /* comes in as the request and leaves as the answer */
	struct ws_pool pool;
	__u32 words;
	__u32 children;
	__u32 last_child;
	__u32 divisor;	 /* 0 for a plain sum */
	__u32 first_row; /* of the slot in hand */
	__u32 row_step;	 /* from one child's to the next's */
	__u32 tile_start;
	__u32 tile_count;
	__u32 went_wide;
	__u32 answer_link; /* for an answer that goes to one */
	__u64 plain_sum;   /* see ws_checksum() */
	struct ws_range range;
	union {
		struct ws_narrow narrow;
		struct ws_wide wide;
		struct ws_block_sums blocks;
		struct ws_extent extent;
		struct {
			struct ws_lanes lanes;
			__u64 signs[WS_MAX_WORDS];
		};
	};
};

WS_INLINE __u64 ws_tile_start(struct ws_format format, const struct ws_work *work)
{
	return ws_at_most(work->tile_start, WS_MAX_WORDS * ws_per_word(format) - WS_TILE);
}

/* Returns the checksum that the packet should have. */
WS_BLOCK ws_work_checksum(struct ws_work *work)
{
	if (!work)
		return 0;
	return (int)ws_checksum(&work->packet.header, work->packet.payload, work->words,
				&work->plain_sum, 0);
}

/* Returns whether the packet is intact. Summing while copying hides the row's cache misses. */
WS_BLOCK ws_work_copy_checked(struct ws_work *work, struct ws_packet *to)
{
	if (!work || !to)
		return 0;
	if (WS_ARRIVES_CHECKED) {
		__builtin_memcpy(to, &work->packet, ws_packet_bytes(work->words));
		return 1;
	}
	to->header = work->packet.header;
	return ws_checksum(&work->packet.header, work->packet.payload, work->words,
			   &work->plain_sum, to->payload) == work->packet.header.checksum;
}

WS_INLINE int ws_work_is_intact(struct ws_work *work)
{
	return WS_ARRIVES_CHECKED || (__u32)ws_work_checksum(work) == work->packet.header.checksum;
}

WS_BLOCK ws_copy_packet(struct ws_packet *to, const struct ws_packet *from, __u64 words)
{
	if (!to || !from)
		return 0;
	to->header = from->header;
	WS_EACH_WORD(i, words)
		to->payload[i] = from->payload[i];
	return 0;
}
