/* Hosts come first, and so do their links. */
#include "user/topology/presets.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/topology/topology.h"

#define MOST_EDGE_SITES 20
#define EDGE_THINNESS 4
#define EDGE_COMPUTE 100
#define EDGE_PORTS 2

enum option_key { HOSTS = 512, LEAVES, SPINES, RATE, SIDECAR_RATE };

static const struct argp_option options[] = {
	{ "hosts", HOSTS, "N", 0, "How many hosts (8; 16 in leaf-spine, 6 in edge)", 0 },
	{ "leaves", LEAVES, "N", 0, "(4)", 0 },
	{ "spines", SPINES, "N", 0, "(2)", 0 },
	{ "rate", RATE, "RATE", 0, "Of every link in each direction, or none (200mbit)", 0 },
	{ "sidecar-rate", SIDECAR_RATE, "RATE", 0,
	  "Of the sidecar's link (all the hosts' together)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct ws_recipe *recipe = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		*recipe = (struct ws_recipe){
			.link = { .rate_bps = 200000000, .mtu = 1500, .queue_ns = 50 * WS_MS }
		};
		return 0;
	case HOSTS:
		return -ws_parse_count("--hosts", value, 1, 10000, &recipe->hosts);
	case LEAVES:
		return -ws_parse_count("--leaves", value, 1, 256, &recipe->leaves);
	case SPINES:
		return -ws_parse_count("--spines", value, 1, 16, &recipe->spines);
	case RATE:
		return -ws_parse_rate("--rate", value, &recipe->link.rate_bps);
	case SIDECAR_RATE:
		recipe->sidecar_rate = value;
		return 0;
	case ARGP_KEY_ARG:
		recipe->name = value;
		return state->arg_num ? -ws_fail(EINVAL, "name one preset or file") : 0;
	case ARGP_KEY_NO_ARGS:
		return -ws_fail(EINVAL, "name a preset or a file: " WS_RECIPE_USAGE);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = { .options = options, .parser = parse_option };
const struct argp_child ws_recipe_options[] = { { .argp = &parser }, {} };

/* A count of 0 makes one node, with no number in its name. Returns the first. */
static int add_nodes(struct ws_fabric *fabric, const char *name, long count, enum ws_node_kind kind,
		     bool agent)
{
	int first = fabric->node_count;

	for (long i = 0; i < MAX(count, 1); i++) {
		struct ws_node node = { .kind = kind, .agent = agent, .compute = kind == WS_HOST };

		snprintf(node.name, sizeof(node.name), count ? "%s%ld" : "%s", name, i);
		ws_fabric_add_node(fabric, node);
	}
	return first;
}

static void join(struct ws_fabric *fabric, struct ws_cable link, long one, long other)
{
	link.nodes[0] = (int)one;
	link.nodes[1] = (int)other;
	ws_fabric_add_link(fabric, link);
}

static int star(const struct ws_recipe *recipe, struct ws_fabric *fabric, bool is_routed,
		bool host_agents)
{
	int hosts = (int)recipe->hosts ?: 8;

	add_nodes(fabric, "h", hosts, WS_HOST, host_agents);
	add_nodes(fabric, is_routed ? "r" : "switch", is_routed, is_routed ? WS_ROUTER : WS_SWITCH,
		  is_routed);
	for (int host = 0; host < hosts; host++)
		join(fabric, recipe->link, host, hosts);
	return hosts;
}

static int router(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	star(recipe, fabric, true, false);
	return 0;
}

static int lan(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	star(recipe, fabric, false, true);
	return 0;
}

static int sidecar(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	int hosts = star(recipe, fabric, false, false);
	struct ws_cable link = recipe->link;

	link.rate_bps *= hosts;
	if (recipe->sidecar_rate &&
	    ws_parse_rate("--sidecar-rate", recipe->sidecar_rate, &link.rate_bps))
		return -EINVAL;
	join(fabric, link, add_nodes(fabric, "r", 1, WS_SIDECAR, true), hosts);
	return 0;
}

static int leaf_spine(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	long hosts = recipe->hosts ?: 16;
	long leaves = recipe->leaves ?: 4;
	long spines = recipe->spines ?: 2;

	add_nodes(fabric, "h", hosts, WS_HOST, false);
	add_nodes(fabric, "leaf", leaves, WS_ROUTER, true);
	add_nodes(fabric, "spine", spines, WS_ROUTER, true);
	for (long host = 0; host < hosts; host++)
		join(fabric, recipe->link, host, hosts + host * leaves / hosts);
	for (long i = 0; i < leaves * spines; i++)
		join(fabric, recipe->link, hosts + i / spines, hosts + leaves + i % spines);
	return 0;
}

/* A site is a host and its router. Thin links make a ring, and any two can have a fast one. */
static int edge(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	int sites = (int)recipe->hosts ?: 6;
	struct ws_cable thin = recipe->link;
	struct ws_cable switchable = recipe->link;

	if (sites < 3 || sites > MOST_EDGE_SITES)
		return ws_fail(EINVAL, "--hosts is %d, and edge has 3 to %d", sites,
			       MOST_EDGE_SITES);
	thin.rate_bps /= EDGE_THINNESS;
	switchable.is_switchable = true;
	add_nodes(fabric, "h", sites, WS_HOST, false);
	add_nodes(fabric, "site", sites, WS_ROUTER, true);
	for (int i = 0; i < sites; i++) {
		fabric->nodes[i].compute = EDGE_COMPUTE;
		fabric->nodes[sites + i].ports = EDGE_PORTS;
		join(fabric, recipe->link, i, sites + i);
	}
	for (int i = 0; i < sites; i++)
		join(fabric, thin, sites + i, sites + (i + 1) % sites);
	for (int i = 0; i < sites * sites; i++) {
		if (i / sites < i % sites)
			join(fabric, switchable, sites + i / sites, sites + i % sites);
	}
	return 0;
}

int ws_make_fabric(const struct ws_recipe *recipe, struct ws_fabric *fabric)
{
	const char *name = recipe->name;
	static const struct {
		const char *name;
		int (*make)(const struct ws_recipe *recipe, struct ws_fabric *fabric);
	} presets[] = { { "router", router },
			{ "sidecar", sidecar },
			{ "lan", lan },
			{ "leaf-spine", leaf_spine },
			{ "edge", edge } };

	if ((recipe->leaves || recipe->spines) && strcmp(name, "leaf-spine") != 0)
		return ws_fail(EINVAL, "--leaves and --spines are for leaf-spine");
	if (recipe->sidecar_rate && strcmp(name, "sidecar") != 0)
		return ws_fail(EINVAL, "--sidecar-rate is for sidecar");
	for (size_t i = 0; i < WS_COUNT_OF(presets); i++) {
		if (!strcmp(name, presets[i].name))
			return presets[i].make(recipe, fabric);
	}
	if (access(name, F_OK))
		return ws_fail(
			ENOENT,
			"'%s' is no file, and no preset: try router, sidecar, lan, leaf-spine or edge",
			name);
	if (recipe->hosts)
		return ws_fail(EINVAL, "--hosts is for presets: a file lists its own");
	return ws_topology_load(name, recipe->link, fabric);
}
