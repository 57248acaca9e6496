/*
 * How a child joins its stage. It says hello, and the welcome brings a ticket to its address. When
 * the ticket comes back from there, the address is proven and can no longer change. The stage's
 * owner makes its links ready when all are proven and its own parent has said that it is ready.
 */
#pragma once

#include "bpf/pool.h"

WS_INLINE int ws_link_leads_to(const struct ws_link *link, const struct ws_path *path,
			       int from_any_port)
{
	return ws_same_ip(&link->path.remote.ip, &path->remote.ip) &&
	       ws_same_ip(&link->path.local_ip, &path->local_ip) &&
	       (link->path.remote.port == path->remote.port || from_any_port);
}

/* What is not a greeting may come by a lane. Answers still go to the proven port alone. */
WS_INLINE int ws_link_admits(const struct ws_link *link, const struct ws_path *path)
{
	return link->state == WS_LINK_READY && ws_link_leads_to(link, path, link->has_lanes);
}

/* Turns a hello into its welcome, unless the child is known to be elsewhere. */
WS_INLINE int ws_link_take_hello(struct ws_link *link, struct ws_packet *packet,
				 const struct ws_path *path)
{
	int is_known = link->state != WS_LINK_SILENT && ws_link_leads_to(link, path, 0);

	if (link->state >= WS_LINK_PROVEN) {
		if (!is_known)
			return 0;
	} else {
		link->ticket = is_known ? link->ticket : ws_draw_ticket();
		link->path = *path;
		link->path.frame_packets = packet->header.terms.frame_packets ?: 1;
		link->has_lanes = packet->header.terms.has_lanes;
		/* On another CPU a copy of this hello may have got further. */
		__sync_val_compare_and_swap(&link->state, WS_LINK_SILENT, WS_LINK_OFFERED);
		if (is_known && packet->payload[0] == link->ticket)
			__sync_val_compare_and_swap(&link->state, WS_LINK_OFFERED, WS_LINK_PROVEN);
	}
	packet->header.kind = WS_WELCOME;
	/* The swap changes nothing, but the terms are then read after the state. */
	packet->header.terms.link_state = __sync_val_compare_and_swap(&link->state, WS_LINK_READY,
								      WS_LINK_READY);
	packet->header.terms.frame_packets = link->path.frame_packets;
	packet->payload[0] = link->ticket;
	return 1;
}

WS_INLINE void ws_link_take_welcome(struct ws_link *link, const struct ws_packet *packet,
				    __u32 words, const struct ws_path *path)
{
	struct ws_terms terms = packet->header.terms;

	link->ticket = packet->payload[0];
	if (words > link->words)
		link->words = words;
	if (path->frame_packets > link->longest_frame)
		link->longest_frame = path->frame_packets;
	if (terms.link_state == WS_LINK_READY)
		link->path.frame_packets = terms.frame_packets;
	if (terms.link_state > link->state && terms.link_state <= WS_LINK_READY)
		link->state = terms.link_state;
}

#ifndef __bpf__

/* The packets in a frame that reaches every child, or 0 until all are proven. */
static inline __u32 ws_links_least_frame(const struct ws_pool *pool, const struct ws_stage *stage)
{
	__u32 least = WS_MAX_FRAME_PACKETS;

	for (__u32 child = 0; child < stage->children; child++) {
		const struct ws_link *link = ws_link_at(pool, stage->index, child);

		if (__atomic_load_n(&link->state, __ATOMIC_ACQUIRE) < WS_LINK_PROVEN)
			return 0;
		least = MIN(least, link->path.frame_packets ?: 1U);
	}
	return least;
}

static inline int ws_links_can_open(const struct ws_pool *pool, const struct ws_stage *stage)
{
	return ws_links_least_frame(pool, stage) &&
	       (!stage->has_parent ||
		WS_READ(ws_link_at(pool, stage->index, WS_PARENT)->state) == WS_LINK_READY);
}

static inline void ws_links_open(const struct ws_pool *pool, const struct ws_stage *stage)
{
	for (__u32 child = 0; child < stage->children; child++)
		__atomic_store_n(&ws_link_at(pool, stage->index, child)->state, WS_LINK_READY,
				 __ATOMIC_RELEASE);
}

/* The header of the hellos with which a stage joins its parent. */
static inline struct ws_header ws_hello_from(const struct ws_stage_key *key, __u32 place)
{
	return (struct ws_header){ .version = WS_VERSION,
				   .kind = WS_HELLO,
				   .tree = key->tree,
				   .level = key->level + 1,
				   .key = key->key,
				   .child = place };
}

#endif
