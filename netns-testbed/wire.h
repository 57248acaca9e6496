/* What the wires' TC programs and the testbed agree on. */
#pragma once

#include <linux/types.h>

#define TB_MAX_WIRE_ENDS 2048 /* by ifindex */

/* A VLAN tag takes a frame through the delay line: its way out, and whether it is overtaken. */
#define TB_TAG_IFINDEX 0x0fff
#define TB_TAG_REORDER 0x2000

struct tb_wire_end {
	__u32 other_end;
	__u32 has_delay;
};

/* Each is a chance out of 2^32, for every frame in each direction of each link. */
struct tb_faults {
	__u64 loss;
	__u64 duplicate;
	__u64 reorder;
	__u64 corrupt;
};

static inline int tb_has_faults(const struct tb_faults *faults)
{
	return faults->loss || faults->duplicate || faults->reorder || faults->corrupt;
}
