/* Reduces the rows of a full slot into the work packet, by the method that suits type and op. */
#pragma once

#include "bpf/fold.h"
#include "bpf/pool.h"
#include "bpf/signs.h"
#include "bpf/sum_narrow.h"
#include "bpf/sum_packed.h"
#include "bpf/sum_wide.h"

#ifdef __bpf__
#define ws_doubles_sum(work) 0
#else
#include "bpf/sum_doubles.h"
#endif

/* Runs `step` with the format as a constant, so that each type gets code of its own. */
#define WS_FOR_SHORT_FORMAT(work, step, ...)                                                       \
	do {                                                                                       \
		if ((work)->packet.header.call.type == WS_FLOAT32)                                 \
			step(ws_format_of(WS_FLOAT32), __VA_ARGS__);                               \
		else if ((work)->packet.header.call.type == WS_BFLOAT16)                           \
			step(ws_format_of(WS_BFLOAT16), __VA_ARGS__);                              \
		else                                                                               \
			step(ws_format_of(WS_FLOAT16), __VA_ARGS__);                               \
	} while (0)

#define WS_FOR_FORMAT(work, step, ...)                                                             \
	do {                                                                                       \
		if ((work)->packet.header.call.type == WS_FLOAT64)                                 \
			step(ws_format_of(WS_FLOAT64), __VA_ARGS__);                               \
		else                                                                               \
			WS_FOR_SHORT_FORMAT(work, step, __VA_ARGS__);                              \
	} while (0)

WS_BLOCK ws_narrow_start_block(struct ws_work *work)
{
	if (work)
		WS_FOR_SHORT_FORMAT(work, ws_narrow_start, work);
	return 0;
}

WS_BLOCK ws_narrow_add_block(struct ws_work *work, const struct ws_packet *first,
			     const struct ws_packet *second)
{
	if (work && first && second)
		WS_FOR_SHORT_FORMAT(work, ws_narrow_add, work, first->payload, second->payload);
	return 0;
}

WS_BLOCK ws_narrow_add_odd_block(struct ws_work *work, const struct ws_packet *row)
{
	if (work && row)
		WS_FOR_SHORT_FORMAT(work, ws_narrow_add, work, row->payload, 0);
	return 0;
}

WS_BLOCK ws_narrow_round_block(struct ws_work *work, __u64 first)
{
	if (work)
		WS_FOR_SHORT_FORMAT(work, ws_narrow_round, work, first);
	return 0;
}

WS_BLOCK ws_wide_add_block(struct ws_work *work, const struct ws_packet *row, __u64 first)
{
	if (work && row)
		WS_FOR_FORMAT(work, ws_wide_add, work, row->payload, first);
	return 0;
}

WS_BLOCK ws_wide_finish_block(struct ws_work *work, __u64 i)
{
	if (work)
		WS_FOR_FORMAT(work, ws_wide_finish_element, work, i);
	return 0;
}

WS_INLINE const struct ws_packet *ws_child_packet(const struct ws_work *work, __u64 child)
{
	const struct ws_row *row = ws_child_row(work, child);

	return row ? &row->packet : 0;
}

/* Reading the count afresh keeps the verifier from carrying it from one loop into the next. */
#define WS_EACH_CHILD(child, work) WS_FOR(child, WS_READ((work)->children), WS_MAX_CHILDREN, 1)

WS_INLINE void ws_fold_rows(struct ws_work *work, __u32 op)
{
	/* The payload is the last arrival's row already. */
	WS_EACH_CHILD(child, work) {
		if (child != WS_READ(work->last_child))
			ws_fold(work, ws_child_packet(work, child), op);
	}
}

WS_INLINE __u32 ws_elements(const struct ws_work *work)
{
	return work->words * WS_WORD_BYTES / ws_type_bytes(work->packet.header.call.type);
}

/* Selects the tile that starts at this element; false past the end of the payload. */
WS_BLOCK ws_select_tile(struct ws_work *work, __u32 start)
{
	if (!work)
		return 0;

	__u32 elements = ws_elements(work);

	work->tile_start = start;
	work->tile_count = elements - start; /* the tile loops stop at WS_TILE themselves */
	return start < elements;
}

#define WS_EACH_TILE(work)                                                                         \
	for (__u32 start = 0; start < WS_MAX_ELEMENTS && ws_select_tile(work, start);              \
	     start += WS_TILE)

WS_INLINE void ws_sum_narrow(struct ws_work *work)
{
	ws_narrow_start_block(work);
	WS_FOR(child, WS_READ(work->children) & ~1U, WS_MAX_CHILDREN, 2)
		ws_narrow_add_block(work, ws_child_packet(work, child),
				    ws_child_packet(work, child + 1));
	if (WS_READ(work->children) % 2)
		ws_narrow_add_odd_block(work, ws_child_packet(work, work->children - 1));
	WS_FOR(first, ws_elements(work), WS_MAX_ELEMENTS, WS_STRIDE)
		ws_narrow_round_block(work, first);
}

