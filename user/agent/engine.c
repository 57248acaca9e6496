#include "user/agent/engine.h"

#include <net/if.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "user/agent/loop.h"
#include "user/agent/ports.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/scene.h"
#include "user/proto/networks.h"

#define ROWS_PER_SLOT 2 /* the fewest */
#define FIRST_PAUSE_NS (WS_MS / 2)
#define LONGEST_PAUSE_NS (20 * WS_MS)

static void on_packets(int fd, short events, void *context)
{
	struct ws_engine *engine = context;

	(void)fd, (void)events;
	ws_udp_receive(&engine->udp, ws_station_take, engine->station);
	ws_station_flush(engine->station);
}

/* Returns whether the stage is through with greetings. */
static bool tend(struct ws_engine *engine, struct ws_tenant *tenant)
{
	const struct ws_stage *stage = &tenant->order.stage;

	if (stage->has_parent && !ws_uplink_is_ready(&tenant->uplink)) {
		if (engine->xdp && tenant->uplink.frame_packets > 1) { /* it relays frames whole */
			uint32_t least = ws_links_least_frame(&engine->loader.pool, stage);

			tenant->uplink.is_held = !least;
			tenant->uplink.frame_packets = MIN(least ?: WS_MAX_XDP_PACKETS,
							   WS_MAX_XDP_PACKETS);
		}
		engine->udp.source = tenant->order.source;
		ws_uplink_greet(&tenant->uplink, &engine->udp);
		engine->udp.source = (struct ws_ip){};
		return false;
	}
	if (!engine->xdp) /* a station opens its own */
		return true;
	if (!ws_links_can_open(&engine->loader.pool, stage))
		return false;
	if (ws_loader_open_stage(&engine->loader, stage))
		fprintf(stderr, "%s\n", ws_error());
	return true;
}

static void on_greeting_due(int fd, short events, void *context)
{
	struct ws_engine *engine = context;
	bool is_waiting = false;

	(void)fd, (void)events;
	for (struct ws_tenant *one = engine->tenants; one < engine->tenants + WS_MAX_STAGES;
	     one++) {
		if (one->is_installed && !one->is_open) {
			one->is_open = tend(engine, one);
			is_waiting |= !one->is_open;
		}
	}
	engine->pause_ns = MIN(engine->pause_ns * 5 / 4, LONGEST_PAUSE_NS);
	if (is_waiting)
		evtimer_add(engine->greeter,
			    &(struct timeval){ .tv_usec = engine->pause_ns / WS_US });
}

static int open_xdp(struct ws_engine *engine, char *const *names, int count)
{
	int status = ws_loader_open(&engine->loader, engine->pool.slots, engine->pool.rows);

	if (status) {
		fprintf(stderr, "%s\n", ws_error());
		return 0;
	}
	ws_loop_close();
	status = ws_ports_attach(&engine->loader, names, count, engine->interfaces);
	engine->xdp = !status && json_array_size(engine->interfaces);
	if (!engine->xdp)
		ws_loader_close(&engine->loader);
	else if (ws_loop_open(&engine->loader))
		fprintf(stderr, "this box's own ranks cannot use it: %s\n", ws_error());
	return status;
}

int ws_engine_open(struct ws_engine *engine, struct event_base *loop, uint64_t pool_bytes,
		   bool try_xdp, char *const *names, int count)
{
	engine->pool.rows = pool_bytes / sizeof(struct ws_row);
	engine->pool.slots = MIN(engine->pool.slots ?: UINT32_MAX,
				 engine->pool.rows / ROWS_PER_SLOT);
	engine->interfaces = json_array();

	int status = ws_udp_open(&engine->udp,
				 (struct ws_ports){ WS_AGGREGATOR_PORT, WS_AGGREGATOR_PORT });

	if (status == -EADDRINUSE)
		ws_set_error("%s (is another agent running?)", ws_error());
	for (int i = 0; i < count && !status; i++) {
		if (!if_nametoindex(names[i]))
			status = ws_fail(ENODEV, "there is no interface '%s'", names[i]);
	}
	if (!status && try_xdp)
		status = open_xdp(engine, names, count);
	if (status)
		return status;
	if (!engine->xdp)
		fprintf(stderr, "the sums are done in userspace\n");
	engine->station = ws_station_new(&engine->udp);
	engine->packets = event_new(loop, engine->udp.fd, EV_READ | EV_PERSIST, on_packets, engine);
	engine->greeter = evtimer_new(loop, on_greeting_due, engine);
	ws_engine_review_networks(engine);
	return event_add(engine->packets, NULL) ? ws_fail(ENOMEM, "out of memory") : 0;
}

