/* Keys and values of the aggregator's maps. The agent writes stages; packets, most of the rest. */
#pragma once

#include "maps/address.h"
#include "maps/wire.h"

#define WS_MAX_STAGES 256
#define WS_MAX_PORTS 256
#define WS_JOB_NAME_BYTES 48

struct ws_stage_key {
	__u64 key;
	__u32 tree;
	__u32 level;
};

/* The stage that a packet is for. */
static inline struct ws_stage_key ws_stage_key_of(const struct ws_header *header)
{
	return (struct ws_stage_key){ header->key, header->tree,
				      header->level - ws_goes_down(header->kind) };
}

/* One node of a tree. Each of its slots has a row for every child, and one for the sum. */
struct ws_stage {
	char job[WS_JOB_NAME_BYTES];
	__u32 index; /* into the maps that have an entry for each stage */
	__u32 children;
	__u32 divisor; /* of an AVG: the job's ranks at level 1, and 1 above */
	__u32 slots;
	__u32 first_slot;
	__u32 first_row;
	__u32 has_parent;
	__u32 place;	  /* among its parent's children */
	__u32 limit_kbit; /* a second, at the root of a reserved tree; or 0 */
	__u32 meter;	  /* which the stages of one reservation share */
};

static inline __u32 ws_stage_rows(const struct ws_stage *stage)
{
	return stage->slots * (stage->children + 1);
}

struct ws_slot {
	__u64 arrived;	       /* children whose rows hold the chunk that is being gathered */
	__u32 finished_chunk;  /* whose result is stored */
	__u32 forwarded_chunk; /* whose partial sum has gone up */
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

enum ws_link_state {
	WS_LINK_SILENT,
	WS_LINK_OFFERED, /* a ticket has gone to the child's address */
	WS_LINK_PROVEN,	 /* and has come back from there */
	WS_LINK_READY,	 /* as have all the tickets of this stage and of those above it */
};

/* Between a stage and one of its children, or its parent. */
struct ws_link {
	struct ws_path path;
	__u64 ticket;
	enum ws_link_state state;
	__u16 words;	     /* of the longest welcome that has come */
	__u16 longest_frame; /* and in packets, of the longest frame of them */
	__u16 next_on_port;  /* the children behind one interface form a ring */
	__u16 takes_bundles;
	__u32 has_lanes;
};

#define WS_PARENT WS_MAX_CHILDREN /* the link after the children's */
#define WS_LINKS_PER_STAGE (WS_MAX_CHILDREN + 1)

/* For each interface of a stage, the child that gets the next copy. Probed from ifindex on. */
struct ws_cursors {
	struct ws_cursor {
		__u32 ifindex;
		__u32 child;
	} ports[WS_MAX_CHILDREN];
};

_Static_assert(sizeof(struct ws_stage_key) == 16, "hash keys have no padding");
_Static_assert(sizeof(struct ws_slot) == 16 && sizeof(struct ws_claim) == 8 &&
		       sizeof(struct ws_row) % 8 == 0 && sizeof(struct ws_link) == 88,
	       "mapped arrays have the stride of their values");
