#include "user/agent/arguments.h"

#include <argp.h>
#include <stdlib.h>

#include "user/agent/check.h"
#include "user/base/base.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/controller/store.h"
#include "user/plan/pool.h"
#include "user/proto/control.h"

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
	NO_ROUTES,
	CLEANUP,
	PLANNER,
	SCHEDULER,
	ROUTING,
	LEARNER,
	EMBEDDER,
	STATE,
	SLOTS,
	CAPACITY,
	CHECK
};

static const struct argp_option options[] = {
	{ "controller", CONTROLLER, "HOST[:PORT]", 0, "Take orders from this one, and host none",
	  0 },
	{ "token-file", TOKEN_FILE, "FILE", 0,
	  "The token that admits jobs and agents; the controller makes it if it is missing "
	  "(WIRESUM_TOKEN_FILE, or " WS_DEFAULT_TOKEN_FILE ")",
	  0 },
	{ "pool", POOL, "SIZE", 0, "Memory for slots, which all jobs share (64MiB)", 0 },
	{ "slots", SLOTS, "N", 0, "The most that they may have between them", 0 },
	{ "capacity", CAPACITY, "RATE", 0,
	  "Gradients that its cores can sum, from all senders together, or none", 0 },
	{ "userspace", USERSPACE, NULL, 0, "Load no XDP program", 0 },
	{ "metrics", METRICS, "ADDRESS[:PORT]", 0,
	  "Where Prometheus may scrape, or none (every address, port 7472)", 0 },
	{ "collector", COLLECTOR, "HOST[:PORT]", 0, "Send INT's reports there (port 32766)", 0 },
	{ "no-telemetry", NO_TELEMETRY, NULL, 0, "Stamp no INT, and send no probes", 0 },
	{ "no-routes", NO_ROUTES, NULL, 0, "Install no routes for jobs, and switch no links", 0 },
	{ "cleanup", CLEANUP, NULL, 0, "Remove what an agent that crashed has left, and exit", 0 },
	{ "check", CHECK, NULL, OPTION_HIDDEN, NULL, 0 }, /* for `wiresum doctor` */
	{ NULL, 0, NULL, 0, "For the controller:", 1 },
	{ "listen", LISTEN, "ADDRESS[:PORT]", 0, "Where it listens (every address, port 7470)", 1 },
	{ "topology", TOPOLOGY, "FILE", 0, "The network, if it is more than one router or switch",
	  1 },
	{ "planner", PLANNER, "NAME", 0, "How it chooses trees (stripe)", 1 },
	{ "scheduler", SCHEDULER, "NAME", 0, "How it shares slots out (leases)", 1 },
	{ "routing", ROUTING, "NAME", 0, "How it chooses routed flows' spines (colouring)", 1 },
	{ "learner", LEARNER, "NAME", 0, "How it chooses a placed job's hosts (thompson)", 1 },
	{ "embedder", EMBEDDER, "NAME", 0, "And with them its links (priced)", 1 },
	{ "state", STATE, "FOLDER", 0,
	  "For what it must not forget (STATE_DIRECTORY, or " WS_DEFAULT_STATE ")", 1 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct ws_agent_arguments *arguments = state->input;

	for (const struct argp_option *option = options; option->name || option->doc; option++) {
		if (option->key == key && option->name && option->group)
			arguments->controllers_option = option->name;
	}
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
	case NO_ROUTES:
		arguments->no_routes = true;
		return 0;
	case CLEANUP:
		arguments->cleanup = true;
		return 0;
	case PLANNER:
		return -ws_planner_named(value, &arguments->planner);
	case SCHEDULER:
		return -ws_scheduler_named(value, &arguments->scheduler);
	case ROUTING:
		return -ws_routing_named(value, &arguments->routing);
	case LEARNER:
		return -ws_learner_named(value, &arguments->learner);
	case EMBEDDER:
		return -ws_embedder_named(value, &arguments->embedder);
	case STATE:
		arguments->state_folder = value;
		return 0;
	case SLOTS:
		return -ws_parse_count("--slots", value, WS_FEWEST_SLOTS, INT32_MAX,
				       &arguments->slots);
	case CAPACITY:
		arguments->has_capacity = true;
		return -ws_parse_rate("--capacity", value, &arguments->capacity_bps);
	case CHECK:
		ws_agent_check();
		exit(0);
	case ARGP_KEY_SUCCESS:
		if (arguments->controller && arguments->controllers_option)
			return -ws_fail(EINVAL, "--%s is for the agent that has no --controller",
					arguments->controllers_option);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int ws_agent_parse(int argc, char **argv, struct ws_agent_arguments *arguments)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[INTERFACE...]",
		.doc = "Sums gradients in XDP on the given interfaces, or on every Ethernet interface "
		       "that has native XDP, until it is stopped. Where none has, it sums in userspace.",
	};
	int first = argc;

	*arguments = (struct ws_agent_arguments){
		.token_file = ws_setting("WIRESUM_TOKEN_FILE", WS_DEFAULT_TOKEN_FILE),
		.state_folder = ws_env("STATE_DIRECTORY", WS_DEFAULT_STATE),
		.pool_bytes = 64 << 20,
	};

	int status = -argp_parse(&parser, argc, argv, 0, &first, arguments);

	arguments->interfaces = argv + first;
	arguments->interface_count = argc - first;
	return status;
}
