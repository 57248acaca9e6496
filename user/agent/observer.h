/* An agent's share of INT: it keeps what XDP stamps up to date, sends probes and reads reports. */
#pragma once

#include "user/agent/engine.h"
#include "user/agent/loads.h"
#include "user/telemetry/gauge.h"

#define WS_MOST_INBOUND 1024

struct ws_observer {
	struct ws_engine *engine;
	struct ws_int_node node;
	struct ring_buffer *reports; /* NULL where INT is off */
	struct event *timer;
	uint32_t ticks;
	json_t *trails; /* that start here */
	struct ws_loads loads;
	uint64_t link_changes; /* the engine's, when those were read */
	int64_t report_ns;     /* between the readings that the controller wants, or 0 */
	void (*report)(void *context, json_t *ports); /* takes them */
	void *context;
	struct ws_endpoint collector; /* with no port for none */
	int export_fd; /* not the aggregator's port, or captures would misread reports */
	uint32_t exported;
	int inbound_count;
	struct ws_inbound {
		uint32_t ifindex;
		struct ws_ip from;
		struct ws_gauge gauge;
	} inbound[WS_MOST_INBOUND];
};

/* It starts as zeros, but for its collector. Close it whether or not this succeeds. */
int ws_observer_open(struct ws_observer *observer, struct ws_engine *engine,
		     struct event_base *loop);
void ws_observer_close(struct ws_observer *observer);
/* Takes the controller's order for probes. */
void ws_observer_obey(struct ws_observer *observer, const json_t *order);
/* The engine's counters, with the ports' loads and what is known of the links that lead here. */
json_t *ws_observer_describe(const struct ws_observer *observer);
