/* The ways to choose flows' lanes. docs/routing.md describes each. Pure: no I/O. */
#pragma once

#include "user/plan/spread.h"

struct ws_routing {
	const char *name;
	bool pins; /* otherwise it only stands for what the kernel does */
	/* Returns WS_NO_LANE if the flow can take none. */
	int (*choose)(struct ws_spread *spread, const struct ws_flow *flow);
	/* Or NULL. It is told how many flows have changed. */
	void (*improve)(struct ws_spread *spread, int changes);
};

/* The default comes first, and one without a name last. */
extern const struct ws_routing ws_routings[];

int ws_routing_named(const char *name, const struct ws_routing **routing);

/* colouring.c */
void ws_recolour(struct ws_spread *spread, int changes);
