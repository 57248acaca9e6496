/* A fabric's numbering. Links that switches join are one subnet; others have one each. */
#include <string.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"

#define MOST_SUBNETS 256
#define MOST_IN_SUBNET 254

struct tb_interface tb_interface_at(const struct ws_fabric *fabric, int end)
{
	const struct ws_node *other = &fabric->nodes[ws_node_across(fabric, end)];
	int node = ws_node_at(fabric, end);
	struct tb_interface name;
	bool is_first_to_other = true;
	uint16_t earlier = 0;

	WS_EACH_END(another, fabric, node) {
		earlier += another < end;
		is_first_to_other &= another >= end ||
				     &fabric->nodes[ws_node_across(fabric, another)] != other;
	}
	if (fabric->nodes[node].kind < WS_ROUTER || !is_first_to_other ||
	    snprintf(name.text, sizeof(name.text), "to-%s", other->name) >= (int)sizeof(name.text))
		snprintf(name.text, sizeof(name.text), "eth%u", earlier);
	return name;
}

struct ws_address_text tb_address(const struct tb_design *design, int subnet, int number)
{
	struct ws_address_text address;

	snprintf(address.text, sizeof(address.text), design->ipv6 ? "fd77:%d::%d" : "10.77.%d.%d",
		 subnet, number);
	return address;
}

static int check(const struct ws_fabric *fabric)
{
	bool has_host = false;

	if (fabric->node_count > TB_MAX_NODES || fabric->link_count > TB_MAX_LINKS)
		return ws_fail(E2BIG, "a testbed has at most %d nodes and %d links", TB_MAX_NODES,
			       TB_MAX_LINKS);
	for (const struct ws_node *node = fabric->nodes; node < fabric->nodes + fabric->node_count;
	     node++) {
		if (node->name[strspn(node->name, TB_NAME_LETTERS)] ||
		    !strcmp(node->name, TB_WIRES))
			return ws_fail(
				EINVAL,
				"a testbed cannot have a node named '%s': use letters, digits, - and ., "
				"and not '" TB_WIRES "'",
				node->name);
		has_host |= node->kind == WS_HOST;
	}
	if (!has_host)
		return ws_fail(EINVAL, "a testbed needs a host");

	struct ws_ways ways = ws_ways_to(fabric, 0);
	int status = 0;

	for (int node = 0; node < fabric->node_count; node++) {
		if (ways.hops[node] < 0 || fabric->nodes[node].first_end < 0)
			status = ws_fail(
				EINVAL,
				"no fixed way through routers and switches joins %s to the rest",
				fabric->nodes[node].name);
	}
	ws_ways_free(&ways);
	return status;
}

/* Gives a link's number to all that switches join it to. Fails on a loop, as there is no STP. */
static int flood(const struct ws_fabric *fabric, int first, int subnet, int *subnets)
{
	int ends[2 * TB_MAX_LINKS] = { 2 * first, 2 * first + 1 };
	int count = 2;

	subnets[first] = subnet;
	while (count) {
		int came_by = ends[--count];
		int node = ws_node_at(fabric, came_by);

		WS_EACH_END(end, fabric, node) {
			if (fabric->nodes[node].kind != WS_SWITCH || end == came_by)
				continue;
			if (subnets[end / 2] >= 0)
				return ws_fail(ELOOP,
					       "%s is in a loop of switches: make some routers",
					       fabric->nodes[node].name);
			subnets[end / 2] = subnet;
			ends[count++] = end ^ 1;
		}
	}
	return 0;
}

static int add_port(struct tb_design *design, int node, int subnet, const char *interface)
{
	struct tb_port *port = &design->ports[design->port_count++];

	*port = (struct tb_port){ .node = node, .subnet = subnet, .number = 1 };
	for (const struct tb_port *other = design->ports; other < port; other++)
		port->number += other->subnet == subnet;
	snprintf(port->interface, sizeof(port->interface), "%s", interface);
	return port->number > MOST_IN_SUBNET ?
		       ws_fail(E2BIG, "a subnet has at most %d nodes", MOST_IN_SUBNET) :
		       0;
}

