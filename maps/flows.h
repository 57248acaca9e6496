/* The bytes that watched hosts send through a box, from which a job's pattern is learnt. */
#pragma once

#include "maps/address.h"

#define WS_MOST_WATCHED 4096
#define WS_MOST_FLOWS 8192

struct ws_flow_key {
	struct ws_ip from;
	struct ws_ip to;
};

_Static_assert(sizeof(struct ws_flow_key) == 32, "a key has no padding");
