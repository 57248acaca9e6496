/* A stage's whole behaviour, for XDP and for userspace alike. */
#pragma once

#include "bpf/link.h"
#include "bpf/slot.h"
#include "bpf/zeros.h"

WS_INLINE enum ws_outcome ws_stage_greet(struct ws_work *work, struct ws_link *link,
					 const struct ws_path *path)
{
	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	if (work->packet.header.kind == WS_HELLO)
		return ws_link_take_hello(link, &work->packet, path) ? WS_WELCOMED :
								       WS_DROP_NOT_MEMBER;
	if (!ws_same_endpoint(&link->path.remote, &path->remote))
		return WS_DROP_NOT_MEMBER;
	if (link->state != WS_LINK_READY)
		link->path = *path;
	ws_link_take_welcome(link, &work->packet, work->words, path);
	return WS_JOINED;
}

/* Checks and takes the work packet, which came by `path`. An answer replaces it, unsealed. */
WS_INLINE enum ws_outcome ws_stage_step(const struct ws_stage *stage, struct ws_work *work,
					const struct ws_path *path)
{
	const struct ws_header *header = &work->packet.header;
	int from_parent = ws_goes_down(header->kind);

	work->answer_link = from_parent ? WS_PARENT : header->child;
	if (from_parent ? !stage->has_parent : header->child >= stage->children)
		return WS_DROP_NOT_MEMBER;

	struct ws_link *link = ws_link_at(&work->pool, stage->index, work->answer_link);

	if (!link)
		return WS_DROP_INTERNAL;
	if (ws_is_greeting(header->kind))
		return ws_stage_greet(work, link, path);
	if (!ws_link_admits(link, path))
		return WS_DROP_NOT_MEMBER;
	return header->kind == WS_ZEROS ? ws_slots_take_zeros(stage, work) :
					  ws_slot_step(stage, work);
}

WS_INLINE void ws_count_sum(struct ws_stage_counters *totals, const struct ws_work *work)
{
	if (!totals)
		return;
	totals->chunks++;
	totals->bytes += (__u64)work->words * WS_WORD_BYTES;
	totals->wide_chunks += work->went_wide;
}
