/* The aggregator's maps. maps/state.h has their layouts; the loader sizes the pool's. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/work.h"
#include "maps/counters.h"
#include "maps/state.h"

#define WS_MAP(name, kind, key_type, value_type, entries, flags)                                   \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name SEC(".maps")

/* Ours, each with its interface's VLAN, which a NIC may hide. The rest is others' traffic. */
WS_MAP(addresses, HASH, struct ws_ip, __be16, 4096, 0);
WS_MAP(stages, HASH, struct ws_stage_key, struct ws_stage, WS_MAX_STAGES, 0);
WS_MAP(links, ARRAY, __u32, struct ws_link, WS_LINKS_PER_STAGE *WS_MAX_STAGES, BPF_F_MMAPABLE);
WS_MAP(slots, ARRAY, __u32, struct ws_slot, 1, BPF_F_MMAPABLE);
WS_MAP(claims, ARRAY, __u32, struct ws_claim, 1, BPF_F_MMAPABLE);
WS_MAP(rows, ARRAY, __u32, struct ws_row, 1, BPF_F_MMAPABLE);
WS_MAP(cursors, PERCPU_ARRAY, __u32, struct ws_cursors, WS_MAX_STAGES, 0);
WS_MAP(counters, PERCPU_ARRAY, __u32, struct ws_counters, 1, 0);
WS_MAP(stage_counters, PERCPU_ARRAY, __u32, struct ws_stage_counters, WS_MAX_STAGES, 0);
WS_MAP(scratch, PERCPU_ARRAY, __u32, struct ws_work, 1, 0);

/* The kernel takes no BTF for device maps. */
struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP_HASH);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct bpf_devmap_val));
	__uint(max_entries, WS_MAX_PORTS);
} ports SEC(".maps");

/* For each stage, a device map that lists each child's interface. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, WS_MAX_STAGES);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_DEVMAP);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(struct bpf_devmap_val));
			__uint(max_entries, WS_MAX_CHILDREN);
		});
} fanouts SEC(".maps");
