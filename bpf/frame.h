/* The Ethernet, VLAN, IP and UDP headers around a packet: reading them, and writing an answer's. */
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "bpf/portable.h"
#include "maps/address.h"

#define WS_IP_DONT_FRAGMENT 0x4000
#define WS_IP_FRAGMENT_BITS 0x3fff
#define WS_TTL 64

struct ws_vlan {
	__be16 control;
	__be16 protocol;
};

struct ws_frame {
	__u16 header_bytes; /* up to the UDP payload */
	__u16 udp_bytes;
	__u16 payload_sum; /* in an answer: folded, for the UDP checksum */
};

/* The header at `*at` if the frame holds it, or NULL. Moves `*at` past it. */
WS_INLINE void *ws_take(const struct xdp_md *ctx, void **at, __u32 bytes)
{
	void *header = *at;

	*at += bytes;
	return *at <= (void *)(long)ctx->data_end ? header : 0;
}

/* Returns whether a whole UDP datagram follows. The path gets the addresses of any IP packet. */
WS_INLINE int ws_read_ip(const struct xdp_md *ctx, void **at, __be16 protocol, struct ws_path *path)
{
	if (protocol == bpf_htons(ETH_P_IP)) {
		const struct iphdr *ip = ws_take(ctx, at, sizeof(*ip));

		if (!ip)
			return 0;
		ws_ip_set_v4(&path->remote.ip, ip->saddr);
		ws_ip_set_v4(&path->local_ip, ip->daddr);
		return ip->protocol == IPPROTO_UDP && ip->version == 4 && ip->ihl == 5 &&
		       !(ip->frag_off & bpf_htons(WS_IP_FRAGMENT_BITS));
	}

	const struct ipv6hdr *ip = ws_take(ctx, at, sizeof(*ip));

	if (protocol != bpf_htons(ETH_P_IPV6) || !ip)
		return 0;
	*(struct in6_addr *)&path->remote.ip = ip->saddr;
	*(struct in6_addr *)&path->local_ip = ip->daddr;
	return ip->nexthdr == IPPROTO_UDP;
}

/*
 * Returns whether it is a whole UDP datagram to the aggregator's port. `path` starts as zeros, and
 * so does `lead`, which gets the payload's first two bytes.
 */
WS_INLINE int ws_frame_read(const struct xdp_md *ctx, struct ws_frame *frame, struct ws_path *path,
			    __u16 *lead)
{
	void *at = (void *)(long)ctx->data;
	const struct ethhdr *eth = ws_take(ctx, &at, sizeof(*eth));

	if (!eth)
		return 0;

	__be16 protocol = eth->h_proto;

	if (protocol == bpf_htons(ETH_P_8021Q)) {
		const struct ws_vlan *vlan = ws_take(ctx, &at, sizeof(*vlan));

		if (!vlan)
			return 0;
		path->vlan = vlan->control;
		protocol = vlan->protocol;
	}

	const struct udphdr *udp = ws_read_ip(ctx, &at, protocol, path) ?
					   ws_take(ctx, &at, sizeof(*udp)) :
					   0;

	if (!udp || udp->dest != bpf_htons(WS_AGGREGATOR_PORT))
		return 0;
	path->remote.port = bpf_ntohs(udp->source);
	frame->header_bytes = at - (void *)eth;
	frame->udp_bytes = bpf_ntohs(udp->len);

	const __u16 *payload = ws_take(ctx, &at, sizeof(*payload));

	if (payload)
		*lead = *payload;
	return 1;
}

WS_INLINE void ws_copy_mac(__u8 *to, const __u8 *from)
{
	WS_UNROLL
	for (int i = 0; i < ETH_ALEN / 2; i++)
		((__u16 *)to)[i] = ((const __u16 *)from)[i];
}

/* The rest of the path, which only a greeting needs. */
WS_INLINE void ws_frame_read_neighbour(const struct xdp_md *ctx, struct ws_path *path)
{
	void *at = (void *)(long)ctx->data;
	const struct ethhdr *eth = ws_take(ctx, &at, sizeof(*eth));

	path->ifindex = ctx->ingress_ifindex;
	if (eth) {
		ws_copy_mac(path->local_mac, eth->h_dest);
		ws_copy_mac(path->remote_mac, eth->h_source);
	}
}

