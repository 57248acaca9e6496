/*
 * One direction of a link, from the sightings at its far end. Its queueing delay is a transit time
 * less the least that has been seen, which cancels the clocks' difference. Pure.
 */
#pragma once

#include "user/telemetry/sighting.h"

/* It starts as zeros. */
struct ws_gauge {
	int64_t seen_ns;
	int64_t least_ns;
	double queue_ns;     /* smoothed */
	int64_t shortest_ns; /* of the queues that the latest sightings met */
	bool has_shortest;   /* whoever takes that clears this */
	uint64_t series;
	uint32_t sent;
	double recent_sent; /* 0 while no probe has told */
	double recent_lost;
};

void ws_gauge_add(struct ws_gauge *gauge, const struct ws_sighting *sighting, int64_t now_ns);
