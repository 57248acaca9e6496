/*
 * Sending answers. Everything leaves through a device map, whose egress program addresses it: the
 * copies of a broadcast differ, and XDP_TX would need help from a veth's peer.
 */
#pragma once

#include "bpf/frame.h"
#include "bpf/pool.h"

#define WS_ETH_UNADDRESSED 0xffff
#define WS_ALL_CHILDREN 0xffff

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

/* Seals the work packet into the frame that brought it, and returns the verdict that sends it. */
WS_INLINE int ws_send(struct xdp_md *ctx, struct ws_frame frame, struct ws_work *work,
		      __u32 stage_index, __u32 link_number)
{
	__u32 checksum = ws_work_checksum(work);
	__u32 bytes = ws_packet_bytes(ws_at_most(work->words, WS_MAX_WORDS));

	work->packet.header.checksum = checksum;
	frame.payload_sum = ws_fold_sum(work->plain_sum + checksum);
	if (bpf_xdp_store_bytes(ctx, frame.header_bytes, &work->packet, bytes))
		return XDP_DROP;

	struct ws_label *label = ws_label_of(ctx);

	if (!label)
		return XDP_DROP;
	*label = (struct ws_label){ frame, stage_index, link_number, 0, WS_ETH_UNADDRESSED };
	if (link_number == WS_ALL_CHILDREN) {
		void *fanout = bpf_map_lookup_elem(&fanouts, &stage_index);

		return fanout ? (int)bpf_redirect_map(fanout, 0, BPF_F_BROADCAST) : XDP_DROP;
	}

	const struct ws_link *link = ws_link_at(0, stage_index, link_number);

	return link ? (int)bpf_redirect_map(&ports, link->path.ifindex, XDP_DROP) : XDP_DROP;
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
