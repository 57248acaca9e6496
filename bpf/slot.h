/*
 * The slot machine: what a packet does to its slot, and what the answer is.
 *
 * It takes no lock. A sender owns its row for chunk q by swapping the row's claim from q - slots
 * to q, which only one copy of one packet can ever do. Whoever sets the last bit of `arrived`
 * reduces. A rank sends q + slots only once it has the result of q, so the stored result is
 * overwritten only when nobody needs it. Below a root, the last row holds the partial sum until
 * the parent's result takes its place.
 */
#pragma once

#include "bpf/reduce.h"
#include "maps/counters.h"

/* The slot of the chunk in hand. */
struct ws_seat {
	struct ws_slot *slot;
	struct ws_row *stored;
	__u32 first_claim;
	__u32 chunk;
	__u32 previous; /* the slot's chunk one lap earlier */
};

WS_INLINE __u64 ws_everyone(const struct ws_stage *stage)
{
	return ~0ULL >> (64 - stage->children);
}

WS_INLINE __u64 ws_call_word(const struct ws_header *header)
{
	return *(const __u64 *)&header->call;
}

/* Swapping a number for itself changes nothing, and orders later reads after its publication. */
WS_INLINE int ws_is_published(__u32 *number, __u32 chunk)
{
	return ws_swap_if(number, chunk, chunk) == chunk;
}

/* Returns whether the row is of the same call as the packet in hand. */
WS_INLINE int ws_merge_header(struct ws_work *work, const struct ws_row *row)
{
	if (!row)
		return 0;

	const struct ws_header *theirs = &row->packet.header;
	struct ws_range *range = &work->range;

	range->negative_zero &= theirs->range.negative_zero;
	if (theirs->range.lowest < range->lowest)
		range->lowest = theirs->range.lowest;
	if (theirs->range.highest > range->highest)
		range->highest = theirs->range.highest;
	return row->words == work->words &&
	       ws_call_word(theirs) == ws_call_word(&work->packet.header);
}

/* Returns whether the calls agree, and if so leaves their sum in the packet. */
WS_BLOCK ws_sum_rows(struct ws_work *work)
{
	if (!work)
		return 0;
	work->went_wide = 0;
	work->range = WS_NO_RANGE;
	WS_EACH_CHILD(child, work) {
		if (!ws_merge_header(work, ws_child_row(work, child)))
			return 0;
	}
	if (work->range.lowest > work->range.highest) /* nothing but zeros */
		work->range.lowest = work->range.highest = 1;
	ws_reduce(work);
	return 1;
}

/* Copies the packet into a row that no other copy of it has taken. Returns WS_STORED or a drop. */
WS_INLINE enum ws_outcome ws_fill_row(struct ws_work *work, const struct ws_seat *seat, __u32 index)
{
	struct ws_row *row = ws_child_row(work, index);
	struct ws_claim *claim = ws_claim_at(&work->pool, seat->first_claim + index);

	if (!row || !claim)
		return WS_DROP_INTERNAL;
	if (ws_swap_if(&claim->chunk, seat->previous, seat->chunk) != seat->previous)
		return ws_work_is_intact(work) ? WS_DROP_DUPLICATE : WS_DROP_CHECKSUM;
	row->words = work->words;
	if (ws_work_copy_checked(work, &row->packet))
		return WS_STORED;
	/* The true packet may have been turned away meanwhile, which is one more loss. */
	ws_swap_if(&claim->chunk, seat->chunk, seat->previous);
	return WS_DROP_CHECKSUM;
}

WS_INLINE void ws_turn_up(const struct ws_stage *stage, struct ws_work *work)
{
	work->packet.header.level++;
	work->packet.header.child = stage->place;
	work->answer_link = WS_PARENT;
}

WS_INLINE enum ws_outcome ws_slot_contribute(const struct ws_stage *stage, struct ws_work *work,
					     const struct ws_seat *seat)
{
	struct ws_header *header = &work->packet.header;
	struct ws_slot *slot = seat->slot;
	__u64 bit = 1ULL << header->child % WS_MAX_CHILDREN;
	enum ws_outcome outcome = ws_fill_row(work, seat, header->child);

	if (outcome != WS_STORED || (ws_set_bits(&slot->arrived, bit) | bit) != ws_everyone(stage))
		return outcome;
	work->children = stage->children;
	work->last_child = header->child;
	work->divisor = header->call.op == WS_AVG ? stage->divisor : 0;
	header->child = 0;
	if (!ws_sum_rows(work)) {
		header->kind = WS_MISMATCH;
		outcome = WS_MISMATCHED;
	} else if (stage->has_parent) {
		ws_state_range(work);
		ws_turn_up(stage, work);
		outcome = WS_FORWARDED;
	} else {
		header->kind = WS_RESULT;
		outcome = WS_REDUCED;
	}
	seat->stored->words = work->words;
	ws_copy_packet(&seat->stored->packet, &work->packet, work->words);
	slot->arrived = 0;
	ws_publish(outcome == WS_FORWARDED ? &slot->forwarded_chunk : &slot->finished_chunk,
		   seat->chunk);
	return outcome;
}

