/*
 * Sending answers. Everything leaves through a device map with the one egress program: a device's
 * batch runs the program of its first frame, and XDP_TX needs help from a veth's peer.
 */
#pragma once

#include "bpf/frame.h"
#include "bpf/maps.h"

/* Marks a broadcast frame that has yet to be addressed; its source address is the tree's index. */
#define WS_ETH_UNADDRESSED 0xffff

WS_INLINE struct ws_frame *ws_seal_into_frame(struct xdp_md *ctx, struct ws_work *work)
{
	__u32 checksum = ws_work_checksum(work);
	__u32 bytes = ws_packet_bytes(ws_at_most(work->words, WS_MAX_WORDS));

	work->packet.header.checksum = checksum;
	if (bpf_xdp_store_bytes(ctx, sizeof(struct ws_frame), &work->packet, bytes))
		return 0;

	struct ws_frame *frame = ws_frame_of(ctx);

	if (frame)
		frame->udp.check = ws_fold_sum(work->plain_sum + checksum);
	return frame;
}

WS_INLINE int ws_send_back(struct xdp_md *ctx, struct ws_work *work, const struct ws_path *path)
{
	struct ws_frame *frame = ws_seal_into_frame(ctx, work);

	if (!frame)
		return XDP_DROP;
	ws_frame_address(frame, path);
	return (int)bpf_redirect_map(&ports, path->ifindex, XDP_DROP);
}

WS_INLINE int ws_send_to_all(struct xdp_md *ctx, struct ws_work *work, __u32 tree_index)
{
	struct ws_frame *frame = ws_seal_into_frame(ctx, work);
	void *fanout = bpf_map_lookup_elem(&fanouts, &tree_index);

	if (!frame || !fanout)
		return XDP_DROP;
	frame->eth.h_proto = WS_ETH_UNADDRESSED;
	frame->ip.saddr = tree_index;
	return (int)bpf_redirect_map(fanout, 0, BPF_F_BROADCAST);
}

/*
 * Addresses one copy of a broadcast. An interface with k children gets k copies in a row on one
 * CPU, so a cursor that goes round them gives each child one.
 */
WS_INLINE int ws_address_copy(struct xdp_md *ctx, __u32 ifindex)
{
	struct ws_frame *frame = ws_frame_of(ctx);

	if (!frame || frame->eth.h_proto != WS_ETH_UNADDRESSED)
		return XDP_PASS;

	struct ws_cursor_key key = { .tree_index = frame->ip.saddr, .ifindex = ifindex };
	__u32 *cursor = bpf_map_lookup_elem(&cursors, &key);
	const struct ws_child *child = cursor ? ws_child_at(key.tree_index, *cursor) : 0;

	if (!child)
		return XDP_DROP;
	*cursor = child->next_on_port;
	ws_frame_address(frame, &child->path);
	return XDP_PASS;
}
