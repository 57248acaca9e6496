/* The aggregator's XDP programs: one for packets that arrive, one for the copies of a result. */
#include "bpf/fanout.h"
#include "bpf/slot.h"

#define NOT_OURS WS_OUTCOMES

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

WS_INLINE const struct ws_tree *tree_of(const struct ws_header *header)
{
	struct ws_tree_key key = { .key = header->key, .plan = header->plan, .tree = header->tree };

	return bpf_map_lookup_elem(&trees, &key);
}

WS_INLINE int is_child(const struct ws_tree *tree, __u32 number, const struct ws_path *path)
{
	const struct ws_child *child = ws_child_at(tree->index, number);

	return number < tree->children && child && child->path.ifindex &&
	       child->path.remote_ip == path->remote_ip && child->path.local_ip == path->local_ip &&
	       child->path.remote_port == path->remote_port;
}

/* All that is not a child's ordinary packet. */
WS_INLINE enum ws_outcome handle_other(struct ws_work *work, const struct ws_tree *tree,
				       const struct ws_path *path)
{
	const struct ws_header *header = &work->packet.header;

	if (!bpf_map_lookup_elem(&addresses, &path->local_ip))
		return NOT_OURS;
	if (!work->words)
		return WS_DROP_MALFORMED;
	if (header->version != WS_VERSION)
		return WS_DROP_VERSION;
	if (!ws_work_is_intact(work))
		return WS_DROP_CHECKSUM;
	if (!tree)
		return WS_DROP_UNKNOWN_KEY;
	if (header->kind != WS_HELLO || header->child >= tree->children)
		return WS_DROP_NOT_MEMBER;
	return welcome(work, path);
}

WS_INLINE enum ws_outcome handle(struct xdp_md *ctx, const struct ws_frame *frame,
				 struct ws_work *work, const struct ws_path *path,
				 __u32 *tree_index)
{
	const struct ws_header *header = &work->packet.header;
	__u64 words = ws_payload_words(bpf_ntohs(frame->udp.len) - sizeof(struct udphdr));
	const struct ws_tree *tree = 0;

	work->words = words;
	if (words && !bpf_xdp_load_bytes(ctx, sizeof(*frame), &work->packet,
					 ws_packet_bytes(ws_at_most(words, WS_MAX_WORDS))))
		tree = tree_of(header);
	else
		work->words = 0;
	if (!tree || header->version != WS_VERSION || header->kind == WS_HELLO ||
	    !is_child(tree, header->child, path))
		return handle_other(work, tree, path);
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

	struct ws_work *work = bpf_map_lookup_elem(&scratch, &zero);
	__u64 *by_outcome = bpf_map_lookup_elem(&counters, &zero);

	if (!work || !by_outcome)
		return XDP_DROP;

	enum ws_outcome outcome = handle(ctx, frame, work, &path, &tree_index);
	int verdict = XDP_DROP;

	if (outcome == NOT_OURS)
		return XDP_PASS;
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
