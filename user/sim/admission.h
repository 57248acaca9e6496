/* Jobs that ask for hosts and bandwidth, and stay for a while if they get them. */
#pragma once

#include "user/plan/embedders.h"

/* A job's compute and rate are uniform from 1 to these, and its hosts from 2. */
struct sim_requests {
	long count;
	double load; /* jobs that would run at once, if all were admitted */
	long most_hosts;
	long most_compute;
	uint64_t most_bps;
	bool logs; /* a line of JSON for each */
};

#define SIM_ADMISSION_POINTS 20

struct sim_admitted {
	double accepted; /* parts of the requests */
	double short_of_compute;
	double by_then[SIM_ADMISSION_POINTS]; /* accepted, at even steps */
	double switched;		      /* links that an accepted job brings up */
	double seconds;			      /* for a request */
	double most_seconds;
};

struct sim_admitted sim_admit(const struct ws_fabric *fabric, const struct sim_requests *requests,
			      const struct ws_embedder *embedder, long seed);
/*
 * Gives a fabric's switchable bandwidth to fixed links, for an embedder that switches none. That is
 * the most that its ports could have up. It either wires such links for good, or widens the others.
 */
struct ws_fabric sim_fixed_twin(const struct ws_fabric *fabric, bool wires);

/* edge.c */
int sim_edge_command(int argc, char **argv);
