/* `wiresum testbed up` */
#include <argp.h>
#include <signal.h>
#include <string.h>

#include "netns-testbed/testbed.h"
#include "user/base/error.h"
#include "user/base/units.h"

enum option_key { HOSTS = 256, RATE, MTU, LOSS, DUPLICATE, REORDER, CORRUPT, NO_AGENTS };

struct arguments {
	struct tb_design *design;
	long hosts;
};

static const struct argp_option options[] = {
	{ "hosts", HOSTS, "N", 0, "How many hosts (8)", 0 },
	{ "rate", RATE, "RATE", 0, "Of every link in each direction, or none (200mbit)", 0 },
	{ "mtu", MTU, "BYTES", 0, "Of every link (1500)", 0 },
	{ "no-agents", NO_AGENTS, NULL, 0, "Load nothing: the network as other libraries find it",
	  0 },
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

	switch (key) {
	case HOSTS:
		return -ws_parse_count("--hosts", value, 1, TB_MAX_HOSTS, &arguments->hosts);
	case RATE:
		return -ws_parse_rate("--rate", value, &design->rate_bps);
	case MTU:
		return -ws_parse_count("--mtu", value, 576, 9000, &design->mtu);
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
	case ARGP_KEY_ARG:
		if (state->arg_num || strcmp(value, "router") != 0)
			return -ws_fail(EINVAL, "there is no preset '%s': try router", value);
		return 0;
	case ARGP_KEY_NO_ARGS:
		return -ws_fail(EINVAL, "name a preset: wiresum testbed up router");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int configure(const struct tb_design *design, int node)
{
	int status = tb_enter(design->state.nodes[node].name);
	FILE *ip = status ? NULL : tb_batch_open("ip");

	if (!ip)
		return status ?: tb_batch_close(ip);
	fputs("link set lo up\n", ip);
	for (int i = 0; i < 2 * design->link_count; i++) {
		const struct tb_end *end = &design->links[i / 2].ends[i % 2];

		if (end->node == node)
			fprintf(ip, "link set %s up\n", end->interface);
	}
	status = tb_router_configure(design, node, ip);
	return tb_batch_close(ip) ?: status;
}

static int build(struct tb_design *design)
{
	struct tb_state *state = &design->state;
	int status = tb_namespaces_add(state) ?: tb_wires_build(design);

	for (int node = 0; node <= state->head && !status; node++)
		status = configure(design, node);
	if (!status && design->agents)
		status = tb_start_agent(state, state->head);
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
		.args_doc = "router",
		.doc = "Builds hosts h0, h1... around a Linux router, r0, and returns "
		       "when its agent is ready."
	};
	static struct tb_design design = { .rate_bps = 200000000, .mtu = 1500, .agents = true };
	struct arguments arguments = { .design = &design, .hosts = 8 };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &arguments);

	if (status)
		return status;
	tb_router_design(&design, (int)arguments.hosts);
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
