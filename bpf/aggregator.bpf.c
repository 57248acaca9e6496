/* The aggregator's XDP programs: one for packets that arrive, and one for answers that leave. */
#include "bpf/fanout.h"
#include "bpf/flows.h"
#include "bpf/int.h"
#include "bpf/meter.h"
#include "bpf/stage.h"

/* The kernel lets only such programs look a route up. */
char licence[] SEC("license") = "Dual BSD/GPL";

#define NOT_OURS WS_OUTCOMES

WS_INLINE const struct ws_stage *load_packet(struct xdp_md *ctx, struct ws_frame frame,
					     struct ws_work *work)
{
	__u64 words = ws_payload_words(frame.udp_bytes - sizeof(struct udphdr));

	work->words = 0;
	if (!words || bpf_xdp_load_bytes(ctx, frame.header_bytes, &work->packet,
					 ws_packet_bytes(ws_at_most(words, WS_MAX_WORDS))))
		return 0;
	work->words = words;

	struct ws_stage_key key = ws_stage_key_of(&work->packet.header);

	return work->packet.header.version == WS_VERSION ? bpf_map_lookup_elem(&stages, &key) : 0;
}

/* A member's packets skip this: its link holds our address. */
WS_INLINE enum ws_outcome name_stranger(struct ws_work *work, const struct ws_path *path,
					enum ws_outcome otherwise)
{
	if (!bpf_map_lookup_elem(&addresses, &path->local_ip))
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
		const __be16 *vlan = bpf_map_lookup_elem(&addresses, &path->local_ip);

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

SEC("xdp.frags")
int wiresum_ingress(struct xdp_md *ctx)
{
	struct ws_frame frame = {};
	struct ws_path path = {};
	__u32 zero = 0;
	__u16 lead = 0;

	if (!ws_frame_read(ctx, &frame, &path, &lead))
		return ws_flow_pass(ctx, &path);

	struct ws_work *work = bpf_map_lookup_elem(&scratch, &zero);
	__u64 *by_outcome = bpf_map_lookup_elem(&counters, &zero);

	if (!work || !by_outcome)
		return XDP_DROP;

	const struct ws_stage *stage = 0;
	enum ws_outcome outcome;

	if (WS_RARELY(ws_is_telemetry(lead))) {
		outcome = ws_int_step(ctx, frame, &path, work);
	} else {
		stage = load_packet(ctx, frame, work);
		outcome = stage ? handle(ctx, stage, work, &path) :
				  name_stranger(work, &path, WS_DROP_UNKNOWN_KEY);
	}
	if (outcome == NOT_OURS)
		return XDP_PASS;
	by_outcome[ws_at_most(outcome, WS_OUTCOMES - 1)]++;
	if (!stage || !(ws_answers_all(outcome) || ws_answers_one(outcome)))
		return outcome == WS_STAMPED ? XDP_PASS : XDP_DROP;
	if (ws_made_sum(outcome))
		ws_count_sum(bpf_map_lookup_elem(&stage_counters, &stage->index), work);
	return ws_send(ctx, frame, work, stage->index,
		       ws_answers_all(outcome) ? WS_ALL_CHILDREN : work->answer_link);
}

SEC("xdp.frags/devmap")
int wiresum_egress(struct xdp_md *ctx)
{
	return ws_address_answer(ctx, ctx->egress_ifindex);
}
