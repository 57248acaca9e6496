/*
 * Sending answers to children in bundles. XDP passes one copy of each up, under a label. GRO then
 * gathers those with the same label, since they are for the agent's port, and a TC program gives
 * each child a clone of the whole bundle, whose payloads are never copied.
 */
#pragma once

#include <linux/pkt_cls.h>

#include "bpf/frame.h"
#include "bpf/pool.h"

/* Random, so that no frame from outside can pass for an answer. 0 where there is no TC program. */
__u64 bundle_mark;

/* Stands in for the Ethernet header. The IP addresses after it are zeros. */
struct ws_bundle_label {
	__u64 mark;
	__u16 stage_index;
	__u8 first_child;
	__u8 last_child;
	__be16 protocol;
} __attribute__((packed, aligned(2)));

_Static_assert(sizeof(struct ws_bundle_label) == ETH_HLEN, "the protocol is where Ethernet has it");

/* Returns the verdict. `like` is a child's path: they have one version of IP, and no tags. */
WS_INLINE int ws_pass_for_bundling(struct xdp_md *ctx, struct ws_frame frame,
				   const struct ws_path *like, struct ws_bundle_label wanted)
{
	struct ws_path nowhere = { .remote.port = WS_AGGREGATOR_PORT };

	if (ws_ip_is_v4(&like->remote.ip))
		ws_ip_set_v4(&nowhere.remote.ip, 0);
	if (!ws_frame_address(ctx, frame, &nowhere))
		return XDP_DROP;

	struct ws_bundle_label *label = ws_take(ctx, &(void *){ (void *)(long)ctx->data },
						ETH_HLEN);

	if (!label)
		return XDP_DROP;
	wanted.protocol = label->protocol;
	*label = wanted;
	return XDP_PASS;
}

/* What the UDP checksum covers of a bundle's present addresses. */
struct ws_addressed {
	__u16 ip_sum;
	__be16 port;
};

WS_INLINE __u32 ws_udp_offset(const struct __sk_buff *skb)
{
	return ETH_HLEN + (skb->protocol == bpf_htons(ETH_P_IP) ? sizeof(struct iphdr) :
								  sizeof(struct ipv6hdr));
}

/*
 * A frame from a veth still asks for its checksum to be finished, and then that must cover only the
 * pseudo-header. The one sign of it is that the helper leaves such a checksum alone.
 */
WS_INLINE void ws_seed_unfinished_checksum(struct __sk_buff *skb)
{
	__u32 at = ws_udp_offset(skb) + offsetof(struct udphdr, check);
	__u16 whole = 0;
	__u16 patched = 0;

	bpf_skb_load_bytes(skb, at, &whole, sizeof(whole));
	bpf_l4_csum_replace(skb, at, 0, 1, sizeof(whole));
	bpf_skb_load_bytes(skb, at, &patched, sizeof(patched));
	if (patched == whole)
		whole = ws_fold_sum(bpf_htons(IPPROTO_UDP) +
				    bpf_htons(skb->len - ws_udp_offset(skb)));
	bpf_skb_store_bytes(skb, at, &whole, sizeof(whole), 0);
}

/* The helpers know whether the checksum is whole, or left for segmentation to finish. */
WS_INLINE long ws_patch_udp(struct __sk_buff *skb, __u32 at, struct ws_addressed *was,
			    struct ws_addressed now)
{
	const __u32 check = at + offsetof(struct udphdr, check);
	const __u64 flags = sizeof(__u16) | BPF_F_MARK_MANGLED_0;
	long failed = bpf_l4_csum_replace(skb, check, was->ip_sum, now.ip_sum,
					  flags | BPF_F_PSEUDO_HDR);

	failed |= bpf_l4_csum_replace(skb, check, was->port, now.port, flags);
	*was = now;
	return failed | bpf_skb_store_bytes(skb, at + offsetof(struct udphdr, dest), &now.port,
					    sizeof(now.port), 0);
}

/* Returns the interface by which the child is reached, or 0. */
WS_BLOCK ws_address_bundle(struct __sk_buff *skb, __u32 stage_index, __u32 child,
			   struct ws_addressed *was)
{
	const struct ws_link *link = ws_link_at(0, stage_index, child);

	if (!link || !was)
		return 0;

	const struct ws_path *path = &link->path;
	struct ws_addressed now = { .port = bpf_htons(path->remote.port) };
	__u32 ip_bytes = ws_udp_offset(skb) - ETH_HLEN;
	__u16 udp_bytes = skb->len - ETH_HLEN - ip_bytes;
	union {
		struct iphdr v4;
		struct ipv6hdr v6;
	} ip = {};

	now.ip_sum = ws_fold_sum(ip_bytes == sizeof(ip.v4) ?
					 ws_write_ipv4(&ip.v4, path, udp_bytes) :
					 ws_write_ipv6(&ip.v6, path, udp_bytes));
	if (bpf_skb_store_bytes(skb, 0, path->remote_mac, 2 * ETH_ALEN, 0) ||
	    bpf_skb_store_bytes(skb, ETH_HLEN, &ip, ip_bytes, 0) ||
	    ws_patch_udp(skb, ETH_HLEN + ip_bytes, was, now))
		return 0;
	return (int)path->ifindex;
}

WS_INLINE int ws_send_bundle(struct __sk_buff *skb)
{
	struct ws_bundle_label label;
	struct ws_addressed was = { .port = bpf_htons(WS_AGGREGATOR_PORT) };

	if (bpf_skb_load_bytes(skb, 0, &label, sizeof(label)) || !bundle_mark ||
	    label.mark != bundle_mark)
		return TC_ACT_UNSPEC;
	bpf_skb_vlan_pop(skb); /* a NIC may have hidden the tag of a parent's result from XDP */
	ws_seed_unfinished_checksum(skb);
	WS_FOR(i, label.last_child - label.first_child, WS_MAX_CHILDREN, 1)
		bpf_clone_redirect(
			skb, ws_address_bundle(skb, label.stage_index, label.first_child + i, &was),
			0);
	return (int)bpf_redirect(ws_address_bundle(skb, label.stage_index, label.last_child, &was),
				 0);
}
