/*
 * INT's source, transit and sink. The first box that a sample meets gives it an INT header, each
 * box adds a hop, and the one that it is addressed to reports it. A probe is addressed to each box
 * of its trail in turn. Whatever goes on is left to the kernel to forward, or to refuse.
 */
#pragma once

#include "bpf/frame.h"
#include "bpf/int_hop.h"
#include "bpf/link.h"

#define WS_AF_INET 2
#define WS_AF_INET6 10

/* The packet in hand: its headers are edited here, and then put back. */
struct ws_stamping {
	struct ws_path path;
	struct ws_hop_facts facts;
	__u32 link_bytes; /* of Ethernet and VLAN */
	__u32 ip_bytes;
	__u32 int_bytes; /* of the INT that it came with */
	__u32 udp_bytes;
	__u32 is_ours; /* by its address */
	__u32 is_sink;
	__u64 sum; /* for the UDP checksum, of all but the fields that change */
	__u8 link[24];
	union {
		struct iphdr v4;
		struct ipv6hdr v6;
	} ip;
	struct udphdr udp;
	struct ws_int_header header;
	__be32 hop[WS_HOP_ROOM];
	struct ws_int_report report;
};

WS_MAP(node, ARRAY, __u32, struct ws_int_node, 1, 0);
WS_MAP(port_mbit, HASH, __u32, __u32, WS_MAX_PORTS, 0); /* what each is sending */
WS_MAP(arc_probes, ARRAY, __u32, __u32, WS_INT_ARC_COUNTERS, 0);
WS_MAP(stamping, PERCPU_ARRAY, __u32, struct ws_stamping, 1, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} reports SEC(".maps");

/* `lead` is the first two bytes of the UDP payload. */
WS_INLINE int ws_is_telemetry(__u16 lead)
{
	return lead % 256 == WS_INT_SHIM || lead == (WS_VERSION | WS_SAMPLE << 8) ||
	       lead == (WS_VERSION | WS_PROBE << 8);
}

WS_INLINE __u64 ws_sum_of(const void *words, __u32 count)
{
	__u64 sum = 0;

	WS_UNROLL
	for (__u32 i = 0; i < count; i++)
		sum += ((const __u32 *)words)[i];
	return sum;
}

/* What the addresses and the length add to the UDP checksum. */
WS_INLINE __u64 ws_int_outer_sum(const struct ws_stamping *s)
{
	return 2ULL * s->udp.len + (s->ip_bytes == sizeof(s->ip.v4) ?
					    (__u64)s->ip.v4.saddr + s->ip.v4.daddr :
					    ws_sum_of(&s->ip.v6.saddr, 8));
}

WS_INLINE __u32 ws_int_payload_at(const struct ws_stamping *s)
{
	return s->link_bytes + s->ip_bytes + sizeof(s->udp);
}

/* Returns whether what follows any INT is an intact packet of ours, which the work then holds. */
WS_BLOCK ws_int_load_companion(struct xdp_md *ctx, struct ws_stamping *s, struct ws_work *work)
{
	if (!s || !work)
		return 0;
	work->words = ws_payload_words(s->udp_bytes - sizeof(s->udp) - s->int_bytes);
	return work->words &&
	       !bpf_xdp_load_bytes(ctx, ws_int_payload_at(s) + s->int_bytes, &work->packet,
				   ws_packet_bytes(ws_at_most(work->words, WS_MAX_WORDS))) &&
	       work->packet.header.version == WS_VERSION && ws_work_is_intact(work);
}

WS_INLINE void ws_int_start(struct ws_stamping *s, const struct ws_work *work)
{
	s->header = (struct ws_int_header){
		.shim = WS_INT_SHIM,
		.words = WS_INT_HEADER_WORDS,
		.original_port = s->udp.dest,
		.flags = WS_INT_VERSION | WS_INT_DISCARD,
		.hop_words = sizeof(struct ws_int_hop) / 4,
		.hops_left = WS_INT_MOST_HOPS,
		.instructions = bpf_htons(WS_INT_OUR_INSTRUCTIONS),
		.domain = bpf_htons(WS_INT_DOMAIN),
		.domain_instructions = bpf_htons(WS_INT_OUR_DATA),
		.domain_flags = work->packet.header.kind == WS_PROBE ? bpf_htons(WS_INT_IS_PROBE) :
								       0,
	};
	/* Afresh, since a veth hands over checksums that are not finished. */
	s->sum = work->plain_sum + work->packet.header.checksum + bpf_htons(IPPROTO_UDP) +
		 s->udp.source + s->udp.dest;
}

