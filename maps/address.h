/* IP addresses of either version, and the way to a neighbour. */
#pragma once

#include <linux/types.h>

/* An IPv4 address is ::ffff:a.b.c.d. */
struct ws_ip {
	__u8 bytes[16];
} __attribute__((aligned(8)));

struct ws_endpoint {
	struct ws_ip ip;
	__u16 port; /* in host order */
	__u16 unused[3];
};

/* The way back to a sender, as its own packet showed it. Only XDP needs its local part. */
struct ws_path {
	struct ws_endpoint remote;
	struct ws_ip local_ip;
	__u8 remote_mac[6]; /* these two are as an answer starts */
	__u8 local_mac[6];
	__u32 ifindex;
	__be16 vlan;	    /* the tag's control word, or 0 */
	__u8 frame_packets; /* the most in one frame; 0 counts as 1 */
	__u8 lane;	    /* which of a rank's sockets sends; 0 is the one that receives */
	__u16 unused[2];
};

_Static_assert(sizeof(struct ws_path) == 64, "map layout");

#define WS_IPV4_MARK 0xffff0000U /* the third word */

static inline void ws_ip_set_v4(struct ws_ip *ip, __be32 address)
{
	((__u64 *)ip)[0] = 0;
	((__u64 *)ip)[1] = (__u64)address << 32 | WS_IPV4_MARK;
}

static inline int ws_ip_is_v4(const struct ws_ip *ip)
{
	return !((const __u64 *)ip)[0] && ((const __u32 *)ip)[2] == WS_IPV4_MARK;
}

static inline __be32 ws_ip_v4(const struct ws_ip *ip)
{
	return ((const __be32 *)ip)[3];
}

static inline int ws_same_ip(const struct ws_ip *a, const struct ws_ip *b)
{
	return !((((const __u64 *)a)[0] ^ ((const __u64 *)b)[0]) |
		 (((const __u64 *)a)[1] ^ ((const __u64 *)b)[1]));
}

static inline int ws_same_endpoint(const struct ws_endpoint *a, const struct ws_endpoint *b)
{
	return ws_same_ip(&a->ip, &b->ip) && a->port == b->port;
}
