/* What the agent's users of route netlink share. Their errors are libnl's. */
#pragma once

#include <netlink/route/route.h>

#include "user/base/ip.h"

#define WS_ROUTE_PROTOCOL 77

/* Returns NULL on failure. */
struct nl_sock *ws_netlink_open(void);
/* The same, for news of links, their addresses and whether they forward. It never blocks. */
struct nl_sock *ws_netlink_listen(void);
/* "" for NULL. */
struct ws_address_text ws_netlink_text(const struct nl_addr *address);
/* Adds a route of ours to one address, by a next hop or else by an interface. */
int ws_netlink_add_route(struct nl_sock *netlink, uint32_t table, const char *to, const char *via,
			 int ifindex, int flags);
int ws_netlink_set_flags(const char *interface, unsigned flags, bool are_set);