/* Returns whether it is sound INT, or a companion that has now been given a header. */
WS_BLOCK ws_int_load(struct xdp_md *ctx, struct ws_stamping *s, struct ws_work *work)
{
	if (!s || !work)
		return 0;

	__u32 at = ws_int_payload_at(s);
	long failed = s->ip_bytes == sizeof(s->ip.v4) ?
			      bpf_xdp_load_bytes(ctx, s->link_bytes, &s->ip, sizeof(s->ip.v4)) :
			      bpf_xdp_load_bytes(ctx, s->link_bytes, &s->ip, sizeof(s->ip.v6));

	if (failed || bpf_xdp_load_bytes(ctx, 0, s->link, sizeof(s->link)) ||
	    bpf_xdp_load_bytes(ctx, at - sizeof(s->udp), &s->udp,
			       sizeof(s->udp) + sizeof(s->header)))
		return 0;
	s->int_bytes = s->header.shim == WS_INT_SHIM ? 4 + 4 * s->header.words : 0;
	if (!s->int_bytes) {
		if (!ws_int_load_companion(ctx, s, work))
			return 0;
		ws_int_start(s, work);
		return 1;
	}
	/* What was damaged on the way keeps a wrong checksum. */
	s->sum = (__u16)~s->udp.check +
		 (__u16)~ws_fold_sum(ws_int_outer_sum(s) + ws_sum_of(&s->header, 4));
	return (s->header.flags & 0xf0) == WS_INT_VERSION &&
	       s->header.words >= WS_INT_HEADER_WORDS &&
	       s->int_bytes + sizeof(s->udp) <= s->udp_bytes;
}

WS_INLINE int ws_int_is_members(const struct ws_stamping *s, const struct ws_header *sample)
{
	struct ws_stage_key key = ws_stage_key_of(sample);
	const struct ws_stage *stage = bpf_map_lookup_elem(&stages, &key);
	const struct ws_link *link = stage && sample->child < stage->children ?
					     ws_link_at(0, stage->index, sample->child) :
					     0;

	return link && link->state == WS_LINK_READY && ws_link_leads_to(link, &s->path, 0);
}

/* The sender of this leg stays the source, which is one that the kernel expects on this port. */
WS_INLINE void ws_int_readdress(struct ws_stamping *s, const struct ws_ip *from,
				const struct ws_ip *to)
{
	if (s->ip_bytes == sizeof(s->ip.v4)) {
		s->ip.v4.saddr = ws_ip_v4(from);
		s->ip.v4.daddr = ws_ip_v4(to);
	} else {
		s->ip.v6.saddr = *(const struct in6_addr *)from;
		s->ip.v6.daddr = *(const struct in6_addr *)to;
	}
}

/* For a packet that is addressed to this box: returns whether it holds the key that it needs. */
WS_BLOCK ws_int_admit(struct ws_stamping *s, const struct ws_work *work, __u64 probe_key)
{
	if (!s || !work)
		return 0;

	const struct ws_probe *probe = (const void *)work->packet.payload;
	__u64 step = WS_INT_MOST_HOPS - s->header.hops_left;

	s->is_sink = 1;
	if (work->packet.header.kind == WS_SAMPLE)
		return ws_int_is_members(s, &work->packet.header);
	if (work->packet.header.kind != WS_PROBE || !probe_key ||
	    work->packet.header.key != probe_key || work->words != sizeof(*probe) / WS_WORD_BYTES ||
	    step >= probe->length)
		return 0;

	const struct ws_arc *arc = &probe->arcs[ws_at_most(step, WS_INT_MOST_HOPS - 1)];
	__u32 *count = bpf_map_lookup_elem(&arc_probes,
					   &(__u32){ arc->number % WS_INT_ARC_COUNTERS });

	if (!count || !ws_same_ip(&arc->to, &s->path.local_ip))
		return 0;
	s->facts.probes = ++*count;
	s->is_sink = step + 1 == probe->length;
	if (!s->is_sink)
		ws_int_readdress(s, &arc->from, &arc[1].to);
	return 1;
}