/*
 * Answers a repeat from the last row. That may be overwritten meanwhile, but only once nobody
 * needs what it held, and so under this chunk's number the torn copy is ignored.
 */
WS_INLINE enum ws_outcome ws_slot_repeat(const struct ws_stage *stage, struct ws_work *work,
					 const struct ws_seat *seat, int finished)
{
	struct ws_header *header = &work->packet.header;
	__u8 level = header->level;

	if (!ws_is_published(finished ? &seat->slot->finished_chunk : &seat->slot->forwarded_chunk,
			     seat->chunk))
		return WS_DROP_STALE;
	if (finished && seat->stored->packet.header.kind == WS_MISMATCH) {
		header->kind = WS_MISMATCH;
		return WS_REPEATED;
	}
	if (seat->stored->words != work->words)
		return WS_DROP_STALE;
	ws_copy_packet(&work->packet, &seat->stored->packet, work->words);
	header->chunk = seat->chunk;
	header->level = level;
	header->kind = finished ? WS_RESULT : WS_CONTRIBUTION;
	header->is_repeat = 1;
	if (finished)
		return WS_REPEATED;
	ws_turn_up(stage, work);
	return WS_RESENT;
}

WS_INLINE enum ws_outcome ws_slot_from_child(const struct ws_stage *stage, struct ws_work *work,
					     const struct ws_seat *seat)
{
	struct ws_header *header = &work->packet.header;
	__u64 arrived = WS_READ(seat->slot->arrived);
	__s32 ahead = (__s32)(seat->chunk - WS_READ(seat->slot->finished_chunk));
	int is_open = ahead == (__s32)stage->slots;
	int is_up = stage->has_parent && WS_READ(seat->slot->forwarded_chunk) == seat->chunk;
	int can_sum = header->kind == WS_CONTRIBUTION && header->call.encoding < WS_ENCODINGS &&
		      ws_op_fits_type(header->call.op, header->call.type);

	if (can_sum && is_open && !is_up)
		return ws_slot_contribute(stage, work, seat);
	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	if (ahead && !is_open)
		return ahead < 0 ? WS_DROP_STALE : WS_DROP_EARLY;
	if (header->kind != WS_QUERY)
		return can_sum ? ws_slot_repeat(stage, work, seat, !ahead) : WS_DROP_UNSUPPORTED;
	if (is_open && is_up) {
		header->query.trail = header->query.trail << 8 | header->child;
		ws_turn_up(stage, work);
		return WS_ASKED_UP;
	}
	header->kind = WS_STATUS;
	work->packet.payload[0] = is_open ? ws_everyone(stage) & ~arrived : 0;
	return WS_QUERIED;
}

/* A parent's status, as one child is to hear it: this stage's loss counts as its own. */
WS_INLINE __u64 ws_missing_below(__u64 missing, __u32 place, __u32 child)
{
	if (!missing)
		return 0;
	return ws_status_wants(missing, place) ? 1ULL << child : ~(1ULL << child);
}

WS_INLINE enum ws_outcome ws_slot_from_parent(const struct ws_stage *stage, struct ws_work *work,
					      const struct ws_seat *seat)
{
	struct ws_header *header = &work->packet.header;
	struct ws_claim *claim = ws_claim_at(&work->pool, seat->first_claim + stage->children);

	/* A damaged packet must not reach the row: the partial sum may yet be needed. */
	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	header->level--;
	if (header->kind == WS_STATUS) {
		work->answer_link = header->child = header->query.trail % WS_MAX_CHILDREN;
		header->query.trail >>= 8;
		work->packet.payload[0] = ws_missing_below(work->packet.payload[0], stage->place,
							   header->child);
		return WS_QUERIED;
	}
	if (!claim || header->kind > WS_MISMATCH)
		return WS_DROP_UNSUPPORTED;
	if (WS_READ(seat->slot->forwarded_chunk) != seat->chunk)
		return WS_DROP_STALE;
	if (ws_swap_if(&claim->chunk, seat->previous, seat->chunk) != seat->previous)
		return WS_DROP_DUPLICATE;
	seat->stored->words = work->words;
	ws_copy_packet(&seat->stored->packet, &work->packet, work->words);
	ws_publish(&seat->slot->finished_chunk, seat->chunk);
	return WS_RELAYED;
}

WS_INLINE enum ws_outcome ws_slot_step(const struct ws_stage *stage, struct ws_work *work)
{
	const struct ws_header *header = &work->packet.header;
	struct ws_seat seat = { .chunk = header->chunk, .previous = header->chunk - stage->slots };
	__u32 number = ws_slot_number(stage, seat.chunk);

	work->first_row = ws_row_index(stage, number, 0);
	work->row_step = stage->slots;
	seat.first_claim = ws_claim_index(stage, number, 0);
	seat.slot = ws_slot_at(&work->pool, stage->first_slot + number);
	seat.stored = ws_child_row(work, stage->children);
	if (!seat.slot || !seat.stored)
		return WS_DROP_INTERNAL;
	return ws_goes_down(header->kind) ? ws_slot_from_parent(stage, work, &seat) :
					    ws_slot_from_child(stage, work, &seat);
}
