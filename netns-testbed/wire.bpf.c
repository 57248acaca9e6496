/* A wire: joins two veth ends, and loses, duplicates, delays and corrupts frames on the way. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "netns-testbed/wire.h"

const volatile struct tb_faults faults;
const volatile __u32 delay_line_ifindex;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct tb_wire_end);
	__uint(max_entries, TB_MAX_WIRE_ENDS);
} ends SEC(".maps");

static __always_inline int happens(__u64 chance)
{
	return chance && bpf_get_prandom_u32() < chance;
}

/* Changes any one byte from the IP header on. A veth lets TCP skip its checksum, so only of UDP. */
static __always_inline void corrupt(struct __sk_buff *skb)
{
	__u32 offset = ETH_HLEN + bpf_get_prandom_u32() % (skb->len - ETH_HLEN);
	int is_v4 = skb->protocol == bpf_htons(ETH_P_IP);
	__u32 next = is_v4 ? offsetof(struct iphdr, protocol) : offsetof(struct ipv6hdr, nexthdr);
	__u8 byte;

	if ((!is_v4 && skb->protocol != bpf_htons(ETH_P_IPV6)) ||
	    bpf_skb_load_bytes(skb, ETH_HLEN + next, &byte, 1) || byte != IPPROTO_UDP ||
	    bpf_skb_load_bytes(skb, offset, &byte, 1))
		return;
	byte ^= 1 + bpf_get_prandom_u32() % 255;
	bpf_skb_store_bytes(skb, offset, &byte, 1, 0);
}

SEC("tc")
int wire(struct __sk_buff *skb)
{
	__u32 ifindex = skb->ifindex;
	const struct tb_wire_end *end = bpf_map_lookup_elem(&ends, &ifindex);

	if (!end || happens(faults.loss))
		return TC_ACT_SHOT;

	__u16 tag = end->other_end | (happens(faults.reorder) ? TB_TAG_REORDER : 0);
	int is_late = end->has_delay || tag & TB_TAG_REORDER;
	__u32 way_out = is_late ? delay_line_ifindex : end->other_end;

	if (is_late && bpf_skb_vlan_push(skb, bpf_htons(ETH_P_8021Q), tag))
		return TC_ACT_SHOT;
	if (happens(faults.duplicate))
		bpf_clone_redirect(skb, way_out, 0);
	if (happens(faults.corrupt))
		corrupt(skb);
	return (int)bpf_redirect(way_out, 0);
}

SEC("tc")
int rejoin(struct __sk_buff *skb)
{
	__u32 other_end = skb->vlan_tci & TB_TAG_IFINDEX;

	if (!skb->vlan_present || bpf_skb_vlan_pop(skb))
		return TC_ACT_SHOT;
	return (int)bpf_redirect(other_end, 0);
}