/* The file gets the last port's address if the controller could not learn it from the agents. */
static void state_address(struct tb_design *design, int end)
{
	const struct tb_port *port = &design->ports[design->port_count - 1];
	struct ws_fabric *fabric = &design->fabric;
	struct ws_ip *address = &fabric->links[end / 2].addresses[end % 2];
	bool is_needed = ws_fabric_has_twin(fabric, end) || port->is_switchable;

	for (int side = 0; side < 2; side++) {
		const struct ws_node *node = &fabric->nodes[ws_node_at(fabric, end ^ side)];

		is_needed |= node->kind == WS_ROUTER && !node->agent;
	}
	if (is_needed)
		ws_ip_parse(tb_address(design, port->subnet, port->number).text, address);
}

/* Hosts are numbered after the other nodes, so that a router is .1. */
static int add_ports(struct tb_design *design, const int *subnets, bool of_hosts)
{
	const struct ws_fabric *fabric = &design->fabric;
	int status = 0;

	for (int end = 0; end < 2 * fabric->link_count && !status; end++) {
		int number = ws_node_at(fabric, end);
		const struct ws_node *node = &fabric->nodes[number];

		if ((node->kind == WS_HOST) != of_hosts)
			continue;
		if (node->kind != WS_SWITCH) {
			status = add_port(design, number, subnets[end / 2],
					  tb_interface_at(fabric, end).text);
			design->ports[design->port_count - 1].is_switchable =
				fabric->links[end / 2].is_switchable;
			state_address(design, end);
		} else if (node->agent && end == node->first_end) {
			status = add_port(design, number, subnets[end / 2], TB_BRIDGE);
		}
	}
	return status;
}

/* The controller goes to the first box that has an agent, or else to a host. */
static int merit_as_head(const struct ws_node *node)
{
	return node->agent ? 2 + (node->kind != WS_HOST) : node->kind == WS_HOST;
}

static void make_state(struct tb_design *design)
{
	struct ws_fabric *fabric = &design->fabric;
	struct tb_state *state = &design->state;

	for (int i = 0; i < fabric->node_count; i++) {
		memcpy(state->nodes[i].name, fabric->nodes[i].name, WS_NAME_BYTES);
		state->nodes[i].is_host = fabric->nodes[i].kind == WS_HOST;
		fabric->nodes[i].address = (struct ws_ip){};
		if (merit_as_head(&fabric->nodes[i]) > merit_as_head(&fabric->nodes[state->head]))
			state->head = i;
	}
	/* Backwards, so that each node ends up with its first port's address. */
	for (int i = design->port_count - 1; i >= 0; i--) {
		const struct tb_port *port = &design->ports[i];
		char *address = state->nodes[port->node].address;

		if (port->is_switchable)
			continue;
		snprintf(address, INET6_ADDRSTRLEN, "%.*s", INET6_ADDRSTRLEN - 1,
			 tb_address(design, port->subnet, port->number).text);
		ws_ip_parse(address, &fabric->nodes[port->node].address);
		if (port->node == state->head)
			memcpy(state->head_interface, port->interface, IF_NAMESIZE);
	}
	state->nodes[fabric->node_count] = (struct tb_node){ .name = TB_WIRES };
	state->node_count = fabric->node_count + 1;
}

int tb_assign_addresses(struct tb_design *design)
{
	int status = check(&design->fabric);
	int subnets[TB_MAX_LINKS];

	memset(subnets, -1, sizeof(subnets));
	for (int link = 0; !status && link < design->fabric.link_count; link++) {
		memset(design->fabric.links[link].addresses, 0, 2 * sizeof(struct ws_ip));
		if (subnets[link] < 0)
			status = flood(&design->fabric, link, design->subnet_count++, subnets);
	}
	if (design->subnet_count > MOST_SUBNETS)
		return ws_fail(E2BIG, "a testbed has at most %d subnets", MOST_SUBNETS);
	status = status ?: add_ports(design, subnets, false);
	status = status ?: add_ports(design, subnets, true);
	if (!status)
		make_state(design);
	return status;
}
