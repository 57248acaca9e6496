/* `wiresum testbed up` */
#include <argp.h>
#include <signal.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/topology/presets.h"
#include "user/topology/topology.h"

enum option_key {
	MTU = 256,
	DELAY,
	QUEUE,
	IPV6,
	NO_AGENTS,
	LOSS,
	DUPLICATE,
	REORDER,
	CORRUPT,
	CHOICE /* the first of them */
};

struct arguments {
	struct tb_design *design;
	struct ws_recipe recipe;
};

static const struct argp_option options[] = {
	{ "mtu", MTU, "BYTES", 0, "Of every link (1500)", 0 },
	{ "delay", DELAY, "TIME", 0, "Of every link, one way (0)", 0 },
	{ "queue", QUEUE, "TIME", 0, "How long a frame may wait for a link (50ms)", 0 },
	{ "ipv6", IPV6, NULL, 0, "Give the nodes IPv6 addresses, and no others", 0 },
	{ "no-agents", NO_AGENTS, NULL, 0, "Load nothing: the network as other libraries find it",
	  0 },
	{ "planner", CHOICE + TB_PLANNER, "NAME", 0, "How the controller chooses trees (stripe)",
	  0 },
	{ "scheduler", CHOICE + TB_SCHEDULER, "NAME", 0, "How it shares slots out (leases)", 0 },
	{ "routing", CHOICE + TB_ROUTING, "NAME", 0,
	  "How it chooses routed flows' spines (colouring)", 0 },
	{ "learner", CHOICE + TB_LEARNER, "NAME", 0,
	  "How it chooses a placed job's hosts (thompson)", 0 },
	{ "embedder", CHOICE + TB_EMBEDDER, "NAME", 0, "And with them its links (priced)", 0 },
	{ "slots", CHOICE + TB_SLOTS, "N", 0, "The most that each agent has", 0 },
	{ "capacity", CHOICE + TB_CAPACITY, "RATE", 0, "The most that each agent is to sum", 0 },
	{ NULL, 0, NULL, 0, "Chances for each frame, in each direction of each link:", 1 },
	{ "loss", LOSS, "P%", 0, "It is lost", 1 },
	{ "duplicate", DUPLICATE, "P%", 0, "It arrives twice", 1 },
	{ "reorder", REORDER, "P%", 0, "It is held back for 1 ms", 1 },
	{ "corrupt", CORRUPT, "P%", 0, "One of its bytes changes, if it is UDP", 1 },
	{},
};

static volatile sig_atomic_t interrupted;

static error_t parse_chance(const char *what, const char *text, __u64 *chance)
{
	double fraction = 0;
	int status = ws_parse_percent(what, text, &fraction);

	*chance = status ? 0 : (__u64)(fraction * 0x1p32);
	return -status;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct tb_design *design = arguments->design;
	struct ws_cable *link = &arguments->recipe.link;
	long mtu = 0;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->recipe;
		return 0;
	case MTU:
		if (ws_parse_count("--mtu", value, 576, 9216, &mtu))
			return EINVAL;
		link->mtu = (int)mtu;
		return 0;
	case DELAY:
		return -ws_parse_duration("--delay", value, &link->delay_ns);
	case QUEUE:
		return -ws_parse_duration("--queue", value, &link->queue_ns);
	case IPV6:
		design->ipv6 = true;
		return 0;
	case LOSS:
		return parse_chance("--loss", value, &design->faults.loss);
	case DUPLICATE:
		return parse_chance("--duplicate", value, &design->faults.duplicate);
	case REORDER:
		return parse_chance("--reorder", value, &design->faults.reorder);
	case CORRUPT:
		return parse_chance("--corrupt", value, &design->faults.corrupt);
	case NO_AGENTS:
		design->agents = false;
		return 0;
	case CHOICE ... CHOICE + TB_CHOICES - 1:
		design->choices[key - CHOICE] = value;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int build(struct tb_design *design)
{
	int status = ws_topology_save(tb_file(TB_TOPOLOGY).text, &design->fabric);

	status = status ?: tb_namespaces_add(&design->state);
	status = status ?: tb_wires_build(design);
	for (int node = 0; node < design->fabric.node_count && !status && !interrupted; node++)
		status = tb_configure_node(design, node);
	if (!status && !interrupted && design->agents)
		status = tb_start_agents(design);
	return interrupted ? ws_fail(EINTR, "interrupted") : status;
}

static void note_signal(int number)
{
	interrupted = number;
}

int tb_up(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = WS_RECIPE_USAGE,
		.children = ws_recipe_options,
		.doc = "Builds a cluster in network namespaces, and returns when its agents are ready."
	};
	static struct tb_design design = { .agents = true };
	struct arguments arguments = { .design = &design };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &arguments);

	if (!status && arguments.recipe.hosts > TB_MAX_HOSTS)
		return ws_fail(EINVAL, "--hosts is %ld, and a testbed has at most %d",
			       arguments.recipe.hosts, TB_MAX_HOSTS);
	status = status ?: ws_make_fabric(&arguments.recipe, &design.fabric);
	status = status ?: tb_assign_addresses(&design);
	if (status)
		return status;
	signal(SIGINT, note_signal);
	signal(SIGTERM, note_signal);
	signal(SIGPIPE, note_signal);
	status = tb_namespaces_check(&design.state) ?: tb_state_create(&design.state);
	if (status)
		return status;
	status = build(&design);
	if (status) {
		status = ws_exit_status(status);
		tb_tear_down(&design.state);
	}
	return status;
}
