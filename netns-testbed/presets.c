/* The fabrics that `up` knows by name. Hosts come first, and so do their links. */
#include <string.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/topology/topology.h"

/* A count of 0 makes one node, with no number in its name. Returns the first. */
static int add_nodes(struct ws_fabric *fabric, const char *name, long count, enum ws_node_kind kind,
		     bool agent)
{
	int first = fabric->node_count;

	for (long i = 0; i < MAX(count, 1); i++) {
		struct ws_node node = { .kind = kind, .agent = agent };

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

static int star(const struct tb_sizes *sizes, struct ws_fabric *fabric, bool is_routed,
		bool host_agents)
{
	int hosts = (int)sizes->hosts ?: 8;

	add_nodes(fabric, "h", hosts, WS_HOST, host_agents);
	add_nodes(fabric, is_routed ? "r" : "switch", is_routed, is_routed ? WS_ROUTER : WS_SWITCH,
		  is_routed);
	for (int host = 0; host < hosts; host++)
		join(fabric, sizes->link, host, hosts);
	return hosts;
}

static int router(const struct tb_sizes *sizes, struct ws_fabric *fabric)
{
	star(sizes, fabric, true, false);
	return 0;
}

static int lan(const struct tb_sizes *sizes, struct ws_fabric *fabric)
{
	star(sizes, fabric, false, true);
	return 0;
}

static int sidecar(const struct tb_sizes *sizes, struct ws_fabric *fabric)
{
	int hosts = star(sizes, fabric, false, false);
	struct ws_cable link = sizes->link;

	link.rate_bps *= hosts;
	if (sizes->sidecar_rate &&
	    ws_parse_rate("--sidecar-rate", sizes->sidecar_rate, &link.rate_bps))
		return -EINVAL;
	join(fabric, link, add_nodes(fabric, "r", 1, WS_SIDECAR, true), hosts);
	return 0;
}

static int leaf_spine(const struct tb_sizes *sizes, struct ws_fabric *fabric)
{
	long hosts = sizes->hosts ?: 16;
	long leaves = sizes->leaves ?: 4;
	long spines = sizes->spines ?: 2;

	add_nodes(fabric, "h", hosts, WS_HOST, false);
	add_nodes(fabric, "leaf", leaves, WS_ROUTER, true);
	add_nodes(fabric, "spine", spines, WS_ROUTER, true);
	for (long host = 0; host < hosts; host++)
		join(fabric, sizes->link, host, hosts + host * leaves / hosts);
	for (long i = 0; i < leaves * spines; i++)
		join(fabric, sizes->link, hosts + i / spines, hosts + leaves + i % spines);
	return 0;
}

int tb_make_fabric(const char *name, const struct tb_sizes *sizes, struct ws_fabric *fabric)
{
	static const struct {
		const char *name;
		int (*make)(const struct tb_sizes *sizes, struct ws_fabric *fabric);
	} presets[] = { { "router", router },
			{ "sidecar", sidecar },
			{ "lan", lan },
			{ "leaf-spine", leaf_spine } };

	if ((sizes->leaves || sizes->spines) && strcmp(name, "leaf-spine") != 0)
		return ws_fail(EINVAL, "--leaves and --spines are for leaf-spine");
	if (sizes->sidecar_rate && strcmp(name, "sidecar") != 0)
		return ws_fail(EINVAL, "--sidecar-rate is for sidecar");
	for (size_t i = 0; i < WS_COUNT_OF(presets); i++) {
		if (!strcmp(name, presets[i].name))
			return presets[i].make(sizes, fabric);
	}
	if (access(name, F_OK))
		return ws_fail(
			ENOENT,
			"'%s' is no file, and no preset: try router, sidecar, lan or leaf-spine",
			name);
	if (sizes->hosts)
		return ws_fail(EINVAL, "--hosts is for presets: a file lists its own");
	return ws_topology_load(name, sizes->link, fabric);
}
