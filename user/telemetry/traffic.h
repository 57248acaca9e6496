/*
 * Who sends what over a fabric, and so what each link has to spare for a job. Ports count all
 * traffic; a job's own is known from its plan and from what its first rank reports. Pure.
 */
#pragma once

#include <sys/queue.h>

#include "user/plan/scene.h"
#include "user/telemetry/meter.h"

#define WS_REPORT_NS 100000000 /* between an agent's readings, or a job's */

/* Jobs and agents do not report in step, so one more of a job's covers all of a meter's. */
#define WS_SENDER_REPORTS (WS_METER_READINGS + 1)

struct ws_sender {
	LIST_ENTRY(ws_sender) link;
	struct ws_footprint in_use; /* with no trees for none */
	struct ws_footprint proposed;
	double tree_bps[WS_SENDER_REPORTS][WS_MAX_TREES]; /* the latest first */
	double duty;
	double mean_bps;
	int host_count;
	int hosts[WS_MAX_RANKS];
	double *spare_bps; /* by link, when it was last planned for */
	int64_t settled_ns;
};

struct ws_traffic {
	const struct ws_fabric *fabric;
	struct ws_meter *meters; /* by the end at which the direction starts */
	LIST_HEAD(, ws_sender) senders;
	int64_t now_ns;

	/* By link, as of the last update. */
	struct ws_own_load *own;
	double *planned_bps; /* the jobs' means, on their newest plans */
	int *active;	     /* how many jobs send there */
	int64_t *queue_ns;
	double *spare_bps; /* for the job that was asked after last */
	struct ws_footprint held;
};

void ws_traffic_open(struct ws_traffic *traffic, const struct ws_fabric *fabric);
void ws_traffic_close(struct ws_traffic *traffic);
void ws_traffic_update(struct ws_traffic *traffic, int64_t now_ns);
void ws_traffic_read(struct ws_traffic *traffic, int end, struct ws_reading reading);

/* Of the direction that starts at the end: its stated rate, unless it has been found slower. */
double ws_traffic_capacity_bps(const struct ws_traffic *traffic, int end);

/* The sender starts as zeros. */
void ws_traffic_join(struct ws_traffic *traffic, struct ws_sender *sender);
void ws_traffic_leave(struct ws_traffic *traffic, struct ws_sender *sender);
/* `tree_bps` is by tree of the plan in use. */
void ws_sender_report(struct ws_sender *sender, const double *tree_bps, double duty);
/* Its proposed plan comes into use. */
void ws_traffic_adopt(struct ws_traffic *traffic, struct ws_sender *sender);

/* Sets an arranged scene's conditions but for the addresses. They last until the next call here. */
void ws_traffic_inform(struct ws_traffic *traffic, struct ws_sender *sender,
		       struct ws_scene *scene);
/* Whether the links have changed since, so that another plan might be worth a change. */
bool ws_traffic_is_stale(struct ws_traffic *traffic, const struct ws_sender *sender);

struct ws_hindrance {
	bool is_down;
	double capacity_bps; /* 0 unless it has slowed */
	double other_bps;    /* of all but this job */
};

/* In the link's worse direction. */
struct ws_hindrance ws_traffic_explain(const struct ws_traffic *traffic,
				       const struct ws_sender *sender, int link);
