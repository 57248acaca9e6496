/* The aggregator's XDP programs: one for packets that arrive, one for the copies of a result. */
#include "bpf/fanout.h"
#include "bpf/slot.h"

WS_INLINE enum ws_outcome welcome(struct ws_work *work, const struct ws_path *path)
{
	struct ws_header *header = &work->packet.header;
	struct ws_greeting greeting = { .key = header->key, .child = header->child, .path = *path };
	__u64 ticket = ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) >> 1;

	if (bpf_map_update_elem(&greetings, &ticket, &greeting, BPF_NOEXIST))
		return WS_DROP_INTERNAL;
	header->kind = WS_WELCOME;
	work->packet.payload[0] = ticket;
	return WS_WELCOMED;
}

WS_INLINE enum ws_outcome handle(struct xdp_md *ctx, const struct ws_frame *frame,
				 struct ws_work *work, const struct ws_path *path,
				 __u32 *tree_index)
{
	const struct ws_header *header = &work->packet.header;
	__u64 words = ws_payload_words(bpf_ntohs(frame->udp.len) - sizeof(struct udphdr));

	work->words = words;
	if (!words || bpf_xdp_load_bytes(ctx, sizeof(*frame), &work->packet,
					 ws_packet_bytes(ws_at_most(words, WS_MAX_WORDS))))
		return WS_DROP_MALFORMED;
	if (header->version != WS_VERSION)
		return WS_DROP_VERSION;
	if ((__u32)ws_work_checksum(work) != header->checksum)
		return WS_DROP_CHECKSUM;

	struct ws_tree_key key = { .key = header->key, .plan = header->plan, .tree = header->tree };
	const struct ws_tree *tree = bpf_map_lookup_elem(&trees, &key);

	if (!tree)
		return WS_DROP_UNKNOWN_KEY;
	if (header->child >= tree->children)
		return WS_DROP_NOT_MEMBER;
	if (header->kind == WS_HELLO)
		return welcome(work, path);

	const struct ws_child *child = ws_child_at(tree->index, header->child);

	if (!child || child->path.remote_ip != path->remote_ip ||
	    child->path.remote_port != path->remote_port)
		return WS_DROP_NOT_MEMBER;
	*tree_index = tree->index;
	return ws_slot_step(tree, work);
}

WS_INLINE void count_result(const struct ws_work *work, __u32 tree_index)
{
	struct ws_tree_counters *totals = bpf_map_lookup_elem(&tree_counters, &tree_index);

	if (!totals)
		return;
	totals->chunks++;
	totals->bytes += (__u64)work->words * WS_WORD_BYTES;
	totals->wide_chunks += work->went_wide;
}

SEC("xdp.frags")
int wiresum_ingress(struct xdp_md *ctx)
{
	const struct ws_frame *frame = ws_frame_of(ctx);
	struct ws_path path;
	__u32 tree_index = 0;
	__u32 zero = 0;

	if (!frame || !ws_frame_has_our_port(frame))
		return XDP_PASS;
	ws_frame_path(frame, ctx->ingress_ifindex, &path);
	if (!bpf_map_lookup_elem(&addresses, &path.local_ip))
		return XDP_PASS;

	struct ws_work *work = bpf_map_lookup_elem(&scratch, &zero);
	__u64 *by_outcome = bpf_map_lookup_elem(&counters, &zero);

	if (!work || !by_outcome)
		return XDP_DROP;

	enum ws_outcome outcome = handle(ctx, frame, work, &path, &tree_index);
	int verdict = XDP_DROP;

	if (outcome == WS_REDUCED)
		count_result(work, tree_index);
	if (ws_answers_all(outcome))
		verdict = ws_send_to_all(ctx, work, tree_index);
	else if (ws_answers_sender(outcome))
		verdict = ws_send_back(ctx, work, &path);
	by_outcome[ws_at_most(outcome, WS_OUTCOMES - 1)]++;
	return verdict;
}

SEC("xdp.frags/devmap")
int wiresum_egress(struct xdp_md *ctx)
{
	return ws_address_copy(ctx, ctx->egress_ifindex);
}
