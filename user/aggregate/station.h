/* The userspace aggregator: any number of bpf/'s stages, in plain memory, on one UDP socket. */
#pragma once

#include "maps/counters.h"
#include "maps/state.h"
#include "user/proto/udp.h"

struct ws_station;

struct ws_station *ws_station_new(struct ws_udp *udp);
void ws_station_free(struct ws_station *station);

/*
 * Returns the link to the stage's parent, which lasts as long as the stage, or NULL if memory is
 * short. The stage's place in a pool is ignored.
 */
struct ws_link *ws_station_add(struct ws_station *station, const struct ws_stage_key *key,
			       const struct ws_stage *stage, const struct ws_endpoint *parent);
void ws_station_remove(struct ws_station *station, const struct ws_stage_key *key);

/* A ws_packet_handler: the packet is known to be intact. */
void ws_station_take(void *station, const struct ws_packet *packet, uint32_t words,
		     const struct ws_path *from);
/* Sends the answers to what has been taken. */
void ws_station_flush(struct ws_station *station);

/* By outcome. */
const uint64_t *ws_station_outcomes(const struct ws_station *station);
struct ws_stage_counters ws_station_counters(struct ws_station *station,
					     const struct ws_stage_key *key);
