/* `wiresum agent`: runs a box's aggregator, and hosts the controller if none is named. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "user/agent/arguments.h"
#include "user/agent/liaison.h"
#include "user/agent/loop.h"
#include "user/agent/metrics.h"
#include "user/agent/powers.h"
#include "user/agent/routes.h"
#include "user/agent/token.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/controller/server.h"
#include "user/topology/topology.h"

#define COLLECTOR_PORT 32766

static void on_signal(int signal, short events, void *loop)
{
	(void)signal, (void)events;
	event_base_loopbreak(loop);
}

static int serve(struct ws_liaison *liaison)
{
	struct event *interrupt = evsignal_new(liaison->loop, SIGINT, on_signal, liaison->loop);
	struct event *terminate = evsignal_new(liaison->loop, SIGTERM, on_signal, liaison->loop);

	evsignal_add(interrupt, NULL);
	evsignal_add(terminate, NULL);
	ws_liaison_start(liaison);
	event_base_dispatch(liaison->loop);
	ws_liaison_stop(liaison);
	event_free(interrupt);
	event_free(terminate);
	return liaison->status;
}

static int host_controller(const struct ws_agent_arguments *arguments,
			   const struct ws_fabric *fabric, struct ws_liaison *liaison,
			   struct ws_metrics *metrics)
{
	struct ws_controller controller = { .fabric = fabric,
					    .planner = arguments->planner ?: ws_planners,
					    .scheduler = arguments->scheduler ?: ws_schedulers,
					    .routing = arguments->routing ?: ws_routings,
					    .learner = arguments->learner ?: ws_learners,
					    .embedder = arguments->embedder ?: ws_embedders,
					    .state_folder = arguments->state_folder };
	struct ws_endpoint *address = &liaison->controller;
	struct ws_server server;
	int status = ws_token_ensure(arguments->token_file, controller.token);

	status = status ?: ws_read_token(arguments->token_file, liaison->token);
	status = status ?: ws_resolve(arguments->listen ?: "::", WS_CONTROLLER_PORT, address);
	status = status ?: ws_server_start(&server, &controller, liaison->loop, address);
	if (status)
		return status;
	fprintf(stderr, "the controller listens on %s\n", ws_endpoint_text(address).text);
	if (!ws_ip_is_set(&address->ip))
		address->ip = ws_ipv4(INADDR_LOOPBACK);
	metrics->controller = &controller;
	status = serve(liaison);
	metrics->controller = NULL;
	ws_server_stop(&server);
	return status;
}

/* An agent sums without them, unless the operator has named a place. */
static int open_metrics(const struct ws_agent_arguments *arguments, struct ws_metrics *metrics,
			struct event_base *loop)
{
	struct ws_endpoint address;

	if (arguments->metrics && !strcmp(arguments->metrics, "none"))
		return 0;

	int status = ws_resolve(arguments->metrics ?: "::", WS_METRICS_PORT, &address) ?:
			     ws_metrics_open(metrics, loop, &address);

	if (status && !arguments->metrics)
		fprintf(stderr, "%s\n", ws_error());
	return arguments->metrics ? status : 0;
}

static int run(const struct ws_agent_arguments *arguments, const struct ws_fabric *fabric,
	       struct event_base *loop)
{
	static struct ws_engine engine;
	static struct ws_observer observer;
	struct ws_liaison liaison = { .engine = &engine, .observer = &observer, .loop = loop };
	struct ws_metrics metrics = { .observer = &observer };

	engine.stamps = !arguments->no_telemetry;
	engine.pool.slots = arguments->slots;
	engine.given_capacity_bps = arguments->has_capacity ? &arguments->capacity_bps : NULL;

	int status = ws_engine_open(&engine, loop, arguments->pool_bytes, !arguments->userspace,
				    arguments->interfaces, arguments->interface_count);

	if (!status && !ws_routes_set(NULL, NULL) && !arguments->no_routes)
		liaison.routes = json_object();
	if (!status && arguments->collector)
		status = ws_resolve(arguments->collector, COLLECTOR_PORT, &observer.collector);
	status = status ?: ws_observer_open(&observer, &engine, loop);
	status = status ?: open_metrics(arguments, &metrics, loop);
	if (arguments->controller) {
		status = status ?: ws_read_token(arguments->token_file, liaison.token);
		status = status ?:
				  ws_resolve(arguments->controller, WS_CONTROLLER_PORT,
					     &liaison.controller);
		status = status ?: serve(&liaison);
	} else {
		status = status ?: host_controller(arguments, fabric, &liaison, &metrics);
	}
	if (liaison.routes)
		ws_routes_set(NULL, NULL);
	json_decref(liaison.routes);
	ws_metrics_close(&metrics);
	ws_observer_close(&observer);
	ws_engine_close(&engine);
	return status;
}

/* Holding the aggregator's port shows that no agent is running. */
static int clean_up(void)
{
	int fd = ws_take_port(SOCK_DGRAM,
			      (struct ws_ports){ WS_AGGREGATOR_PORT, WS_AGGREGATOR_PORT });

	if (fd < 0)
		return ws_fail(-fd, "%s (is an agent running?)", ws_error());
	ws_loop_close();

	int status = ws_routes_set(NULL, NULL);

	close(fd);
	return status;
}

int main(int argc, char **argv)
{
	struct ws_agent_arguments arguments;
	struct ws_fabric fabric = {};
	struct rlimit files;
	int status = ws_agent_parse(argc, argv, &arguments) ?:
			     ws_config_check()		    ?:
							      ws_powers_drop();

	if (status || arguments.cleanup)
		return ws_exit_status(status ?: clean_up());

	struct event_base *loop = event_base_new();

	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) { /* every job and agent keeps a connection */
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (!loop)
		return ws_exit_status(ws_fail_errno("cannot make an event loop"));
	if (arguments.topology)
		status = ws_topology_load(arguments.topology,
					  (struct ws_cable){ .rate_bps = 10000000000 }, &fabric);
	status = status ?: run(&arguments, arguments.topology ? &fabric : NULL, loop);
	event_base_free(loop);
	ws_fabric_free(&fabric);
	return ws_exit_status(status);
}
