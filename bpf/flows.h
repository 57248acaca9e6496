/* Counts what watched hosts send, and leaves their packets as they are. */
#pragma once

#include "bpf/frame.h"
#include "bpf/maps.h"
#include "maps/flows.h"

/* While nobody is watched, other traffic pays for no look-up. */
volatile __u32 is_watching;

WS_MAP(watched, HASH, struct ws_ip, __u8, WS_MOST_WATCHED, 0);
WS_MAP(flows, LRU_HASH, struct ws_flow_key, __u64, WS_MOST_FLOWS, 0);

WS_INLINE int ws_flow_pass(struct xdp_md *ctx, const struct ws_path *path)
{
	if (!is_watching || !bpf_map_lookup_elem(&watched, &path->remote.ip))
		return XDP_PASS;

	struct ws_flow_key key = { path->remote.ip, path->local_ip };
	__u64 *total = bpf_map_lookup_elem(&flows, &key);
	__u64 bytes = bpf_xdp_get_buff_len(ctx);

	if (total)
		__sync_fetch_and_add(total, bytes);
	else
		bpf_map_update_elem(&flows, &key, &bytes, BPF_NOEXIST);
	return XDP_PASS;
}