void ws_engine_close(struct ws_engine *engine)
{
	if (engine->station) {
		event_free(engine->packets);
		event_free(engine->greeter);
		ws_station_free(engine->station);
	}
	if (engine->xdp) {
		ws_loader_close(&engine->loader);
		ws_loop_close();
	}
	ws_udp_close(&engine->udp);
	json_decref(engine->interfaces);
	json_decref(engine->dead_addresses);
	json_decref(engine->networks);
}

static bool forwards(const struct ws_network *network)
{
	char path[100];
	char text[8];

	/* IPv6 goes by `all`, whatever an interface says. */
	snprintf(path, sizeof(path), "/proc/sys/net/ipv%s/conf/%s/forwarding",
		 ws_ip_is_v4(&network->ip) ? "4" : "6",
		 ws_ip_is_v4(&network->ip) ? network->interface : "all");
	return !ws_read_text("the setting", path, text, sizeof(text)) && *text != '0';
}

static json_t *describe_network(const struct ws_engine *engine, struct ws_network network)
{
	for (size_t i = 0; engine->stamps && i < json_array_size(engine->interfaces); i++)
		network.stamps |= !strcmp(json_string_value(json_array_get(engine->interfaces, i)),
					  network.interface);
	network.forwards = network.stamps && forwards(&network);
	return ws_network_to_json(&network);
}

bool ws_engine_review_networks(struct ws_engine *engine)
{
	static struct ws_network networks[WS_MAX_NETWORKS];
	int count = ws_list_networks(networks, WS_MAX_NETWORKS);

	if (count < 0 && engine->networks) /* what it knew is a better guess than none */
		return false;

	json_t *listed = json_array();

	engine->link_changes++;
	json_decref(engine->dead_addresses);
	engine->dead_addresses = json_object();
	for (int i = 0; i < count; i++) {
		engine->has_nic |= networks[i].is_nic;
		json_array_append_new(listed, describe_network(engine, networks[i]));
		if (networks[i].is_dead)
			json_object_set_new(engine->dead_addresses,
					    ws_ip_text(&networks[i].ip).text, json_true());
	}

	bool has_changed = !json_equal(listed, engine->networks);

	for (size_t i = 0; engine->xdp && has_changed && i < json_array_size(engine->networks);
	     i++) {
		struct ws_ip ip = ws_ip_in(json_array_get(engine->networks, i), "address");

		if (!ws_network_at(networks, count, &ip))
			ws_loader_remove_address(&engine->loader, &ip);
	}
	for (int i = 0; engine->xdp && has_changed && i < count; i++)
		ws_loader_add_address(&engine->loader, &networks[i].ip, networks[i].vlan);
	json_decref(engine->networks);
	engine->networks = listed;
	return has_changed;
}

int ws_engine_install(struct ws_engine *engine, const json_t *order)
{
	struct ws_order read;
	int status = ws_order_from_json(order, engine->pool, &read);
	struct ws_link *link;

	if (status)
		return status;
	ws_engine_remove(engine, read.stage.index);
	if (engine->xdp) {
		status = ws_loader_add_stage(&engine->loader, &read.key, &read.stage, &read.parent,
					     WS_FIRST_CHUNK);
		link = ws_link_at(&engine->loader.pool, read.stage.index, WS_PARENT);
	} else {
		link = ws_station_add(engine->station, &read.key, &read.stage, &read.parent);
		status = link ? 0 : ws_fail(ENOMEM, "out of memory for a stage");
	}
	engine->tenants[read.stage.index] = (struct ws_tenant){
		.is_installed = !status,
		.order = read,
		.uplink = { .link = link,
			    .hello = ws_hello_from(&read.key, read.stage.place),
			    .words = ws_words_in_mtu(read.mtu, ws_ip_is_v4(&read.parent.ip)),
			    .frame_packets = ws_packets_in_mtu(read.mtu,
							       ws_ip_is_v4(&read.parent.ip)) },
	};
	engine->pause_ns = FIRST_PAUSE_NS;
	on_greeting_due(-1, 0, engine);
	return status;
}

