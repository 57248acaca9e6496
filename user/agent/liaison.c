#include "user/agent/liaison.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "user/agent/routes.h"
#include "user/base/error.h"
#include "user/controller/lines.h"

#define REVIEW_US 500000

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
				 json_pack("{ss so sb si si sO so sO*}", "token", liaison->token,
					   "name", ws_json_text(name), "xdp", engine->xdp, "slots",
					   engine->pool.slots, "rows", engine->pool.rows,
					   "networks", engine->networks, "stages", stages, "routes",
					   liaison->routes)));
}

static void install_routes(const struct ws_liaison *liaison)
{
	if (liaison->routes && ws_routes_set(liaison->routes))
		fprintf(stderr, "%s\n", ws_error());
}

static void report_loads(void *context, json_t *ports)
{
	const struct ws_liaison *liaison = context;

	/* They must not pile up for a controller that has stopped. */
	if (liaison->socket && !evbuffer_get_length(bufferevent_get_output(liaison->socket)))
		ws_line_write(liaison->socket,
			      ws_request("loads", json_pack("{sO}", "ports", ports)));
	json_decref(ports);
}

static void obey(struct ws_liaison *liaison, const json_t *message)
{
	const json_t *order = json_object_get(message, "install");

	if (liaison->routes && json_object_get(message, "routes")) {
		json_object_clear(liaison->routes);
		json_object_update(liaison->routes, json_object_get(message, "routes"));
		install_routes(liaison);
	}
	if (order && ws_engine_install(liaison->engine, order))
		fprintf(stderr, "%s\n", ws_error());
	if (json_object_get(message, "remove"))
		ws_engine_remove(liaison->engine, ws_number_in(message, "remove"));
	if (json_object_get(message, "probe"))
		ws_observer_obey(liaison->observer, json_object_get(message, "probe"));
	if (json_object_get(message, "census")) {
		json_t *counters = ws_observer_describe(liaison->observer);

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

static void on_review(int unused, short events, void *context)
{
	struct ws_liaison *liaison = context;
	bool has_moved = ws_engine_review_networks(liaison->engine);
	bool must_enlist = has_moved || !liaison->socket;

	(void)unused, (void)events;
	if (has_moved) /* the kernel drops the routes of an interface that is taken down */
		install_routes(liaison);
	if (!liaison->socket) {
		liaison->socket = ws_line_open(liaison->loop, ws_tcp_start(&liaison->controller));
		if (!liaison->socket) {
			complain(liaison);
			return;
		}
		bufferevent_setcb(liaison->socket, on_orders, NULL, on_end, liaison);
	}
	if (must_enlist)
		enlist(liaison);
}

void ws_liaison_start(struct ws_liaison *liaison)
{
	liaison->observer->report = report_loads;
	liaison->observer->context = liaison;
	liaison->timer = event_new(liaison->loop, -1, EV_PERSIST, on_review, liaison);
	evtimer_add(liaison->timer, &(struct timeval){ .tv_usec = REVIEW_US });
	on_review(-1, 0, liaison);
}

void ws_liaison_stop(struct ws_liaison *liaison)
{
	if (liaison->socket)
		bufferevent_free(liaison->socket);
	event_free(liaison->timer);
}
