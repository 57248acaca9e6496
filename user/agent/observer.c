#include "user/agent/observer.h"

#include <bpf/libbpf.h>
#include <string.h>
#include <unistd.h>

#include "bpf/seal.h"
#include "user/base/error.h"

#define TICK_US 50000
#define TICKS_PER_LOAD 5
#define FRESH_NS (2 * WS_SECOND)
#define FORGET_NS (600 * WS_SECOND)

/* NULL when there is no room. */
static struct ws_gauge *gauge_for(struct ws_observer *observer, uint32_t ifindex,
				  const struct ws_ip *from)
{
	struct ws_inbound *end = observer->inbound + observer->inbound_count;
	struct ws_inbound *spare = observer->inbound_count < WS_MOST_INBOUND ? end : NULL;
	int64_t long_ago_ns = ws_now_ns() - FORGET_NS;

	for (struct ws_inbound *one = observer->inbound; one < end; one++) {
		if (one->ifindex == ifindex && ws_same_ip(&one->from, from))
			return &one->gauge;
		spare = one->gauge.seen_ns < long_ago_ns ? one : spare;
	}
	if (!spare)
		return NULL;
	observer->inbound_count += spare == end;
	*spare = (struct ws_inbound){ .ifindex = ifindex, .from = *from };
	return &spare->gauge;
}

static void export(struct ws_observer *observer, const struct ws_int_report *report,
		   const struct ws_sighting *sighting)
{
	uint8_t datagram[WS_MOST_EXPORT_BYTES];
	size_t bytes = ws_sighting_export(report, sighting, observer->node.id, observer->exported++,
					  datagram);
	union ws_sockaddr address;
	socklen_t address_bytes = ws_to_sockaddr(&observer->collector, &address);

	sendto(observer->export_fd, datagram, bytes, 0, &address.any, address_bytes);
}

static int on_report(void *context, void *data, size_t bytes)
{
	struct ws_observer *observer = context;
	struct ws_int_report report = {};
	struct ws_sighting sighting;

	memcpy(&report, data, MIN(bytes, sizeof(report)));
	if (!ws_sighting_read(&report, &sighting))
		return 0;

	struct ws_gauge *gauge = sighting.has_link ?
					 gauge_for(observer, report.ifindex, &sighting.from) :
					 NULL;

	if (gauge)
		ws_gauge_add(gauge, &sighting, ws_now_ns());
	if (report.is_sink && observer->collector.port)
		export(observer, &report, &sighting);
	return 0;
}

static void send_probe(struct ws_observer *observer, struct ws_probe probe)
{
	struct ws_header header = { .version = WS_VERSION,
				    .kind = WS_PROBE,
				    .key = observer->node.probe_key };
	struct ws_path first = { .remote = { .ip = probe.arcs[0].to, .port = WS_AGGREGATOR_PORT } };

	probe.sequence = observer->ticks;
	probe.sent_ns = ws_now_ns() + observer->node.clock_offset_ns;
	ws_seal(&header, &probe, sizeof(probe) / WS_WORD_BYTES);
	ws_udp_queue(&observer->engine->udp, &first, &header, &probe,
		     sizeof(probe) / WS_WORD_BYTES);
	ws_udp_flush(&observer->engine->udp);
}

static void refresh_stamps(struct ws_observer *observer)
{
	const struct ws_loader *loader = &observer->engine->loader;
	struct ws_loads *loads = &observer->loads;

	ws_loads_follow(loads, observer->engine->interfaces);
	ws_loads_read(loads, observer->link_changes != observer->engine->link_changes);
	observer->link_changes = observer->engine->link_changes;
	for (const struct ws_load *port = loads->ports; port < loads->ports + loads->count;
	     port++) {
		if (port->readings < 2)
			ws_loader_set_port_load(loader, port->ifindex, WS_INT_UNKNOWN);
		else if (ws_load_is_news(port))
			ws_loader_set_port_load(loader, port->ifindex,
						(uint32_t)(port->bps[1] / 1e6 + 0.5));
	}
	observer->node.busy_slots = ws_engine_busy_slots(observer->engine);
	ws_loader_set_node(loader, &observer->node);
}

/* Takes the gauges' shortest queues. */
static json_t *describe_port(struct ws_observer *observer, const struct ws_load *port)
{
	int64_t queue_ns = WS_NEVER;
	int senders = 0;

	for (int i = 0; i < observer->inbound_count; i++) {
		struct ws_gauge *gauge = &observer->inbound[i].gauge;

		if (observer->inbound[i].ifindex == port->ifindex && gauge->has_shortest) {
			queue_ns = MIN(queue_ns, gauge->shortest_ns);
			gauge->has_shortest = false;
			senders++;
		}
	}
	return json_pack("{sI sI sb si sI}", "in_bps", (json_int_t)port->bps[0], "out_bps",
			 (json_int_t)port->bps[1], "down", port->is_down, "senders", senders,
			 "queue_ns", (json_int_t)(senders ? queue_ns : 0));
}

