/* Where slots and rows live: array maps for the BPF program, plain memory for everyone else. */
#pragma once

#include "bpf/work.h"

#ifdef __bpf__

#include "bpf/maps.h"

WS_INLINE struct ws_slot *ws_slot_at(const struct ws_pool *pool, __u32 index)
{
	(void)pool;
	return bpf_map_lookup_elem(&slots, &index);
}

WS_INLINE struct ws_row *ws_row_at(const struct ws_pool *pool, __u32 index)
{
	(void)pool;
	return bpf_map_lookup_elem(&rows, &index);
}

#else

WS_INLINE struct ws_slot *ws_slot_at(const struct ws_pool *pool, __u32 index)
{
	return (struct ws_slot *)pool->slots + index;
}

WS_INLINE struct ws_row *ws_row_at(const struct ws_pool *pool, __u32 index)
{
	return (struct ws_row *)pool->rows + index;
}

#endif

WS_INLINE __u32 ws_slot_index(const struct ws_tree *tree, __u32 chunk)
{
	return tree->first_slot + (chunk & (tree->slots - 1));
}

WS_INLINE __u32 ws_first_row(const struct ws_tree *tree, __u32 chunk)
{
	return tree->first_row + (chunk & (tree->slots - 1)) * (tree->children + 1);
}

#ifndef __bpf__

/* Readies a tree's slots for chunks from first_chunk on. No packet may be using them. */
static inline void ws_pool_prepare(const struct ws_pool *pool, const struct ws_tree *tree,
				   __u32 first_chunk)
{
	for (__u32 i = 0; i < tree->slots; i++) {
		__u32 previous = first_chunk + i - tree->slots;

		*ws_slot_at(pool, ws_slot_index(tree, previous)) =
			(struct ws_slot){ .finished_chunk = previous };
		for (__u32 row = 0; row <= tree->children; row++)
			*ws_row_at(pool, ws_first_row(tree, previous) + row) =
				(struct ws_row){ .claimed_chunk = previous };
	}
}

#endif
