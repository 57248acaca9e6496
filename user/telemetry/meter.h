/* One direction of a link, as the controller follows it: its load, and what it can carry. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WS_UNKNOWN_NS (-1)
#define WS_METER_READINGS 2

/* Of one interval. */
struct ws_reading {
	double load_bps;
	int64_t queue_ns; /* the shortest that a stamp met, or WS_UNKNOWN_NS */
	bool is_down;
};

/* What jobs put on the link meanwhile. */
struct ws_own_load {
	double least_bps;
	double most_bps;
	double duty; /* the part of the time for which they were sending; 1 for none */
};

/* It starts as zeros. */
struct ws_meter {
	struct ws_reading readings[WS_METER_READINGS]; /* the latest first */
	int64_t read_ns;
	int fresh;	     /* readings since a job's plan changed here */
	double known_bps;    /* of other traffic, then */
	int strikes;	     /* intervals in a row through which a queue has stood */
	double capacity_bps; /* 0 while nothing speaks against its stated rate */
	int64_t doubt_ns;    /* when that is given up */
	int64_t trust_ns;
};

void ws_meter_add(struct ws_meter *meter, struct ws_reading reading, struct ws_own_load own,
		  double rated_bps, int64_t now_ns);
/* A job's plan is about to change here, which blurs the next readings. */
void ws_meter_hold(struct ws_meter *meter, struct ws_own_load own);
/* Forgets what has not been confirmed for too long. */
void ws_meter_age(struct ws_meter *meter, int64_t now_ns);
/* Of traffic that is no job's. It errs on the low side. */
double ws_meter_other_bps(const struct ws_meter *meter, struct ws_own_load own);