/* By each of their addresses. */
static json_t *describe_ports(struct ws_observer *observer)
{
	const struct ws_engine *engine = observer->engine;
	const struct ws_loads *loads = &observer->loads;
	json_t *ports = json_object();

	for (const struct ws_load *port = loads->ports; port < loads->ports + loads->count;
	     port++) {
		if (!ws_load_is_news(port))
			continue;

		json_t *described = describe_port(observer, port);
		const json_t *network;
		size_t i;

		json_array_foreach(engine->networks, i, network) {
			if (!strcmp(ws_text_in(network, "interface"), port->name))
				json_object_set(ports, ws_text_in(network, "address"), described);
		}
		json_decref(described);
	}
	return ports;
}

static void on_tick(int fd, short events, void *context)
{
	struct ws_observer *observer = context;

	(void)fd, (void)events;
	for (size_t i = 0; i < json_array_size(observer->trails); i++)
		send_probe(observer, ws_trail_from_json(json_array_get(observer->trails, i)));
	ring_buffer__consume(observer->reports);
	if (observer->ticks++ % (observer->report_ns / WS_US / TICK_US ?: TICKS_PER_LOAD))
		return;
	refresh_stamps(observer);
	if (observer->report_ns)
		observer->report(observer->context, describe_ports(observer));
}

/* One of its IPv4 addresses, by which a collector can know it. */
static uint32_t choose_id(const struct ws_engine *engine)
{
	for (size_t i = 0; i < json_array_size(engine->networks); i++) {
		struct ws_network network =
			ws_network_from_json(json_array_get(engine->networks, i));

		if (network.stamps && ws_ip_is_v4(&network.ip))
			return ntohl(ws_ip_v4(&network.ip));
	}
	return 1 + (uint32_t)(ws_random_u64() >> 33);
}

int ws_observer_open(struct ws_observer *observer, struct ws_engine *engine,
		     struct event_base *loop)
{
	observer->engine = engine;
	if (!engine->xdp || !engine->stamps)
		return 0;
	/* Nothing may depend on two nodes' clocks agreeing, and stamps need not tell the uptime. */
	observer->node = (struct ws_int_node){ .id = choose_id(engine),
					       .clock_offset_ns = ws_random_u64() >> 4 };
	observer->reports = ring_buffer__new(ws_loader_reports_fd(&engine->loader), on_report,
					     observer, NULL);
	if (!observer->reports)
		return ws_fail_errno("cannot read INT's reports");
	observer->export_fd = ws_take_port(SOCK_DGRAM, (struct ws_ports){});
	if (observer->export_fd < 0)
		return observer->export_fd;
	observer->timer = event_new(loop, -1, EV_PERSIST, on_tick, observer);
	evtimer_add(observer->timer, &(struct timeval){ .tv_usec = TICK_US });
	on_tick(-1, 0, observer);
	return 0;
}

void ws_observer_close(struct ws_observer *observer)
{
	if (observer->timer) {
		event_free(observer->timer);
		close(observer->export_fd);
	}
	ws_loads_close(&observer->loads);
	ring_buffer__free(observer->reports);
	json_decref(observer->trails);
}

void ws_observer_obey(struct ws_observer *observer, const json_t *order)
{
	if (!observer->reports)
		return;
	json_decref(observer->trails);
	observer->trails = json_incref(json_object_get(order, "trails"));
	observer->report_ns = MAX(ws_number_in(order, "report_ns"), 0);
	observer->node.probe_key = ws_number_in(order, "key");
	ws_loader_set_node(&observer->engine->loader, &observer->node);
}

static json_t *describe_inbound(const struct ws_inbound *inbound)
{
	const struct ws_gauge *gauge = &inbound->gauge;
	bool is_fresh = ws_now_ns() - gauge->seen_ns < FRESH_NS;
	char port[IF_NAMESIZE] = "";

	if_indextoname(inbound->ifindex, port);
	return json_pack("{so so so? so?}", "port", ws_json_text(port), "from",
			 ws_json_ip(&inbound->from), "queue_ns",
			 is_fresh ? ws_json_u64((uint64_t)gauge->queue_ns) : NULL, "loss",
			 is_fresh && gauge->recent_sent > 0 ?
				 json_real(gauge->recent_lost / gauge->recent_sent) :
				 NULL);
}

json_t *ws_observer_describe(const struct ws_observer *observer)
{
	json_t *all = ws_engine_counters(observer->engine);
	json_t *inbound = json_array();

	for (int i = 0; i < observer->inbound_count; i++) {
		if (ws_now_ns() - observer->inbound[i].gauge.seen_ns < FORGET_NS)
			json_array_append_new(inbound, describe_inbound(&observer->inbound[i]));
	}
	json_object_update_new(
		all, json_pack("{so so so?}", "ports", ws_loads_describe(&observer->loads),
			       "inbound", inbound, "node",
			       observer->node.id ? json_integer(observer->node.id) : NULL));
	return all;
}
