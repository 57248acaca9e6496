/* What the wires' TC programs and the testbed agree on. */
#pragma once

#include <linux/types.h>

#define TB_MAX_WIRE_ENDS 1024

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