void ws_engine_remove(struct ws_engine *engine, uint64_t index)
{
	struct ws_tenant *tenant = &engine->tenants[index % WS_MAX_STAGES];

	if (tenant->is_installed && engine->xdp)
		ws_loader_remove_stage(&engine->loader, &tenant->order.key, &tenant->order.stage);
	else if (tenant->is_installed)
		ws_station_remove(engine->station, &tenant->order.key);
	tenant->is_installed = false;
}

/* A virtual link's stated speed may be far above its true one, and would flatter the hosts. */
uint64_t ws_engine_capacity_bps(const struct ws_engine *engine)
{
	if (engine->given_capacity_bps)
		return *engine->given_capacity_bps;
	if (!engine->has_nic)
		return 0;
	return engine->xdp ? get_nprocs() * WS_XDP_CORE_BPS : WS_THREAD_BPS;
}

uint32_t ws_engine_busy_slots(const struct ws_engine *engine)
{
	uint32_t busy = 0;

	for (const struct ws_tenant *one = engine->tenants;
	     engine->xdp && one < engine->tenants + WS_MAX_STAGES; one++) {
		for (uint32_t i = 0; one->is_installed && i < one->order.stage.slots; i++) {
			const struct ws_slot *slot = ws_slot_at(&engine->loader.pool,
								one->order.stage.first_slot + i);

			busy += slot->arrived || (one->order.stage.has_parent &&
						  slot->forwarded_chunk != slot->finished_chunk);
		}
	}
	return busy;
}

static json_t *describe_outcomes(const uint64_t *totals, int first, int end)
{
#define AS_NAME(upper, lower) #lower,
	static const char *const names[WS_OUTCOMES] = { WS_SERVED(AS_NAME) WS_DROPS(AS_NAME) };
	json_t *counters = json_object();

	for (int i = first; i < end; i++)
		json_object_set_new(counters, names[i], ws_json_u64(totals[i]));
	return counters;
}

static json_t *describe_root(struct ws_engine *engine, const struct ws_order *order)
{
	struct ws_stage_counters totals = ws_station_counters(engine->station, &order->key);

	if (engine->xdp)
		ws_loader_read_stage_counters(&engine->loader, order->stage.index, &totals);
	return json_pack("{so so so so so}", "job", ws_json_u64(order->job), "plan",
			 ws_json_u64(order->plan), "chunks", ws_json_u64(totals.chunks),
			 "wide_chunks", ws_json_u64(totals.wide_chunks), "bytes",
			 ws_json_u64(totals.bytes));
}

json_t *ws_engine_counters(struct ws_engine *engine)
{
	uint64_t outcomes[WS_OUTCOMES] = {};
	json_t *roots = json_array();

	if (engine->xdp)
		ws_loader_read_outcomes(&engine->loader, outcomes);
	for (int i = 0; i < WS_OUTCOMES; i++)
		outcomes[i] += ws_station_outcomes(engine->station)[i];
	outcomes[WS_DROP_CHECKSUM] += engine->udp.damaged;
	for (const struct ws_tenant *one = engine->tenants; one < engine->tenants + WS_MAX_STAGES;
	     one++) {
		if (one->is_installed && !one->order.stage.has_parent)
			json_array_append_new(roots, describe_root(engine, &one->order));
	}
	return json_pack("{si sO so so so}", "slots_busy", ws_engine_busy_slots(engine),
			 "interfaces", engine->interfaces, "served",
			 describe_outcomes(outcomes, 0, WS_DROP_MALFORMED), "dropped",
			 describe_outcomes(outcomes, WS_DROP_MALFORMED, WS_OUTCOMES), "roots",
			 roots);
}
