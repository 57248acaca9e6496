/* Sets a node up as an operator would: interfaces, addresses, and routes along shortest ways. */
#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/ethtool.h"

#define FAR (2 * TB_MAX_LINKS)
#define MAC "02:77:00:00:%02x:%02x"

#define EACH_PORT(port, design)                                                                    \
	for (const struct tb_port *(port) = (design)->ports;                                       \
	     (port) < (design)->ports + (design)->port_count; (port)++)

/* How many routers lie between each subnet, and each router, and one subnet. */
struct distances {
	int subnets[TB_MAX_LINKS];
	int routers[TB_MAX_NODES];
};

static bool is_router(const struct tb_design *design, int node)
{
	return design->fabric.nodes[node].kind == WS_ROUTER;
}

static void measure(const struct tb_design *design, int subnet, struct distances *to)
{
	for (int i = 0; i < TB_MAX_LINKS; i++)
		to->subnets[i] = to->routers[i % TB_MAX_NODES] = FAR;
	to->subnets[subnet] = 0;
	for (bool has_moved = true; has_moved;) {
		has_moved = false;
		EACH_PORT(port, design) {
			int *router = &to->routers[port->node];
			int *beside = &to->subnets[port->subnet];

			if (!is_router(design, port->node) || port->is_switchable)
				continue;
			has_moved |= *beside < *router || *router + 1 < *beside;
			*router = MIN(*router, *beside);
			*beside = MIN(*beside, *router + 1);
		}
	}
}

static void add_route(const struct tb_design *design, int node, int subnet, FILE *ip)
{
	struct distances to;
	int least = FAR;

	measure(design, subnet, &to);
	EACH_PORT(port, design)
		least = port->node == node ? MIN(least, to.subnets[port->subnet]) : least;
	if (!least || least == FAR)
		return;
	fprintf(ip, "route add %s/%d", tb_address(design, subnet, 0).text, design->ipv6 ? 64 : 24);
	EACH_PORT(own, design) {
		if (own->node != node || own->is_switchable)
			continue;
		EACH_PORT(next, design) {
			if (next->subnet == own->subnet && to.routers[next->node] == least - 1)
				fprintf(ip, " nexthop via %s dev %s",
					tb_address(design, next->subnet, next->number).text,
					own->interface);
		}
	}
	fputc('\n', ip);
}

/* The kernel has one small neighbour table for all namespaces, but permanent entries are free. */
static int add_neighbours(const struct tb_design *design, const struct tb_port *own, FILE *ip,
			  const struct tb_port **gateway)
{
	int routers = 0;

	EACH_PORT(other, design) {
		if (other->subnet != own->subnet || other->node == own->node)
			continue;
		fprintf(ip, "neighbour replace %s lladdr " MAC " dev %s nud permanent\n",
			tb_address(design, other->subnet, other->number).text, other->subnet,
			other->number, own->interface);
		if (is_router(design, other->node)) {
			*gateway = other;
			routers++;
		}
	}
	return routers;
}

static void add_addresses(const struct tb_design *design, int node, FILE *ip)
{
	const struct tb_port *gateway = NULL;
	int routers = 0;

	EACH_PORT(own, design) {
		if (own->node != node)
			continue;
		fprintf(ip, "link set %s address " MAC "\n", own->interface, own->subnet,
			own->number);
		fprintf(ip, "address add %s/%s dev %s\n",
			tb_address(design, own->subnet, own->number).text,
			design->ipv6 ? "64 nodad" : "24", own->interface);
		routers += own->is_switchable ? 0 : add_neighbours(design, own, ip, &gateway);
	}
	/* No default route: a look-up that is meant for the outside fails at once. */
	if (routers == 1)
		fprintf(ip, "route add %s/16 via %s\n", tb_address(design, 0, 0).text,
			tb_address(design, gateway->subnet, gateway->number).text);
	for (int subnet = 0; routers > 1 && subnet < design->subnet_count; subnet++)
		add_route(design, node, subnet, ip);
}

/* Not every kernel has all of these; what matters fails later, by name. */
static void set_sysctls(const struct tb_design *design, int node)
{
	const char *forwards = is_router(design, node) ? "1" : "0";

	tb_sysctl("ipv4/ip_forward", forwards);
	tb_sysctl("ipv6/conf/all/forwarding", forwards);
	tb_sysctl("ipv4/conf/all/rp_filter", "0");
	tb_sysctl("ipv6/conf/all/keep_addr_on_down", "1");
	tb_sysctl("ipv4/fib_multipath_hash_policy", "1");
	tb_sysctl("ipv6/fib_multipath_hash_policy", "1");
	tb_sysctl("ipv4/conf/all/ignore_routes_with_linkdown", "1");
	tb_sysctl("ipv6/conf/all/ignore_routes_with_linkdown", "1");
	tb_sysctl("bridge/bridge-nf-call-iptables", "0");
	tb_sysctl("bridge/bridge-nf-call-ip6tables", "0");
}

int tb_configure_node(const struct tb_design *design, int node)
{
	const struct ws_fabric *fabric = &design->fabric;
	bool is_switch = fabric->nodes[node].kind == WS_SWITCH;
	int status = tb_enter(fabric->nodes[node].name);
	FILE *ip = status ? NULL : tb_batch_open("ip");

	if (!ip)
		return status ?: tb_batch_close(ip);
	set_sysctls(design, node);
	fputs("link set lo up\n", ip);
	if (is_switch)
		fputs("link add " TB_BRIDGE " up type bridge mcast_snooping 0\n", ip);
	WS_EACH_END(end, fabric, node)
		fprintf(ip, "link set %s %s%s\n", tb_interface_at(fabric, end).text,
			fabric->links[end / 2].is_switchable ? "down" : "up",
			is_switch ? " master " TB_BRIDGE : "");
	add_addresses(design, node, ip);
	status = tb_batch_close(ip);
	WS_EACH_END(end, fabric, node) {
		if (!status && design->agents && fabric->nodes[node].agent) /* as on a NIC */
			status = ws_turn_on_gro(tb_interface_at(fabric, end).text);
	}
	return status;
}
