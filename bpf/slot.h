/*
 * The slot machine: what a child's packet does to its slot, and what the answer is.
 *
 * It takes no lock. A child owns its row for chunk q by swapping the row's claim from q - slots
 * to q, which only one copy of one packet can ever do. Whoever sets the last bit of `arrived`
 * reduces. A child sends q + slots only once it has the result of q, so the stored result is
 * overwritten only when nobody needs it.
 */
#pragma once

#include "bpf/reduce.h"
#include "maps/counters.h"

WS_INLINE __u64 ws_everyone(const struct ws_tree *tree)
{
	return ~0ULL >> (64 - tree->children);
}

WS_INLINE __u64 ws_call_word(const struct ws_header *header)
{
	return *(const __u64 *)&header->call;
}

/* Turns the work packet's header into that of the result, one row at a time. */
WS_INLINE int ws_merge_header(struct ws_work *work, const struct ws_row *row)
{
	if (!row)
		return 0;

	const struct ws_header *theirs = &row->packet.header;
	struct ws_range *range = &work->range;

	work->packet.header.next_plan_ready &= theirs->next_plan_ready;
	range->negative_zero &= theirs->range.negative_zero;
	if (theirs->range.lowest < range->lowest)
		range->lowest = theirs->range.lowest;
	if (theirs->range.highest > range->highest)
		range->highest = theirs->range.highest;
	return row->words == work->words &&
	       ws_call_word(theirs) == ws_call_word(&work->packet.header);
}

/* Names the first child whose call is not child 0's. */
WS_BLOCK ws_describe_mismatch(struct ws_work *work)
{
	if (!work)
		return 0;

	struct ws_packet *packet = &work->packet;
	const struct ws_packet *first = ws_child_packet(work, 0);

	if (!first)
		return 0;
	WS_EACH_WORD(i, WS_MAX_WORDS)
		packet->payload[i] = 0;
	packet->header.kind = WS_MISMATCH;
	packet->header.call = first->header.call;
	WS_EACH_CHILD(child, work) {
		const struct ws_packet *other = ws_child_packet(work, child);

		if (other && ws_call_word(&other->header) != ws_call_word(&first->header)) {
			packet->header.child = other->header.child;
			packet->payload[0] = ws_call_word(&other->header);
			break;
		}
	}
	return 0;
}

WS_BLOCK ws_make_result(struct ws_work *work)
{
	if (!work)
		return WS_DROP_INTERNAL;
	work->went_wide = 0;
	work->range = (struct ws_range){ .lowest = 255, .negative_zero = 1 };
	WS_EACH_CHILD(child, work) {
		if (!ws_merge_header(work, ws_row_at(&work->pool, work->first_row + child))) {
			ws_describe_mismatch(work);
			return WS_MISMATCHED;
		}
	}
	if (work->range.lowest > work->range.highest) /* nothing but zeros */
		work->range.lowest = work->range.highest = 1;
	ws_reduce(work);
	work->packet.header.kind = WS_RESULT;
	work->packet.header.child = 0;
	work->packet.header.range = (struct ws_range){};
	return WS_REDUCED;
}

WS_INLINE enum ws_outcome ws_slot_contribute(const struct ws_tree *tree, struct ws_work *work,
					     struct ws_slot *slot, struct ws_row *stored)
{
	const struct ws_header *header = &work->packet.header;
	struct ws_row *row = ws_row_at(&work->pool, work->first_row + header->child);
	struct ws_claim *claim = ws_claim_at(&work->pool, work->first_row + header->child);
	__u32 previous = header->chunk - tree->slots;
	__u64 bit = 1ULL << header->child;

	if (!row || !claim)
		return WS_DROP_INTERNAL;
	if (__sync_val_compare_and_swap(&claim->chunk, previous, header->chunk) != previous)
		return ws_work_is_intact(work) ? WS_DROP_DUPLICATE : WS_DROP_CHECKSUM;
	row->words = work->words;
	if (!ws_work_copy_checked(work, &row->packet)) {
		/* The true packet may have been turned away meanwhile, which is one more loss. */
		__sync_val_compare_and_swap(&claim->chunk, header->chunk, previous);
		return WS_DROP_CHECKSUM;
	}
	if ((__sync_fetch_and_or(&slot->arrived, bit) | bit) != ws_everyone(tree))
		return WS_STORED;

	work->children = tree->children;
	work->last_child = header->child;
	work->divisor = header->call.op == WS_AVG ? tree->divisor : 1;

	enum ws_outcome outcome = ws_make_result(work);

	stored->words = work->words;
	ws_copy_packet(&stored->packet, &work->packet,
		       outcome == WS_REDUCED ? work->words : WS_MAX_WORDS);
	slot->arrived = 0;
	__sync_val_compare_and_swap(&slot->finished_chunk, previous, header->chunk);
	return outcome;
}

WS_INLINE enum ws_outcome ws_slot_repeat(struct ws_work *work, struct ws_slot *slot,
					 const struct ws_row *stored)
{
	__u32 chunk = work->packet.header.chunk;

	/* The swap changes nothing; it orders the reads below after the result's publication. */
	if (__sync_val_compare_and_swap(&slot->finished_chunk, chunk, chunk) != chunk)
		return WS_DROP_STALE;
	if (stored->packet.header.kind != WS_MISMATCH && stored->words != work->words)
		return WS_DROP_MALFORMED;
	ws_copy_packet(&work->packet, &stored->packet, work->words);
	/*
	 * The next lap may have overwritten the row meanwhile, but only if every child already has
	 * this result. Under this number the torn copy is ignored.
	 */
	work->packet.header.chunk = chunk;
	return WS_REPEATED;
}

/* Checks and takes a packet from a child of `tree`. An answer, if due, replaces it unsealed. */
WS_INLINE enum ws_outcome ws_slot_step(const struct ws_tree *tree, struct ws_work *work)
{
	struct ws_header *header = &work->packet.header;
	struct ws_slot *slot = ws_slot_at(&work->pool, ws_slot_index(tree, header->chunk));

	work->first_row = ws_first_row(tree, header->chunk);

	struct ws_row *stored = ws_row_at(&work->pool, work->first_row + tree->children);

	if (!slot || !stored)
		return WS_DROP_INTERNAL;

	__u64 arrived = WS_READ(slot->arrived);
	__s32 ahead = (__s32)(header->chunk - WS_READ(slot->finished_chunk));
	int can_sum = header->kind == WS_CONTRIBUTION && header->call.encoding < WS_ENCODINGS &&
		      ws_op_fits_type(header->call.op, header->call.type);

	if (can_sum && ahead == (__s32)tree->slots)
		return ws_slot_contribute(tree, work, slot, stored);
	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	if (ahead && ahead != (__s32)tree->slots)
		return ahead < 0 ? WS_DROP_STALE : WS_DROP_EARLY;
	if (header->kind != WS_QUERY)
		return can_sum ? ws_slot_repeat(work, slot, stored) : WS_DROP_UNSUPPORTED;
	header->kind = WS_STATUS;
	work->packet.payload[0] = ahead ? ws_everyone(tree) & ~arrived : 0;
	return WS_QUERIED;
}