/* Notes the port by which the kernel will send it on. Returns whether it fits there if it grows. */
WS_BLOCK ws_int_find_way(struct xdp_md *ctx, struct ws_stamping *s, __u32 growth)
{
	if (!s)
		return 0;

	struct bpf_fib_lookup way = { .l4_protocol = IPPROTO_UDP,
				      .sport = s->udp.source,
				      .dport = s->udp.dest,
				      .tot_len = s->ip_bytes + s->udp_bytes + growth,
				      .ifindex = s->facts.in_port };
	__u32 mtu = 0;

	if (s->ip_bytes == sizeof(s->ip.v4)) {
		way.family = WS_AF_INET;
		way.tos = s->ip.v4.tos;
		way.ipv4_src = s->ip.v4.saddr;
		way.ipv4_dst = s->ip.v4.daddr;
	} else {
		way.family = WS_AF_INET6;
		*(struct in6_addr *)way.ipv6_src = s->ip.v6.saddr;
		*(struct in6_addr *)way.ipv6_dst = s->ip.v6.daddr;
	}

	long found = bpf_fib_lookup(ctx, &way, sizeof(way), 0);

	if (found != BPF_FIB_LKUP_RET_SUCCESS &&
	    found != BPF_FIB_LKUP_RET_NO_NEIGH) /* a bridge, say */
		return found != BPF_FIB_LKUP_RET_FRAG_NEEDED &&
		       !bpf_check_mtu(ctx, 0, &mtu, (int)growth, 0);

	const __u32 *mbit = bpf_map_lookup_elem(&port_mbit, &way.ifindex);

	s->facts.out_port = way.ifindex;
	s->facts.out_mbit = mbit ? *mbit : WS_INT_UNKNOWN;
	return 1;
}

/* Writes the hop and counts it in the header, or else flags why not. Returns its bytes, or -1. */
WS_BLOCK ws_int_add_hop(struct ws_stamping *s, __u32 fits)
{
	if (!s)
		return -1;

	__u32 words = s->header.hop_words & WS_INT_HOP_WORDS_MASK;

	if (!s->header.hops_left || !fits) {
		s->header.flags |= s->header.hops_left ? WS_INT_MTU_EXCEEDED : WS_INT_HOPS_EXCEEDED;
		return 0;
	}
	if (s->header.words + words > 0xff || !ws_hop_write(s->hop, &s->header, &s->facts))
		return -1;
	s->header.words += words;
	s->header.hops_left--;
	return (int)(4 * words);
}

WS_BLOCK ws_int_seal(struct ws_stamping *s, __u32 hop_bytes, __u32 growth)
{
	if (!s)
		return 0;
	s->udp_bytes += growth;
	s->udp.len = bpf_htons(s->udp_bytes);
	if (s->ip_bytes == sizeof(s->ip.v4)) {
		s->ip.v4.tot_len = bpf_htons(s->udp_bytes + sizeof(s->ip.v4));
		s->ip.v4.check = 0;
		s->ip.v4.check = ~ws_fold_sum(ws_sum_of(&s->ip.v4, 5));
	} else {
		s->ip.v6.payload_len = s->udp.len;
	}
	WS_FOR(i, hop_bytes / 4, WS_HOP_ROOM, 1)
		s->sum += s->hop[i];
	if (s->udp.check || !s->int_bytes)
		s->udp.check =
			(__u16)~ws_fold_sum(s->sum + ws_int_outer_sum(s) + ws_sum_of(&s->header, 4)) ?:
				0xffff;
	return 0;
}

