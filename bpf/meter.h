/*
 * Holds a job to the rate that it has reserved. Every link of a tree carries each chunk once, and
 * no chunk is summed without the root's first child, so that is the only one to be metered.
 */
#pragma once

#include "bpf/link.h"
#include "bpf/maps.h"

#define WS_METER_BURST_NS 100000000
#define WS_METER_BURST_FRAMES 16

/* By reservation, when all that has passed would have been sent at its rate. */
WS_MAP(meters, LRU_HASH, __u32, __u64, 4 * WS_MAX_STAGES, 0);

/* Two CPUs may each let the same frame's worth through. */
WS_INLINE int ws_is_over_rate(const struct ws_stage *stage, const struct ws_work *work,
			      const struct ws_path *path)
{
	const struct ws_header *header = &work->packet.header;

	if (!WS_RARELY(stage->limit_kbit) || header->kind != WS_CONTRIBUTION || header->child)
		return 0;

	const struct ws_link *link = ws_link_at(0, stage->index, 0);

	if (!link || !ws_link_admits(link, path))
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	__u64 *due_ns = bpf_map_lookup_elem(&meters, &stage->meter);
	__u64 frame_ns = 8000000ULL * ws_packet_bytes(work->words) / stage->limit_kbit;

	if (!due_ns) {
		bpf_map_update_elem(&meters, &stage->meter, &now_ns, BPF_NOEXIST);
		return 0;
	}
	if (*due_ns > now_ns + WS_METER_BURST_NS + WS_METER_BURST_FRAMES * frame_ns)
		return 1;
	*due_ns = (*due_ns > now_ns ? *due_ns : now_ns) + frame_ns;
	return 0;
}
