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

#define WS_ALL_CHILDREN (WS_MAX_TREES * WS_MAX_CHILDREN)

WS_MAP(addresses, HASH, __be32, __u8, 1024, 0); /* ours: the rest is other people's traffic */
WS_MAP(trees, HASH, struct ws_tree_key, struct ws_tree, WS_MAX_TREES, 0);
WS_MAP(children, ARRAY, __u32, struct ws_child, WS_ALL_CHILDREN, 0);
WS_MAP(greetings, LRU_HASH, __u64, struct ws_greeting, WS_ALL_CHILDREN, 0);
WS_MAP(slots, ARRAY, __u32, struct ws_slot, 1, BPF_F_MMAPABLE);
WS_MAP(claims, ARRAY, __u32, struct ws_claim, 1, BPF_F_MMAPABLE);
WS_MAP(rows, ARRAY, __u32, struct ws_row, 1, BPF_F_MMAPABLE);
WS_MAP(cursors, PERCPU_HASH, struct ws_cursor_key, __u32, WS_ALL_CHILDREN, BPF_F_NO_PREALLOC);
WS_MAP(counters, PERCPU_ARRAY, __u32, struct ws_counters, 1, 0);
WS_MAP(tree_counters, PERCPU_ARRAY, __u32, struct ws_tree_counters, WS_MAX_TREES, 0);
WS_MAP(scratch, PERCPU_ARRAY, __u32, struct ws_work, 1, 0);

/* The kernel takes no BTF for device maps. */
struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP_HASH);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct bpf_devmap_val));
	__uint(max_entries, WS_MAX_PORTS);
} ports SEC(".maps");

/* For each tree, a device map that lists each child's interface. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, WS_MAX_TREES);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_DEVMAP);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(struct bpf_devmap_val));
			__uint(max_entries, WS_MAX_CHILDREN);
		});
} fanouts SEC(".maps");

WS_INLINE struct ws_child *ws_child_at(__u32 tree_index, __u32 child)
{
	__u32 index = ws_child_index(tree_index, child);

	return bpf_map_lookup_elem(&children, &index);
}
