/* `wiresum agent`: a box's daemon. It runs the aggregator, and hosts the controller if none is
 * named. */
#include <argp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "user/agent/check.h"
#include "user/agent/liaison.h"
#include "user/agent/metrics.h"
#include "user/agent/token.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/controller/server.h"
#include "user/topology/topology.h"

#define COLLECTOR_PORT 32766

enum option_key {
	CONTROLLER = 256,
	TOKEN_FILE,
	POOL,
	USERSPACE,
	LISTEN,
	TOPOLOGY,
	METRICS,
	COLLECTOR,
	NO_TELEMETRY,
	CHECK
};

struct arguments {
	const char *controller;
	const char *token_file;
	const char *listen;
	const char *topology;
	const char *metrics;
	const char *collector;
	bool no_telemetry;
	uint64_t pool_bytes;
	bool userspace;
	char **interfaces;
	int interface_count;
};

static const struct argp_option options[] = {
	{ "controller", CONTROLLER, "HOST[:PORT]", 0, "Take orders from this one, and host none",
	  0 },
	{ "token-file", TOKEN_FILE, "FILE", 0,
	  "The token that admits jobs and agents; the controller makes it if it is missing "
	  "(WIRESUM_TOKEN_FILE, or " WS_DEFAULT_TOKEN_FILE ")",
	  0 },
	{ "pool", POOL, "SIZE", 0, "Memory for slots, which all jobs share (64MiB)", 0 },
	{ "userspace", USERSPACE, NULL, 0, "Load no XDP program", 0 },
	{ "metrics", METRICS, "ADDRESS[:PORT]", 0,
	  "Where Prometheus may scrape, or none (every address, port 7472)", 0 },
	{ "collector", COLLECTOR, "HOST[:PORT]", 0, "Send INT's reports there (port 32766)", 0 },
	{ "no-telemetry", NO_TELEMETRY, NULL, 0, "Stamp no INT, and send no probes", 0 },
	{ "check", CHECK, NULL, OPTION_HIDDEN, NULL, 0 }, /* for `wiresum doctor` */
	{ NULL, 0, NULL, 0, "For the controller:", 1 },
	{ "listen", LISTEN, "ADDRESS[:PORT]", 0, "Where it listens (every address, port 7470)", 1 },
	{ "topology", TOPOLOGY, "FILE", 0, "The network, if it is more than one router or switch",
	  1 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case CONTROLLER:
		arguments->controller = value;
		return 0;
	case TOKEN_FILE:
		arguments->token_file = value;
		return 0;
	case POOL:
		if (ws_parse_bytes("--pool", value, &arguments->pool_bytes) ||
		    arguments->pool_bytes < 1 << 18 || arguments->pool_bytes > 1ULL << 31)
			return -ws_fail(EINVAL, "--pool is '%s', not a size from 256KiB to 2GiB",
					value);
		return 0;
	case USERSPACE:
		arguments->userspace = true;
		return 0;
	case LISTEN:
		arguments->listen = value;
		return 0;
	case TOPOLOGY:
		arguments->topology = value;
		return 0;
	case METRICS:
		arguments->metrics = value;
		return 0;
	case COLLECTOR:
		arguments->collector = value;
		return 0;
	case NO_TELEMETRY:
		arguments->no_telemetry = true;
		return 0;
	case CHECK:
		ws_agent_check();
		exit(0);
	case ARGP_KEY_SUCCESS:
		if (arguments->controller && (arguments->listen || arguments->topology))
			return -ws_fail(
				EINVAL,
				"--listen and --topology are for the agent that has no --controller");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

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

static int host_controller(const struct arguments *arguments, const struct ws_fabric *fabric,
			   struct ws_liaison *liaison, struct ws_metrics *metrics)
{
	struct ws_controller controller = { .fabric = fabric };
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
static int open_metrics(const struct arguments *arguments, struct ws_metrics *metrics,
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

static int run(const struct arguments *arguments, const struct ws_fabric *fabric,
	       struct event_base *loop)
{
	static struct ws_engine engine;
	static struct ws_observer observer;
	struct ws_liaison liaison = { .engine = &engine, .observer = &observer, .loop = loop };
	struct ws_metrics metrics = { .observer = &observer };

	engine.stamps = !arguments->no_telemetry;

	int status = ws_engine_open(&engine, loop, arguments->pool_bytes, !arguments->userspace,
				    arguments->interfaces, arguments->interface_count);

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
	ws_metrics_close(&metrics);
	ws_observer_close(&observer);
	ws_engine_close(&engine);
	return status;
}

int main(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[INTERFACE...]",
		.doc = "Sums gradients in XDP on the given interfaces, or on every Ethernet interface "
		       "that has native XDP, until it is stopped. Where none has, it sums in userspace.",
	};
	struct arguments arguments = { .token_file = ws_setting("WIRESUM_TOKEN_FILE",
								WS_DEFAULT_TOKEN_FILE),
				       .pool_bytes = 64 << 20 };
	struct ws_fabric fabric = {};
	struct rlimit files;
	int first = argc;
	int status = -argp_parse(&parser, argc, argv, 0, &first, &arguments) ?: ws_config_check();
	struct event_base *loop = event_base_new();

	arguments.interfaces = argv + first;
	arguments.interface_count = argc - first;
	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) { /* every job and agent keeps a connection */
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (!loop)
		return ws_exit_status(ws_fail_errno("cannot make an event loop"));
	if (!status && arguments.topology)
		status = ws_topology_load(arguments.topology,
					  (struct ws_cable){ .rate_bps = 10000000000 }, &fabric);
	status = status ?: run(&arguments, arguments.topology ? &fabric : NULL, loop);
	event_base_free(loop);
	ws_fabric_free(&fabric);
	return ws_exit_status(status);
}
