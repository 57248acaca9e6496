/*
 * A whole job in one thread, on a clock of its own. The communicators and the stages are the real
 * ones. The sockets, the crew's connections and rank 0's choice of plans are played by a seed.
 */
#pragma once

#include "user/client/comm.h"
#include "user/plan/dice.h"

#define MOST_RANKS 5
#define MOST_AGENTS 8
#define MOST_NODES (MOST_RANKS + MOST_AGENTS)
#define MOST_CALLS 4

/* A packet or an event, on its way. */
struct parcel {
	TAILQ_ENTRY(parcel) link;
	int64_t due_ns;
	json_t *event;
	struct ws_endpoint from;
	uint32_t words;
	struct ws_packet packet;
};

TAILQ_HEAD(parcels, parcel);

/* A rank, or an agent. */
struct node {
	struct ws_endpoint address;
	struct parcels packets;
	struct parcels events;
	struct ws_wake wake;
	int64_t stopped_until_ns;

	struct wiresum_comm *comm;
	int calls_made;
	int64_t call_ns; /* of the next */
	struct wiresum_request requests[MOST_CALLS];

	struct ws_udp udp;
	struct ws_station *station;
	struct ws_uplink uplink; /* if it has a link */
	bool is_xdp;
};

/* Chances for each packet. */
struct faults {
	double loss;
	double duplicate;
	double delay;
	double damage;
	double forgery;
	double lane_loss; /* besides, as by a firewall */
};

struct tally {
	uint64_t packets;
	uint64_t faults;
	uint64_t plans;
	uint64_t crashes;
	uint64_t refusals; /* of runs of zeros */
	uint64_t in_lanes;
};

extern struct world {
	struct ws_dice dice;
	int64_t now_ns;
	int64_t progress_ns;
	struct faults faults;
	uint32_t words; /* in a chunk */
	int ranks;
	int node_count;
	struct node nodes[MOST_NODES];
	int call_count;
	struct call {
		enum ws_type type;
		size_t count;
		bool has_zeros;	    /* on all ranks */
		bool has_own_zeros; /* on each */
	} calls[MOST_CALLS];
	struct tally tally;
} world;

static inline uint32_t roll(uint32_t sides)
{
	return (uint32_t)(ws_roll_fraction(&world.dice) * sides);
}

static inline bool happens(double chance)
{
	return ws_roll_fraction(&world.dice) < chance;
}

/* world.c */
void world_open(uint64_t seed);
/* Runs the next node that has work. Returns false once all calls have ended, or never will. */
bool world_step(void);
/* What is wrong with the results, or NULL. */
const char *world_verdict(void);
void world_close(void);
struct node *world_add_node(struct ws_endpoint address);

/* wires.c, in place of user/proto/udp*.c */
void wires_open(struct ws_udp *udp, const struct node *node);
void wires_deliver(struct node *to, struct ws_endpoint from, const struct ws_packet *packet,
		   uint32_t words);
void parcels_free(struct parcels *parcels);

/* xdp.c, in place of user/aggregate/station.c */
ws_packet_handler xdp_take;

/* captain.c, in place of user/client/crew.c and of rank 0's captain */
void captain_start(void);
/* May crash an agent, or propose another plan. */
void captain_step(void);
