#include "user/agent/liaison.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "user/agent/netlink.h"
#include "user/agent/routes.h"
#include "user/agent/switches.h"
#include "user/agent/watch.h"
#include "user/base/error.h"
#include "user/proto/lines.h"

#define REVIEW_US 500000
#define MOST_UNSENT_BYTES 65536

static void enlist(struct ws_liaison *liaison)
{
	const struct ws_engine *engine = liaison->engine;
	char name[HOST_NAME_MAX + 1] = "";
	json_t *stages = json_array();

	gethostname(name, HOST_NAME_MAX);
	for (int i = 0; i < WS_MAX_STAGES; i++) {
		if (engine->tenants[i].is_installed)
			json_array_append_new(stages, ws_order_to_json(&engine->tenants[i].order));
	}
	ws_line_write(liaison->socket,
		      ws_request("enlist",
				 json_pack("{ss so so sb si si so sO so sO*}", "token",
					   liaison->token, "life", ws_json_u64(liaison->life),
					   "name", ws_json_text(name), "xdp", engine->xdp, "slots",
					   engine->pool.slots, "rows", engine->pool.rows,
					   "capacity_bps",
					   ws_json_u64(ws_engine_capacity_bps(engine)), "networks",
					   engine->networks, "stages", stages, "routes",
					   liaison->routes)));
}

static void install_routes(const struct ws_liaison *liaison)
{
	json_object_clear(liaison->route_troubles);
	if (liaison->routes && ws_routes_set(liaison->routes, liaison->route_troubles))
		fprintf(stderr, "%s\n", ws_error());
}

/* Takes the news. It must not pile up for a controller that has stopped. */
static void report(const struct ws_liaison *liaison, const char *verb, const char *field,
		   json_t *news)
{
	if (news && liaison->socket &&
	    evbuffer_get_length(bufferevent_get_output(liaison->socket)) < MOST_UNSENT_BYTES)
		ws_line_write(liaison->socket, ws_request(verb, json_pack("{sO}", field, news)));
	json_decref(news);
}

static void report_loads(void *context, json_t *ports)
{
	report(context, "loads", "ports", ports);
}

static void obey(struct ws_liaison *liaison, const json_t *message)
{
	const json_t *order = json_object_get(message, "install");

	if (liaison->routes && json_object_get(message, "switch")) {
		json_object_clear(liaison->switch_troubles);
		json_decref(liaison->switches);
		liaison->switches = json_incref(json_object_get(message, "switch"));
		ws_switches_set(liaison->engine, liaison->switches, false,
				liaison->switch_troubles);
	}
	if (liaison->routes && json_object_get(message, "routes")) {
		json_object_clear(liaison->routes);
		json_object_update(liaison->routes, json_object_get(message, "routes"));
		install_routes(liaison);
	}
	if (json_object_get(message, "watch"))
		ws_watch_set(liaison->engine, &liaison->watched, json_object_get(message, "watch"));
	if (order && ws_engine_install(liaison->engine, order))
		fprintf(stderr, "%s\n", ws_error());
	if (json_object_get(message, "remove"))
		ws_engine_remove(liaison->engine, ws_number_in(message, "remove"));
	if (json_object_get(message, "probe"))
		ws_observer_obey(liaison->observer, json_object_get(message, "probe"));
	if (json_object_get(message, "census")) {
		json_t *counters = ws_observer_describe(liaison->observer);
		json_t *troubles = json_copy(liaison->route_troubles);

		json_object_update(troubles, liaison->switch_troubles);
		json_object_set_new(counters, "troubles", troubles);
		json_object_set_new(counters, "settling", ws_switches_settling(liaison->switches));
		json_object_set(counters, "census", json_object_get(message, "census"));
		ws_line_write(liaison->socket, ws_request("counters", counters));
	}
	if (ws_status_of(message)) {
		liaison->status = ws_fail(EACCES, "the controller refused: %s", ws_error());
		event_base_loopbreak(liaison->loop);
	}
}

