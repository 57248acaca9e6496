/* The Ethernet, IPv4 and UDP headers around a packet: recognising them, and writing an answer's. */
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>

#include "bpf/portable.h"
#include "maps/state.h"

#define WS_IP_DONT_FRAGMENT 0x4000
#define WS_IP_FRAGMENT_BITS 0x3fff
#define WS_TTL 64

struct ws_frame {
	struct ethhdr eth;
	struct iphdr ip;
	struct udphdr udp;
} __attribute__((packed, aligned(2)));

WS_INLINE struct ws_frame *ws_frame_of(const struct xdp_md *ctx)
{
	struct ws_frame *frame = (void *)(long)ctx->data;

	return (void *)(frame + 1) <= (void *)(long)ctx->data_end ? frame : 0;
}

WS_INLINE int ws_frame_has_our_port(const struct ws_frame *frame)
{
	return frame->eth.h_proto == bpf_htons(ETH_P_IP) && frame->ip.protocol == IPPROTO_UDP &&
	       frame->udp.dest == bpf_htons(WS_AGGREGATOR_PORT) && frame->ip.version == 4 &&
	       frame->ip.ihl == 5 && !(frame->ip.frag_off & bpf_htons(WS_IP_FRAGMENT_BITS));
}

WS_INLINE void ws_frame_path(const struct ws_frame *frame, __u32 ifindex, struct ws_path *path)
{
	*path = (struct ws_path){
		.ifindex = ifindex,
		.local_ip = frame->ip.daddr,
		.remote_ip = frame->ip.saddr,
		.remote_port = frame->udp.source,
	};
	__builtin_memcpy(path->local_mac, frame->eth.h_dest, ETH_ALEN);
	__builtin_memcpy(path->remote_mac, frame->eth.h_source, ETH_ALEN);
}

/* The Internet checksum's sum, in which byte order does not matter. */
WS_INLINE __u16 ws_fold_sum(__u64 sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

/* Expects udp.len to be right, and udp.check to hold the folded sum of the UDP payload. */
WS_INLINE void ws_frame_address(struct ws_frame *frame, const struct ws_path *path)
{
	__u64 addresses = (__u64)path->local_ip + path->remote_ip;
	__be16 udp_bytes = frame->udp.len;
	__be16 ip_bytes = bpf_htons(bpf_ntohs(udp_bytes) + sizeof(struct iphdr));
	__u64 ip_sum = addresses + ip_bytes + bpf_htons(0x4500) + bpf_htons(WS_IP_DONT_FRAGMENT) +
		       bpf_htons(WS_TTL << 8 | IPPROTO_UDP);
	__u64 udp_sum = addresses + bpf_htons(IPPROTO_UDP) + 2ULL * udp_bytes + path->remote_port +
			bpf_htons(WS_AGGREGATOR_PORT) + frame->udp.check;

	__builtin_memcpy(frame->eth.h_dest, path->remote_mac, ETH_ALEN);
	__builtin_memcpy(frame->eth.h_source, path->local_mac, ETH_ALEN);
	frame->eth.h_proto = bpf_htons(ETH_P_IP);
	frame->ip.tos = 0;
	frame->ip.tot_len = ip_bytes;
	frame->ip.id = 0;
	frame->ip.frag_off = bpf_htons(WS_IP_DONT_FRAGMENT);
	frame->ip.ttl = WS_TTL;
	frame->ip.check = ~ws_fold_sum(ip_sum);
	frame->ip.saddr = path->local_ip;
	frame->ip.daddr = path->remote_ip;
	frame->udp.source = bpf_htons(WS_AGGREGATOR_PORT);
	frame->udp.dest = path->remote_port;
	frame->udp.check = (__u16)~ws_fold_sum(udp_sum) ?: 0xffff; /* 0 would mean "none" */
}