WS_BLOCK ws_sum_wide_tile(struct ws_work *work)
{
	if (!work)
		return 0;
	ws_wide_start(work);
	if (work->packet.header.call.type == WS_FLOAT64) {
		WS_EACH_CHILD(child, work)
			ws_wide_survey(work, ws_child_packet(work, child));
	}
	WS_FOR(first, WS_READ(work->tile_count), WS_TILE, WS_WIDE_STRIDE) {
		WS_EACH_CHILD(child, work)
			ws_wide_add_block(work, ws_child_packet(work, child), first);
	}
	WS_FOR(i, work->tile_count, WS_TILE, 1)
		ws_wide_finish_block(work, i);
	return 0;
}

/* The general sum of one block. */
WS_BLOCK ws_sum_block(struct ws_work *work, __u64 index)
{
	if (!work)
		return 0;
	WS_EACH_UNIT(i)
		work->blocks.sums[i] = work->blocks.specials[i] = 0;
	WS_EACH_CHILD(child, work)
		ws_block_add(work, ws_child_packet(work, child), index);
	if (WS_RARELY(WS_READ(work->range.highest))) {
		WS_EACH_CHILD(child, work)
			ws_block_mark(work, ws_child_packet(work, child), index);
	}
	ws_block_round(work, index, ws_block_choose_scale(work, index));
	return WS_READ(work->range.highest) ? ws_block_restore_specials(work, index) : 0;
}

WS_INLINE int ws_blocks_can_pack(const struct ws_work *work)
{
	return !WS_READ(work->range.highest) && WS_READ(work->blocks.span) >= WS_LEAST_SPAN;
}

WS_BLOCK ws_sum_blocks(struct ws_work *work)
{
	if (!work)
		return 0;
	work->blocks.span = ws_packed_span(work->children);
	ws_blocks_start(work);
	WS_EACH_CHILD(child, work)
		ws_blocks_survey(work, ws_child_packet(work, child));
	if (ws_blocks_can_pack(work)) {
		WS_EACH_CHILD(child, work)
			ws_packed_add(work, ws_child_packet(work, child));
	}
	WS_EACH_BLOCK(index, work) {
		if (!ws_blocks_can_pack(work) || !ws_packed_settle(work, index)) {
			ws_sum_block(work, index);
		} else if (!ws_packed_round(work, index)) {
			ws_packed_widen(work, index);
			ws_block_round(work, index, ws_block_choose_scale(work, index));
		}
	}
	return 0;
}

/* A zero sum is -0 only if every addend is -0. The sums have left +0 there. */
WS_BLOCK ws_restore_negative_zeros(struct ws_work *work)
{
	if (!work)
		return 0;
	ws_fold_start(work, work->packet.header.call.type, WS_AND);
	ws_signs_start(work);
	WS_EACH_CHILD(child, work)
		ws_signs_add(work, ws_child_packet(work, child));
	return ws_signs_apply(work);
}

/* work->range must cover all the rows. */
WS_BLOCK ws_reduce(struct ws_work *work)
{
	if (!work)
		return 0;

	struct ws_call call = work->packet.header.call;

	if (!ws_is_float(call.type) || call.op > WS_AVG) {
		ws_fold_start(work, call.type, call.op);
		ws_fold_rows(work, call.op);
		return 0;
	}
	if (call.encoding == WS_IN_BLOCKS)
		return ws_sum_blocks(work);

	work->narrow.slack = ws_narrow_slack(ws_format_of(call.type), work->range, work->children);
	work->went_wide = work->narrow.slack < 0;
	if (work->went_wide) {
		WS_EACH_TILE(work)
			ws_sum_wide_tile(work);
	} else if (!ws_doubles_sum(work)) {
		ws_sum_narrow(work);
	}
	if (work->range.negative_zero)
		ws_restore_negative_zeros(work);
	return 0;
}

WS_INLINE void ws_survey(struct ws_format format, struct ws_work *work)
{
	work->extent = WS_EMPTY_EXTENT;
	WS_FOR(i, work->words, WS_MAX_WORDS, 1)
		ws_extent_add(format, &work->extent, &work->packet.payload[i], ws_per_word(format));
	work->packet.header.range = ws_extent_range(format, &work->extent);
}

/* Gives a partial sum the range that any contribution states. */
WS_BLOCK ws_state_range(struct ws_work *work)
{
	if (!work)
		return 0;
	work->packet.header.range = WS_NO_RANGE;
	if (work->packet.header.call.encoding == WS_IN_BLOCKS)
		work->packet.header.range = ws_range_of_blocks(work->packet.payload, work->words);
	else if (ws_has_range(work->packet.header.call))
		WS_FOR_SHORT_FORMAT(work, ws_survey, work);
	return 0;
}
