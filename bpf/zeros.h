/*
 * A run of zeros in XDP. A result needs a full frame to leave in, so the run fills its child's rows
 * only while another child is still to come. From the first chunk where none is, it is refused.
 */
#pragma once

#include "bpf/slot.h"

/* Returns whether the chunk at this place in the run needs nothing more from the child. */
WS_BLOCK ws_slot_take_zero(const struct ws_stage *stage, struct ws_work *work, __u32 place)
{
	if (!stage || !work)
		return 0;

	const struct ws_header *first = &work->packet.header;
	const struct ws_zeros *zeros = (const struct ws_zeros *)work->packet.payload;
	__u32 chunk = first->chunk + place;
	__u32 previous = chunk - stage->slots;
	__u32 number = ws_slot_number(stage, chunk);
	struct ws_slot *slot = ws_slot_at(&work->pool, stage->first_slot + number);
	struct ws_row *row = ws_row_at(&work->pool, ws_row_index(stage, number, first->child));
	struct ws_claim *claim = ws_claim_at(&work->pool,
					     ws_claim_index(stage, number, first->child));

	if (!slot || !row || !claim)
		return 0;
	if (WS_READ(slot->finished_chunk) != previous ||
	    ws_swap_if(&claim->chunk, previous, chunk) != previous)
		return 1; /* a copy, or stale */
	row->words = zeros->words;
	ws_zeros_header(&row->packet.header, first, zeros, place);
	WS_EACH_WORD(i, zeros->words)
		row->packet.payload[i] = 0;

	__u64 before = WS_READ(slot->arrived);
	__u64 after = before | 1ULL << first->child % WS_MAX_CHILDREN;

	if (after != ws_everyone(stage) &&
	    __sync_val_compare_and_swap(&slot->arrived, before, after) == before)
		return 1;
	ws_swap_if(&claim->chunk, chunk, previous);
	return 0;
}

/* A refusal is a status, by which only this child is missing. A meter counts only whole chunks. */
WS_INLINE enum ws_outcome ws_slots_take_zeros(const struct ws_stage *stage, struct ws_work *work)
{
	struct ws_header *header = &work->packet.header;
	const struct ws_zeros *zeros = (const struct ws_zeros *)work->packet.payload;

	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	if (!ws_zeros_are_sound(zeros, work->words) || stage->limit_kbit)
		return WS_DROP_UNSUPPORTED;
	WS_FOR(place, zeros->chunks, WS_MOST_ZEROS, 1) {
		if (ws_slot_take_zero(stage, work, place))
			continue;
		header->kind = WS_STATUS;
		header->chunk += place;
		header->query = (struct ws_query){ .stamp = zeros->stamp };
		work->packet.payload[0] = 1ULL << header->child % WS_MAX_CHILDREN;
		return WS_QUERIED;
	}
	return WS_STORED;
}
