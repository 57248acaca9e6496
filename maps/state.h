/* Keys and values of the aggregator's maps. The agent writes trees and children; packets, the rest.
 */
#pragma once

#include "maps/wire.h"

#define WS_MAX_TREES 256
#define WS_MAX_PORTS 256
#define WS_JOB_NAME_BYTES 48

struct ws_tree_key {
	__u64 key;
	__u32 plan;
	__u32 tree;
};

/* One job's lease: `slots` slots, each with a row for every child and one for the result. */
struct ws_tree {
	char job[WS_JOB_NAME_BYTES];
	__u32 index; /* into the maps that have an entry for each tree */
	__u32 children;
	__u32 divisor; /* of an AVG */
	__u32 slots;   /* the window: a power of two, so that chunk numbers may wrap */
	__u32 first_slot;
	__u32 first_row;
};

static inline __u32 ws_tree_rows(const struct ws_tree *tree)
{
	return tree->slots * (tree->children + 1);
}

struct ws_slot {
	__u64 arrived;	      /* children whose rows hold the chunk that is being gathered */
	__u32 finished_chunk; /* whose result is stored */
	__u32 unused;
};

/* One for each row, but apart from it, so that a slot's claims share a cache line. */
struct ws_claim {
	__u32 chunk; /* the latest that the row has taken */
	__u32 unused;
};

struct ws_row {
	__u64 words;
	struct ws_packet packet;
};

/* The way back to a sender, as its own packet showed it. Addresses are in network order. */
struct ws_path {
	__u32 ifindex;
	__u8 local_mac[6];
	__u8 remote_mac[6];
	__be32 local_ip;
	__be32 remote_ip;
	__be16 remote_port;
	__u16 unused;
};

/* What a ticket stands for. */
struct ws_greeting {
	__u64 key;
	__u32 child;
	struct ws_path path;
};

struct ws_child {
	struct ws_path path;
	__u32 next_on_port; /* the children behind one interface form a ring */
};

static inline __u32 ws_child_index(__u32 tree_index, __u32 child)
{
	return tree_index * WS_MAX_CHILDREN + child;
}

struct ws_cursor_key {
	__u32 tree_index;
	__u32 ifindex;
};

_Static_assert(sizeof(struct ws_tree_key) == 16, "hash keys have no padding");
_Static_assert(sizeof(struct ws_slot) == 16 && sizeof(struct ws_claim) == 8 &&
		       sizeof(struct ws_row) % 8 == 0,
	       "mapped arrays have the stride of their values");
_Static_assert(sizeof(struct ws_greeting) == 40 && sizeof(struct ws_child) == 32, "map layout");
