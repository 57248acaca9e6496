/* Where slots and rows live: array maps for the BPF program, plain memory for everyone else. */
#pragma once

#include "bpf/work.h"

#ifdef __bpf__
#include "bpf/maps.h"
#define WS_POOL_ENTRY(pool, array, type, index)                                                    \
	((void)(pool), bpf_map_lookup_elem(&(array), &(index)))
#else
#define WS_POOL_ENTRY(pool, array, type, index) ((type *)(pool)->array + (index))
#endif

WS_INLINE struct ws_slot *ws_slot_at(const struct ws_pool *pool, __u32 index)
{
	return WS_POOL_ENTRY(pool, slots, struct ws_slot, index);
}

WS_INLINE struct ws_claim *ws_claim_at(const struct ws_pool *pool, __u32 index)
{
	return WS_POOL_ENTRY(pool, claims, struct ws_claim, index);
}

WS_INLINE struct ws_row *ws_row_at(const struct ws_pool *pool, __u32 index)
{
	return WS_POOL_ENTRY(pool, rows, struct ws_row, index);
}

WS_INLINE __u32 ws_slot_index(const struct ws_tree *tree, __u32 chunk)
{
	return tree->first_slot + (chunk & (tree->slots - 1));
}

WS_INLINE __u32 ws_first_row(const struct ws_tree *tree, __u32 chunk)
{
	return tree->first_row + (chunk & (tree->slots - 1)) * (tree->children + 1);
}

#ifndef __bpf__

#include <stdlib.h>

/* Readies a tree's slots for chunks from first_chunk on. No packet may be using them. */
static inline void ws_pool_prepare(const struct ws_pool *pool, const struct ws_tree *tree,
				   __u32 first_chunk)
{
	for (__u32 i = 0; i < tree->slots; i++) {
		__u32 previous = first_chunk + i - tree->slots;

		*ws_slot_at(pool, ws_slot_index(tree, previous)) =
			(struct ws_slot){ .finished_chunk = previous };
		for (__u32 row = 0; row < tree->children; row++)
			ws_claim_at(pool, ws_first_row(tree, previous) + row)->chunk = previous;
	}
}

/* A pool in plain memory. Returns whether there was enough; free it either way. */
static inline int ws_pool_allocate(struct ws_pool *pool, __u32 slots, __u32 rows)
{
	*pool = (struct ws_pool){ .slots = calloc(slots, sizeof(struct ws_slot)),
				  .claims = calloc(rows, sizeof(struct ws_claim)),
				  .rows = calloc(rows, sizeof(struct ws_row)) };
	return pool->slots && pool->claims && pool->rows;
}

static inline void ws_pool_free(struct ws_pool *pool)
{
	free(pool->slots);
	free(pool->claims);
	free(pool->rows);
}

#endif
