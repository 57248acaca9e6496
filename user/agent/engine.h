/* Runs a box's stages: in XDP, or where that cannot be had, in this process. */
#pragma once

#include <event2/event.h>

#include "loader/loader.h"
#include "user/aggregate/station.h"
#include "user/aggregate/uplink.h"
#include "user/proto/orders.h"

struct ws_engine {
	struct ws_pool_size pool; /* its slots may be set before it is opened, as a limit */
	const uint64_t *given_capacity_bps; /* by the operator, or NULL */
	bool has_nic;			    /* among its networks */
	bool xdp;
	bool stamps; /* INT, where there is XDP; set before it is opened */
	struct ws_loader loader;
	json_t *interfaces; /* that XDP is attached to */
	json_t *networks;
	uint64_t link_changes;	/* so far, or more */
	json_t *dead_addresses; /* as keys: those that have no carrier */
	struct ws_udp udp; /* the aggregator's port: hellos leave by it, and it keeps others off */
	struct ws_station *station;
	struct event *packets;
	struct event *greeter;
	int64_t pause_ns;
	struct ws_tenant {
		bool is_installed;
		bool is_open;
		struct ws_order order;
		struct ws_uplink uplink;
	} tenants[WS_MAX_STAGES];
};

/* With no `names`, XDP goes wherever it can. Close it whether or not this succeeds. */
int ws_engine_open(struct ws_engine *engine, struct event_base *loop, uint64_t pool_bytes,
		   bool try_xdp, char *const *names, int count);
void ws_engine_close(struct ws_engine *engine);

/* Reads the box's addresses again, and returns whether they have changed. */
bool ws_engine_review_networks(struct ws_engine *engine);
int ws_engine_install(struct ws_engine *engine, const json_t *order);
void ws_engine_remove(struct ws_engine *engine, uint64_t index);
/* Of contributions that its cores can sum; 0 is no limit. */
uint64_t ws_engine_capacity_bps(const struct ws_engine *engine);
/* Those in XDP that hold part of a sum. */
uint32_t ws_engine_busy_slots(const struct ws_engine *engine);
json_t *ws_engine_counters(struct ws_engine *engine);
