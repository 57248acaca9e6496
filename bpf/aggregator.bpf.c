/* The aggregator's programs: one for what arrives, and one for each way that answers leave. */
#include "bpf/fanout.h"
#include "bpf/flows.h"
#include "bpf/int.h"
#include "bpf/meter.h"
#include "bpf/stage.h"

/* The kernel lets only such programs look a route up. */
char licence[] SEC("license") = "Dual BSD/GPL";

#define NOT_OURS WS_OUTCOMES

_Static_assert(WS_MAX_XDP_PACKETS == 2, "a frame has a first packet, and perhaps a second");

/* A frame for the aggregator's port, and what is to become of it. */
struct arrival {
	struct ws_path path;
	struct ws_frame frame;
	struct ws_reply reply;
};

/* The packets in it, or 0 if it is too long. A broadcast must not be in several buffers. */
WS_INLINE __u32 count_packets(struct xdp_md *ctx, struct ws_frame frame)
{
	__u32 bytes = frame.udp_bytes - sizeof(struct udphdr);

	if (bytes <= sizeof(struct ws_packet))
		return 1;
	if (bytes > WS_MAX_XDP_PACKETS * sizeof(struct ws_packet) ||
	    bpf_xdp_get_buff_len(ctx) != (__u64)(long)ctx->data_end - (long)ctx->data)
		return 0;
	return WS_MAX_XDP_PACKETS;
}

WS_INLINE const struct ws_stage *load_packet(struct xdp_md *ctx, const struct arrival *arrival,
					     __u32 place, struct ws_work *work)
{
	__u32 offset = place * sizeof(struct ws_packet);
	__u32 left = arrival->frame.udp_bytes - sizeof(struct udphdr) - offset;
	__u64 words = ws_payload_words(
		place + 1 < arrival->path.frame_packets ? sizeof(struct ws_packet) : left);

	work->words = 0;
	if (!words || bpf_xdp_load_bytes(ctx, arrival->frame.header_bytes + offset, &work->packet,
					 ws_packet_bytes(ws_at_most(words, WS_MAX_WORDS))))
		return 0;
	work->words = words;

	struct ws_stage_key key = ws_stage_key_of(&work->packet.header);

	return work->packet.header.version == WS_VERSION ? bpf_map_lookup_elem(&stages, &key) : 0;
}

/* Its interface's VLAN, or NULL if it is not ours. Linux 6.1 needs the key on the stack. */
WS_INLINE const __be16 *vlan_of(struct ws_ip address)
{
	return bpf_map_lookup_elem(&addresses, &address);
}

/* A member's packets skip this: its link holds our address. */
WS_INLINE enum ws_outcome name_stranger(struct ws_work *work, const struct ws_path *path,
					enum ws_outcome otherwise)
{
	if (!vlan_of(path->local_ip))
		return NOT_OURS;
	if (!work->words)
		return WS_DROP_MALFORMED;
	if (work->packet.header.version != WS_VERSION)
		return WS_DROP_VERSION;
	return ws_work_is_intact(work) ? otherwise : WS_DROP_CHECKSUM;
}

WS_INLINE enum ws_outcome handle(struct xdp_md *ctx, const struct ws_stage *stage,
				 struct ws_work *work, struct ws_path *path)
{
	if (ws_is_greeting(work->packet.header.kind)) {
		const __be16 *vlan = vlan_of(path->local_ip);

		if (!vlan)
			return NOT_OURS;
		path->vlan = path->vlan ?: *vlan;
		ws_frame_read_neighbour(ctx, path);
	}
	if (ws_is_over_rate(stage, work, path))
		return WS_DROP_OVER_RATE;

	enum ws_outcome outcome = ws_stage_step(stage, work, path);

	return outcome == WS_DROP_NOT_MEMBER ? name_stranger(work, path, outcome) : outcome;
}

WS_INLINE enum ws_outcome count(enum ws_outcome outcome)
{
	__u64 *by_outcome = bpf_map_lookup_elem(&counters, &(__u32){ 0 });

	if (by_outcome && outcome != NOT_OURS)
		by_outcome[ws_at_most(outcome, WS_OUTCOMES - 1)]++;
	return outcome;
}

/* Returns its outcome. */
WS_BLOCK take_packet(struct xdp_md *ctx, struct arrival *arrival, __u32 place)
{
	struct ws_work *work = bpf_map_lookup_elem(&scratch, &(__u32){ 0 });

	if (!arrival || !work)
		return WS_DROP_INTERNAL;

	const struct ws_stage *stage = load_packet(ctx, arrival, place, work);

	if (!stage)
		return count(name_stranger(work, &arrival->path, WS_DROP_UNKNOWN_KEY));

	enum ws_outcome outcome = count(handle(ctx, stage, work, &arrival->path));

	if (ws_made_sum(outcome))
		ws_count_sum(bpf_map_lookup_elem(&stage_counters, &stage->index), work);
	if (ws_answers_all(outcome) || ws_answers_one(outcome))
		ws_reply_add(ctx, &arrival->reply, work, stage, outcome);
	return outcome;
}

WS_INLINE int take_telemetry(struct xdp_md *ctx, struct arrival *arrival)
{
	struct ws_work *work = bpf_map_lookup_elem(&scratch, &(__u32){ 0 });
	enum ws_outcome outcome = count(
		work ? ws_int_step(ctx, arrival->frame, &arrival->path, work) : WS_DROP_INTERNAL);

	return outcome == NOT_OURS || outcome == WS_STAMPED ? XDP_PASS : XDP_DROP;
}

SEC("xdp.frags")
int wiresum_ingress(struct xdp_md *ctx)
{
	struct arrival arrival = {};
	__u16 lead = 0;

	if (!ws_frame_read(ctx, &arrival.frame, &arrival.path, &lead))
		return ws_flow_pass(ctx, &arrival.path);
	if (WS_RARELY(ws_is_telemetry(lead)))
		return take_telemetry(ctx, &arrival);
	arrival.path.frame_packets = count_packets(ctx, arrival.frame);
	arrival.reply = (struct ws_reply){ { arrival.frame.header_bytes, WS_EMPTY_REPLY_BYTES, 0 },
					   .link = WS_NO_LINK };
	if (take_packet(ctx, &arrival, 0) == NOT_OURS)
		return XDP_PASS;
	if (arrival.path.frame_packets > 1)
		take_packet(ctx, &arrival, 1);
	return ws_reply_send(ctx, &arrival.reply);
}

SEC("xdp.frags/devmap")
int wiresum_egress(struct xdp_md *ctx)
{
	return ws_address_answer(ctx, ctx->egress_ifindex);
}

SEC("tc")
int wiresum_bundles(struct __sk_buff *skb)
{
	return ws_send_bundle(skb);
}
