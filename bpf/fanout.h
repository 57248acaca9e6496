/*
 * Sending answers. What does not go in bundles leaves through a device map, whose egress program
 * addresses it: the copies of a broadcast differ, and XDP_TX would need help from a veth's peer.
 */
#pragma once

#include "bpf/bundles.h"
#include "maps/counters.h"

#define WS_ETH_UNADDRESSED 0xffff
#define WS_ALL_CHILDREN 0xffff
#define WS_NO_LINK 0xfffe

/* Stands in for the Ethernet header on the way to the egress program. */
struct ws_label {
	struct ws_frame frame;
	__u16 stage_index;
	__u16 link; /* or WS_ALL_CHILDREN */
	__u16 unused;
	__be16 protocol;
};

_Static_assert(sizeof(struct ws_label) == ETH_HLEN, "the protocol is where Ethernet has it");

WS_INLINE struct ws_label *ws_label_of(const struct xdp_md *ctx)
{
	return ws_take(ctx, &(void *){ (void *)(long)ctx->data }, sizeof(struct ws_label));
}

/* The answers to a frame's packets, which take their place in it. All go the same way. */
struct ws_reply {
	struct ws_frame frame;
	__u16 stage_index;
	__u16 children;
	__u16 link; /* or WS_ALL_CHILDREN */
};

#define WS_EMPTY_REPLY_BYTES sizeof(struct udphdr)

/*
 * Seals the work packet into the frame. Answers for different ways come of a copy beside a first
 * arrival. The one that nobody has had yet then stays, and the other is one more loss.
 */
WS_INLINE void ws_reply_add(struct xdp_md *ctx, struct ws_reply *reply, struct ws_work *work,
			    const struct ws_stage *stage, enum ws_outcome outcome)
{
	__u32 link = ws_answers_all(outcome) ? WS_ALL_CHILDREN : work->answer_link;
	struct ws_frame *frame = &reply->frame;

	if (reply->stage_index != stage->index || reply->link != link) {
		if (frame->udp_bytes > WS_EMPTY_REPLY_BYTES && outcome > WS_FORWARDED)
			return;
		*reply = (struct ws_reply){ { frame->header_bytes, WS_EMPTY_REPLY_BYTES, 0 },
					    stage->index,
					    stage->children,
					    link };
	}

	__u32 checksum = ws_work_checksum(work);
	__u32 bytes = ws_packet_bytes(ws_at_most(work->words, WS_MAX_WORDS));

	work->packet.header.checksum = checksum;
	if (bpf_xdp_store_bytes(ctx, frame->header_bytes + frame->udp_bytes - WS_EMPTY_REPLY_BYTES,
				&work->packet, bytes))
		return;
	frame->udp_bytes += bytes;
	frame->payload_sum = ws_fold_sum(work->plain_sum + checksum + frame->payload_sum);
}

/* Returns the verdict. */
WS_INLINE int ws_reply_send(struct xdp_md *ctx, const struct ws_reply *reply)
{
	struct ws_frame frame = reply->frame;
	int is_to_all = reply->link == WS_ALL_CHILDREN;
	__u32 stage_index = reply->stage_index;
	__u32 first = is_to_all ? 0 : reply->link;

	if (frame.udp_bytes == WS_EMPTY_REPLY_BYTES)
		return XDP_DROP;

	const struct ws_link *link = ws_link_at(0, stage_index, first);
	int growth = frame.header_bytes + frame.udp_bytes - (int)WS_EMPTY_REPLY_BYTES -
		     (int)bpf_xdp_get_buff_len(ctx);

	if (!link || (growth && bpf_xdp_adjust_tail(ctx, growth)))
		return XDP_DROP;
	if (link->takes_bundles && bundle_mark)
		return ws_pass_for_bundling(
			ctx, frame, &link->path,
			(struct ws_bundle_label){ bundle_mark, stage_index, first,
						  is_to_all ? reply->children - 1 : first, 0 });

	struct ws_label *label = ws_label_of(ctx);

	if (!label)
		return XDP_DROP;
	*label = (struct ws_label){ frame, stage_index, reply->link, 0, WS_ETH_UNADDRESSED };
	if (!is_to_all)
		return (int)bpf_redirect_map(&ports, link->path.ifindex, XDP_DROP);

	void *fanout = bpf_map_lookup_elem(&fanouts, &stage_index);

	return fanout ? (int)bpf_redirect_map(fanout, 0, BPF_F_BROADCAST) : XDP_DROP;
}

/*
 * An interface with k children gets k copies of a broadcast in a row on one CPU, so a cursor that
 * goes round them gives each child one.
 */
WS_INLINE const struct ws_link *ws_next_child(__u32 stage_index, __u32 ifindex)
{
	struct ws_cursors *table = bpf_map_lookup_elem(&cursors, &stage_index);
	struct ws_cursor *cursor = 0;

	for (__u32 i = 0; table && i < WS_MAX_CHILDREN; i++) {
		cursor = &table->ports[(ifindex + i) % WS_MAX_CHILDREN];
		if (cursor->ifindex == ifindex)
			break;
	}

	const struct ws_link *link = cursor ? ws_link_at(0, stage_index, cursor->child) : 0;

	if (!link || link->path.ifindex != ifindex)
		return 0;
	cursor->child = link->next_on_port;
	return link;
}

WS_INLINE int ws_address_answer(struct xdp_md *ctx, __u32 ifindex)
{
	const struct ws_label *label = ws_label_of(ctx);

	if (!label || label->protocol != WS_ETH_UNADDRESSED)
		return XDP_PASS;

	const struct ws_link *link = label->link == WS_ALL_CHILDREN ?
					     ws_next_child(label->stage_index, ifindex) :
					     ws_link_at(0, label->stage_index, label->link);

	return link && ws_frame_address(ctx, label->frame, &link->path) ? XDP_PASS : XDP_DROP;
}
