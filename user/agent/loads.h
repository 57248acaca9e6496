/* What each of the box's ports carries, by the kernel's counters. */
#pragma once

#include "maps/state.h"
#include "user/proto/message.h"

struct ws_loads {
	struct nl_sock *netlink;
	int64_t read_ns;
	int count;
	struct ws_load {
		char name[IF_NAMESIZE];
		uint32_t ifindex;
		uint64_t bytes[2]; /* in, and out */
		double bps[2];
		int readings;
		int quiet_readings; /* in a row */
		bool is_listed;	    /* in the reading that is under way */
		bool has_fallen_silent;
		bool is_down;
	} ports[WS_MAX_PORTS];
};

/* It starts as zeros, and then follows the named interfaces, whose list may grow. */
void ws_loads_follow(struct ws_loads *loads, const json_t *interfaces);
void ws_loads_close(struct ws_loads *loads);
void ws_loads_read(struct ws_loads *loads, bool have_links_changed);
/* False for a port that is up, and has carried next to nothing for a while. */
bool ws_load_is_news(const struct ws_load *port);
json_t *ws_loads_describe(const struct ws_loads *loads);