WS_BLOCK ws_int_store(struct xdp_md *ctx, struct ws_stamping *s, __u32 hop_bytes, __u32 growth)
{
	if (!s || bpf_xdp_adjust_head(ctx, -(int)growth) ||
	    bpf_xdp_store_bytes(ctx, 0, s->link, sizeof(s->link)))
		return 0;

	long failed = s->ip_bytes == sizeof(s->ip.v4) ?
			      bpf_xdp_store_bytes(ctx, s->link_bytes, &s->ip, sizeof(s->ip.v4)) :
			      bpf_xdp_store_bytes(ctx, s->link_bytes, &s->ip, sizeof(s->ip.v6));

	return !failed && !bpf_xdp_store_bytes(ctx, s->link_bytes + s->ip_bytes, &s->udp,
					       sizeof(s->udp) + sizeof(s->header) +
						       ws_at_most(hop_bytes, sizeof(s->hop)));
}

WS_BLOCK ws_int_send_report(struct xdp_md *ctx, struct ws_stamping *s)
{
	if (!s)
		return 0;

	__u64 bytes = 1 + ws_at_most(s->ip_bytes + s->udp_bytes - 1, WS_INT_MOST_BYTES - 1);

	s->report.ifindex = s->facts.in_port;
	s->report.bytes = bytes;
	s->report.is_sink = s->is_sink;
	if (!bpf_xdp_load_bytes(ctx, s->link_bytes, s->report.packet, bytes))
		bpf_ringbuf_output(&reports, &s->report,
				   __builtin_offsetof(struct ws_int_report, packet) + bytes,
				   BPF_RB_NO_WAKEUP);
	return 0;
}

/* Returns WS_OUTCOMES for a packet that is to pass as it came. */
WS_INLINE enum ws_outcome ws_int_step(struct xdp_md *ctx, struct ws_frame frame,
				      const struct ws_path *path, struct ws_work *work)
{
	const struct ws_int_node *self = bpf_map_lookup_elem(&node, &(__u32){ 0 });
	struct ws_stamping *s = bpf_map_lookup_elem(&stamping, &(__u32){ 0 });

	if (!self || !s)
		return WS_DROP_INTERNAL;
	s->path = *path;
	s->facts = (struct ws_hop_facts){ bpf_ktime_get_ns() + self->clock_offset_ns,
					  self->id,
					  ctx->ingress_ifindex,
					  WS_INT_UNKNOWN,
					  WS_INT_UNKNOWN,
					  self->busy_slots,
					  WS_INT_UNKNOWN };
	s->ip_bytes = ws_ip_is_v4(&path->local_ip) ? sizeof(s->ip.v4) : sizeof(s->ip.v6);
	s->link_bytes = frame.header_bytes - s->ip_bytes - sizeof(s->udp);
	s->udp_bytes = frame.udp_bytes;
	s->is_ours = bpf_map_lookup_elem(&addresses, &path->local_ip) != 0;
	s->is_sink = 0;

	enum ws_outcome refusal = s->is_ours ? WS_DROP_TELEMETRY : WS_OUTCOMES;

	if (!self->id || !ws_int_load(ctx, s, work))
		return refusal;
	if (s->is_ours ? !ws_int_load_companion(ctx, s, work) ||
				 !ws_int_admit(s, work, self->probe_key) :
			 s->header.domain == bpf_htons(WS_INT_DOMAIN) &&
				 s->header.domain_flags & bpf_htons(WS_INT_IS_PROBE))
		return refusal;

	__u32 start = s->int_bytes ? 0 : sizeof(s->header);
	int hop_bytes = ws_int_add_hop(
		s, s->is_sink || ws_int_find_way(ctx, s,
						 start + 4 * (s->header.hop_words &
							      WS_INT_HOP_WORDS_MASK)));

	if (hop_bytes < 0 || (start && !hop_bytes))
		return refusal;
	ws_int_seal(s, hop_bytes, start + hop_bytes);
	if (!ws_int_store(ctx, s, hop_bytes, start + hop_bytes))
		return WS_DROP_INTERNAL;
	if (s->is_ours)
		ws_int_send_report(ctx, s);
	return s->is_sink ? WS_REPORTED : WS_STAMPED;
}
