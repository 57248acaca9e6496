/*
 * Jobs that come, compute, send and go, each on hosts of its own under one router, whose slots the
 * controller's own schedulers share out.
 */
#pragma once

#include "user/plan/schedulers.h"
#include "user/sim/trace.h"

struct sim_workload {
	struct ws_table jobs; /* by arrival; times are in seconds */
	uint64_t rate_bps;
	int64_t round_trip_ns;
	int64_t handover_ns;
	long slots;
};

struct sim_service {
	double seconds;	 /* the mean time from a job's arrival to its end */
	double slowdown; /* the mean of those times, each over the job's time with all it needs */
	double worst_slowdown;
	double utilisation; /* of the slots, while there is any job */
	double mean_need;   /* of all the jobs that are there, likewise */
	long leases;
};

/* workload.c */
struct sim_service sim_serve(const struct sim_workload *workload,
			     const struct ws_scheduler *scheduler);
/* slots.c */
int sim_slots_command(int argc, char **argv);
