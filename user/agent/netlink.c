#include "user/agent/netlink.h"

#include <netlink/route/link.h>

struct nl_sock *ws_netlink_open(void)
{
	struct nl_sock *netlink = nl_socket_alloc();

	if (!netlink || !nl_connect(netlink, NETLINK_ROUTE))
		return netlink;
	nl_socket_free(netlink);
	return NULL;
}

struct nl_sock *ws_netlink_listen(void)
{
	struct nl_sock *netlink = ws_netlink_open();

	if (!netlink || (!nl_socket_add_memberships(netlink, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
						    RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_NETCONF,
						    RTNLGRP_IPV6_NETCONF, 0) &&
			 !nl_socket_set_nonblocking(netlink)))
		return netlink;
	nl_socket_free(netlink);
	return NULL;
}

struct ws_address_text ws_netlink_text(const struct nl_addr *address)
{
	struct ws_address_text result = { "" };

	if (address)
		nl_addr2str(address, result.text, sizeof(result.text));
	return result;
}

int ws_netlink_add_route(struct nl_sock *netlink, uint32_t table, const char *to, const char *via,
			 int ifindex, int flags)
{
	struct rtnl_route *route = rtnl_route_alloc();
	struct rtnl_nexthop *hop = rtnl_route_nh_alloc();
	struct nl_addr *gateway = NULL;
	struct nl_addr *address = NULL;
	int error = route && hop ? nl_addr_parse(to, AF_UNSPEC, &address) : -NLE_NOMEM;

	if (!error && via)
		error = nl_addr_parse(via, AF_UNSPEC, &gateway);
	if (error) {
		free(hop);
	} else {
		rtnl_route_nh_set_gateway(hop, gateway);
		rtnl_route_nh_set_ifindex(hop, ifindex);
		rtnl_route_add_nexthop(route, hop);
		rtnl_route_set_table(route, table);
		rtnl_route_set_protocol(route, WS_ROUTE_PROTOCOL);
		error = rtnl_route_set_dst(route, address) ?: rtnl_route_add(netlink, route, flags);
	}
	nl_addr_put(gateway);
	nl_addr_put(address);
	rtnl_route_put(route);
	return error;
}

int ws_netlink_set_flags(const char *interface, unsigned flags, bool are_set)
{
	struct nl_sock *netlink = ws_netlink_open();
	struct rtnl_link *change = rtnl_link_alloc();
	struct rtnl_link *link = NULL;
	int error = netlink && change ? rtnl_link_get_kernel(netlink, 0, interface, &link) :
					-NLE_NOMEM;

	if (!error) {
		(are_set ? rtnl_link_set_flags : rtnl_link_unset_flags)(change, flags);
		error = rtnl_link_change(netlink, link, change, 0);
	}
	rtnl_link_put(link);
	rtnl_link_put(change);
	nl_socket_free(netlink);
	return error;
}
