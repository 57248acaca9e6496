/* The ways to share aggregators' slots among jobs. docs/sharing.md describes each. Pure: no I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ws_room {
	double slots;
	double rows;
	double stages;
};

/* What a job takes of one box: its stages, and their slots and rows for each slot of its window. */
struct ws_stake {
	int box;
	struct ws_room each;
};

struct ws_claimant {
	int64_t number; /* rises with each job that arrives */
	struct ws_stake *stakes;
	int stake_count;
	uint32_t need;	   /* the window that fills its path */
	uint32_t held;	   /* or is on its way to */
	bool is_untried;   /* that is a guess, which only having slots can put right */
	double host_speed; /* without slots, as a part of its speed with them */

	int64_t phase_ns; /* at full speed; 0 until it has had one */
	int64_t pause_ns;
	int64_t handover_ns; /* what it takes to get slots */
	bool is_sending;
	int64_t edge_ns; /* when it began to, or ceased */
	int64_t left_ns; /* of this phase, at full speed */
	int64_t owed_ns; /* for sending without slots */

	/* The scheduler's. */
	uint32_t slots;
	int64_t pool; /* the number of the job whose pool it shares, or 0 */
	double rank;
};

struct ws_claims {
	struct ws_claimant **jobs; /* the scheduler reorders them */
	int job_count;
	struct ws_room *rooms; /* by box; it uses them up */
	int box_count;
	int64_t now_ns;
};

struct ws_scheduler {
	const char *name;
	bool interleaves; /* jobs that share a link take turns on it */
	void (*share)(struct ws_claims *claims);
};

/* The default comes first, and one without a name last. */
extern const struct ws_scheduler ws_schedulers[];

int ws_scheduler_named(const char *name, const struct ws_scheduler **scheduler);
/* Sets each job's slots. Returns whether there is enough for all, and then each has its need. */
bool ws_schedule(const struct ws_scheduler *scheduler, struct ws_claims *claims);

/* The window that fills a path, and rides out a rank's naps. */
uint32_t ws_need_for(double rate_bps, int64_t round_trip_ns);
double ws_duty_of(const struct ws_claimant *job);
void ws_claimant_age(struct ws_claimant *job, int64_t elapsed_ns);
/* Whether a window is too far below or above another to pass for it. */
bool ws_is_smaller(uint32_t slots, uint32_t than);
/* It is due no slots, and those that it has are too few to match its hosts. */
bool ws_is_held_back(const struct ws_claimant *job);
bool ws_rooms_fit(const struct ws_room *rooms, const struct ws_claimant *job, uint32_t slots);
/* Fewer than none gives them back. */
void ws_rooms_take(struct ws_room *rooms, const struct ws_claimant *job, double slots);

/* For the schedulers' own files. */

/* Sorts by falling rank, and then by arrival. */
void ws_claims_sort(struct ws_claims *claims);
/* Gives it its need, or what is left if that beats its hosts. Returns whether it got any. */
bool ws_claims_grant(struct ws_claims *claims, struct ws_claimant *job);
/* Its phases are too short to lend slots for, so it counts as sending all the time. */
bool ws_is_restless(const struct ws_claimant *job, int64_t now_ns);
/* dynaina.c */
void ws_share_in_pools(struct ws_claims *claims);
