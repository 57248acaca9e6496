/* A few trails for probes, which between them cross each link between agents once each way. */
#pragma once

#include "maps/int.h"
#include "user/plan/scene.h"

struct ws_trail {
	int agent; /* the place in the list of the one that starts it */
	struct ws_probe probe;
};

/*
 * Agents that share a subnet are probed in a ring, which crosses each one's link both ways. Returns
 * how many trails there are; the caller frees them.
 */
int ws_plan_trails(const struct ws_agent *agents, int count, struct ws_trail **trails);
