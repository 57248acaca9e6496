/* JSON is YAML. */
#include <jansson.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/topology/topology.h"

static json_t *describe_node(const struct ws_node *node)
{
	return json_pack("{ss ss sb ss* so* so*}", "name", node->name, "kind",
			 ws_kind_names[node->kind], "agent", node->agent, "address",
			 ws_ip_is_set(&node->address) ? ws_ip_text(&node->address).text : NULL,
			 "compute", node->kind == WS_HOST ? json_integer(node->compute) : NULL,
			 "ports", node->kind == WS_ROUTER ? json_integer(node->ports) : NULL);
}

static json_t *end_addresses_of(const struct ws_cable *link)
{
	const struct ws_ip *ips = link->addresses;

	if (!ws_ip_is_set(&ips[0]) && !ws_ip_is_set(&ips[1]))
		return NULL;
	return json_pack("[ss]", ws_ip_is_set(&ips[0]) ? ws_ip_text(&ips[0]).text : "none",
			 ws_ip_is_set(&ips[1]) ? ws_ip_text(&ips[1]).text : "none");
}

static json_t *describe_link(const struct ws_fabric *fabric, const struct ws_cable *link)
{
	return json_pack("{s[ss] so* sb so si sf sf}", "ends", fabric->nodes[link->nodes[0]].name,
			 fabric->nodes[link->nodes[1]].name, "addresses", end_addresses_of(link),
			 "switchable", link->is_switchable, "rate",
			 link->rate_bps ? json_sprintf("%.3fkbit", (double)link->rate_bps / 1e3) :
					  json_string("none"),
			 "mtu", link->mtu, "delay", (double)link->delay_ns / WS_SECOND, "queue",
			 (double)link->queue_ns / WS_SECOND);
}

int ws_topology_save(const char *path, const struct ws_fabric *fabric)
{
	json_t *nodes = json_array();
	json_t *links = json_array();

	for (int i = 0; i < fabric->node_count; i++)
		json_array_append_new(nodes, describe_node(&fabric->nodes[i]));
	for (int i = 0; i < fabric->link_count; i++)
		json_array_append_new(links, describe_link(fabric, &fabric->links[i]));

	json_t *all = json_pack("{so so}", "nodes", nodes, "links", links);
	int failed = json_dump_file(all, path, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
	int status = failed ? ws_fail_errno("cannot write %s", path) : 0;

	json_decref(all);
	return status;
}
