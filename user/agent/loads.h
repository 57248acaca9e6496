/* What each of the box's ports carries, by the kernel's counters. */
#pragma once

#include "maps/state.h"
#include "user/proto/message.h"

struct ws_loads {
	int64_t read_ns;
	int count;
	struct ws_load {
		char name[IF_NAMESIZE];
		uint32_t ifindex;
		uint64_t bytes[2]; /* in, and out */
		double bps[2];
		int readings;
		bool is_down;
	} ports[WS_MAX_PORTS];
};

/* It starts as zeros, and then follows the named interfaces. */
void ws_loads_read(struct ws_loads *loads, const json_t *interfaces);
json_t *ws_loads_describe(const struct ws_loads *loads);