static void on_orders(struct bufferevent *socket, void *context)
{
	struct ws_liaison *liaison = context;
	json_t *message;

	liaison->has_complained = false;
	while (!liaison->status && ws_line_read(socket, &message)) {
		obey(liaison, message);
		json_decref(message);
	}
}

static void complain(struct ws_liaison *liaison)
{
	if (!liaison->has_complained)
		fprintf(stderr, "no controller at %s; still trying\n",
			ws_endpoint_text(&liaison->controller).text);
	liaison->has_complained = true;
}

static void on_end(struct bufferevent *socket, short events, void *context)
{
	struct ws_liaison *liaison = context;

	(void)events;
	bufferevent_free(socket);
	liaison->socket = NULL;
	complain(liaison);
}

static bool connect_again(struct ws_liaison *liaison)
{
	liaison->socket = ws_line_open(liaison->loop, ws_tcp_start(&liaison->controller));
	if (liaison->socket)
		bufferevent_setcb(liaison->socket, on_orders, NULL, on_end, liaison);
	else
		complain(liaison);
	return liaison->socket;
}

static void review_networks(struct ws_liaison *liaison, bool is_new)
{
	struct ws_engine *engine = liaison->engine;
	json_t *were_dead = json_incref(engine->dead_addresses);
	bool has_moved = ws_engine_review_networks(engine);
	bool has_news = !json_equal(were_dead, engine->dead_addresses);

	/* The kernel drops the routes of an interface that is down, and IPv6 needs its carrier. */
	if (has_moved || (has_news && json_object_size(liaison->route_troubles)))
		install_routes(liaison);
	if (liaison->socket && (is_new || has_moved))
		enlist(liaison);
	if (liaison->socket && (is_new || has_news))
		ws_line_write(liaison->socket,
			      ws_request("carriers",
					 json_pack("{sO}", "dead", engine->dead_addresses)));
	json_decref(were_dead);
}

static void on_review(int unused, short events, void *context)
{
	struct ws_liaison *liaison = context;

	(void)unused, (void)events;

	bool is_new = !liaison->socket && connect_again(liaison);

	if (is_new || !liaison->links)
		review_networks(liaison, is_new);
	if (json_object_size(liaison->watched))
		report(liaison, "flows", "flows", ws_watch_take_flows(liaison->engine));
}

/* Only that there is news matters. */
static void on_links(int fd, short events, void *context)
{
	(void)events;
	while (recv(fd, NULL, 0, MSG_TRUNC) > 0)
		continue;
	review_networks(context, false);
}

void ws_liaison_start(struct ws_liaison *liaison)
{
	liaison->life = ws_random_u64();
	liaison->route_troubles = json_object();
	liaison->switch_troubles = json_object();
	liaison->observer->report = report_loads;
	liaison->observer->context = liaison;
	liaison->timer = event_new(liaison->loop, -1, EV_PERSIST, on_review, liaison);
	evtimer_add(liaison->timer, &(struct timeval){ .tv_usec = REVIEW_US });
	liaison->links = ws_netlink_listen();
	if (liaison->links) {
		liaison->link_news = event_new(liaison->loop, nl_socket_get_fd(liaison->links),
					       EV_READ | EV_PERSIST, on_links, liaison);
		event_add(liaison->link_news, NULL);
	}
	on_review(-1, 0, liaison);
}

void ws_liaison_stop(struct ws_liaison *liaison)
{
	if (liaison->socket)
		bufferevent_free(liaison->socket);
	if (liaison->links)
		event_free(liaison->link_news);
	nl_socket_free(liaison->links);
	event_free(liaison->timer);
	ws_switches_set(liaison->engine, liaison->switches, true, NULL);
	json_decref(liaison->switches);
	json_decref(liaison->switch_troubles);
	json_decref(liaison->route_troubles);
	json_decref(liaison->watched);
}