/* The Internet checksum's sum, in which byte order does not matter. */
WS_INLINE __u16 ws_fold_sum(__u64 sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

/* Both return the sum of the two addresses. */
WS_INLINE __u64 ws_write_ipv4(struct iphdr *ip, const struct ws_path *path, __u16 udp_bytes)
{
	const __u32 *words = (const __u32 *)ip;

	*ip = (struct iphdr){ .version = 4,
			      .ihl = 5,
			      .tot_len = bpf_htons(udp_bytes + sizeof(*ip)),
			      .frag_off = bpf_htons(WS_IP_DONT_FRAGMENT),
			      .ttl = WS_TTL,
			      .protocol = IPPROTO_UDP,
			      .saddr = ws_ip_v4(&path->local_ip),
			      .daddr = ws_ip_v4(&path->remote.ip) };

	__u64 addresses = (__u64)ip->saddr + ip->daddr;

	ip->check = ~ws_fold_sum(addresses + words[0] + words[1] + words[2]);
	return addresses;
}

WS_INLINE __u64 ws_write_ipv6(struct ipv6hdr *ip, const struct ws_path *path, __u16 udp_bytes)
{
	__u64 addresses = 0;

	*ip = (struct ipv6hdr){ .version = 6,
				.payload_len = bpf_htons(udp_bytes),
				.nexthdr = IPPROTO_UDP,
				.hop_limit = WS_TTL,
				.saddr = *(const struct in6_addr *)&path->local_ip,
				.daddr = *(const struct in6_addr *)&path->remote.ip };
	WS_UNROLL
	for (int i = 0; i < 4; i++)
		addresses += (__u64)ip->saddr.in6_u.u6_addr32[i] + ip->daddr.in6_u.u6_addr32[i];
	return addresses;
}

/* Replaces the frame's headers, whatever their length, with those for this path. */
WS_INLINE int ws_frame_address(struct xdp_md *ctx, struct ws_frame frame,
			       const struct ws_path *path)
{
	int is_v4 = ws_ip_is_v4(&path->remote.ip);
	__be16 tag = path->vlan;
	__be16 protocol = is_v4 ? bpf_htons(ETH_P_IP) : bpf_htons(ETH_P_IPV6);
	__u32 ip_bytes = is_v4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	int spare = frame.header_bytes - (int)(ETH_HLEN + (tag ? sizeof(struct ws_vlan) : 0) +
					       ip_bytes + sizeof(struct udphdr));

	if (spare && bpf_xdp_adjust_head(ctx, spare))
		return 0;

	void *at = (void *)(long)ctx->data;
	struct ethhdr *eth = ws_take(ctx, &at, sizeof(*eth));

	/* With the packet's own header, even the shortest frame is longer than this. */
	if (!eth || at + sizeof(struct ws_vlan) + sizeof(struct ipv6hdr) + sizeof(struct udphdr) >
			    (void *)(long)ctx->data_end)
		return 0;
	ws_copy_mac(eth->h_dest, path->remote_mac);
	ws_copy_mac(eth->h_source, path->local_mac);
	eth->h_proto = tag ? bpf_htons(ETH_P_8021Q) : protocol;
	if (tag) {
		*(struct ws_vlan *)at = (struct ws_vlan){ tag, protocol };
		at += sizeof(struct ws_vlan);
	}

	__u64 sum = is_v4 ? ws_write_ipv4(at, path, frame.udp_bytes) :
			    ws_write_ipv6(at, path, frame.udp_bytes);
	struct udphdr *udp = at + ip_bytes;

	udp->source = bpf_htons(WS_AGGREGATOR_PORT);
	udp->dest = bpf_htons(path->remote.port);
	udp->len = bpf_htons(frame.udp_bytes);
	sum += bpf_htons(IPPROTO_UDP) + 2ULL * udp->len + udp->source + udp->dest +
	       frame.payload_sum;
	udp->check = (__u16)~ws_fold_sum(sum) ?: 0xffff; /* 0 would mean "none" */
	return 1;
}
