/* Where slots, rows and links live: array maps for the BPF program, plain memory elsewhere. */
#pragma once

#include "bpf/work.h"

#ifdef __bpf__
#include "bpf/maps.h"
#define WS_POOL_ENTRY(pool, array, type, index)                                                    \
	((void)(pool), bpf_map_lookup_elem(&(array), &(index)))
#define ws_draw_ticket() ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32())
#else
#include "user/base/base.h"
#define ws_draw_ticket ws_random_u64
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

WS_INLINE struct ws_link *ws_link_at(const struct ws_pool *pool, __u32 stage_index, __u32 link)
{
	__u32 index = stage_index * WS_LINKS_PER_STAGE + link;

	return WS_POOL_ENTRY(pool, links, struct ws_link, index);
}

/* Where the chunks' count wraps, a stage whose slots are no power of two takes no more. */
WS_INLINE __u32 ws_slot_number(const struct ws_stage *stage, __u32 chunk)
{
	return (chunk - WS_FIRST_CHUNK) % stage->slots;
}

/* A slot's claims lie together. `child` may be the one after the last, for the sum. */
WS_INLINE __u32 ws_claim_index(const struct ws_stage *stage, __u32 slot_number, __u32 child)
{
	return stage->first_row + slot_number * (stage->children + 1) + child;
}

/* A child's rows lie together, since its chunks come in runs, and so the CPU can fetch ahead. */
WS_INLINE __u32 ws_row_index(const struct ws_stage *stage, __u32 slot_number, __u32 child)
{
	return stage->first_row + child * stage->slots + slot_number;
}

/* Of the slot in hand. */
WS_INLINE struct ws_row *ws_child_row(const struct ws_work *work, __u64 child)
{
	return ws_row_at(&work->pool, WS_READ(work->first_row) + child * WS_READ(work->row_step));
}

#ifndef __bpf__

#include <stdlib.h>

/* Readies a stage's slots for chunks from first_chunk on. No packet may be using them. */
static inline void ws_pool_prepare(const struct ws_pool *pool, const struct ws_stage *stage,
				   __u32 first_chunk)
{
	for (__u32 i = 0; i < stage->slots; i++) {
		__u32 number = ws_slot_number(stage, first_chunk + i);
		__u32 previous = first_chunk + i - stage->slots;

		*ws_slot_at(pool, stage->first_slot + number) =
			(struct ws_slot){ .finished_chunk = previous, .forwarded_chunk = previous };
		for (__u32 row = 0; row <= stage->children; row++)
			ws_claim_at(pool, ws_claim_index(stage, number, row))->chunk = previous;
	}
	for (__u32 link = 0; link < WS_LINKS_PER_STAGE; link++)
		*ws_link_at(pool, stage->index, link) = (struct ws_link){};
}

/* Plain memory for one stage. Returns whether there was enough; free it either way. */
static inline int ws_pool_allocate(struct ws_pool *pool, const struct ws_stage *stage)
{
	size_t rows = stage->first_row + ws_stage_rows(stage);

	*pool = (struct ws_pool){
		.slots = calloc(stage->first_slot + stage->slots, sizeof(struct ws_slot)),
		.claims = calloc(rows, sizeof(struct ws_claim)),
		.rows = calloc(rows, sizeof(struct ws_row)),
		.links = calloc(stage->index + 1, WS_LINKS_PER_STAGE * sizeof(struct ws_link)),
	};
	return pool->slots && pool->claims && pool->rows && pool->links;
}

static inline void ws_pool_free(struct ws_pool *pool)
{
	free(pool->slots);
	free(pool->claims);
	free(pool->rows);
	free(pool->links);
}

#endif
