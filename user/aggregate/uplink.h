/* The child's side of bpf/link.h: it says hello until its stage is ready. */
#pragma once

#include "maps/state.h"
#include "user/proto/udp.h"

struct ws_uplink {
	struct ws_link *link; /* whoever receives the welcomes keeps it up to date */
	struct ws_header hello;
	uint32_t words;		/* of the longest payload that the path is to carry */
	bool may_shrink;	/* a shorter one will do, if the path's MTU turns out to be less */
	uint32_t frame_packets; /* the most that are worth a try */
	bool is_held;		/* that may yet fall, so the link is not to be proven */
	uint32_t rounds;
	uint32_t rounds_heard;
};

/* The payload that fits an MTU. */
uint32_t ws_words_in_mtu(int mtu, bool is_v4);
/* The full packets that fit it. */
uint32_t ws_packets_in_mtu(int mtu, bool is_v4);

/* Once this holds, link->words is what the path carries. */
bool ws_uplink_is_ready(const struct ws_uplink *uplink);
/* Sends one round of hellos. */
void ws_uplink_greet(struct ws_uplink *uplink, struct ws_udp *udp);
