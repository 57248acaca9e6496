#include "user/agent/routes.h"

#include <linux/fib_rules.h>
#include <netlink/route/rule.h>
#include <stdio.h>
#include <string.h>

#include "maps/wire.h"
#include "user/agent/netlink.h"
#include "user/base/error.h"

static void keep_route(struct nl_object *route, void *found)
{
	nl_cache_add(found, route);
}

static int on_message(struct nl_msg *message, void *found)
{
	nl_msg_parse(message, keep_route, found);
	return NL_OK;
}

/* The kernel does the filtering, since a router may have a million routes. */
static void list_ours(int family, struct nl_cache *found)
{
	struct nl_sock *netlink = ws_netlink_open();
	struct nl_msg *request = nlmsg_alloc_simple(RTM_GETROUTE, NLM_F_DUMP);
	struct rtmsg filter = { .rtm_family = family, .rtm_protocol = WS_ROUTE_PROTOCOL };

	if (netlink && request &&
	    !setsockopt(nl_socket_get_fd(netlink), SOL_NETLINK, NETLINK_GET_STRICT_CHK, &(int){ 1 },
			sizeof(int)) &&
	    !nlmsg_append(request, &filter, sizeof(filter), NLMSG_ALIGNTO) &&
	    !nla_put_u32(request, RTA_TABLE, WS_ROUTE_TABLE) &&
	    nl_send_auto(netlink, request) > 0) {
		nl_socket_modify_cb(netlink, NL_CB_VALID, NL_CB_CUSTOM, on_message, found);
		nl_recvmsgs_default(netlink); /* it fails if there is no such table */
	}
	nlmsg_free(request);
	nl_socket_free(netlink);
}

static struct ws_address_text text_of(const struct nl_addr *address)
{
	struct ws_address_text result = { "" };

	if (address)
		nl_addr2str(address, result.text, sizeof(result.text));
	return result;
}

/* Deletes those that are not wanted, and takes those that are right out of `missing`. */
static void sweep(struct nl_sock *netlink, struct nl_cache *found, json_t *missing)
{
	for (struct nl_object *one = nl_cache_get_first(found); one; one = nl_cache_get_next(one)) {
		struct rtnl_route *route = (struct rtnl_route *)one;
		struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, 0);
		struct ws_address_text to = text_of(rtnl_route_get_dst(route));
		const char *via = json_string_value(json_object_get(missing, to.text));

		if (rtnl_route_get_table(route) != WS_ROUTE_TABLE ||
		    rtnl_route_get_protocol(route) != WS_ROUTE_PROTOCOL)
			continue;
		if (!via && !rtnl_route_delete(netlink, route, 0))
			fprintf(stderr, "the route to %s has gone\n", to.text);
		if (via && hop && !strcmp(via, text_of(rtnl_route_nh_get_gateway(hop)).text))
			json_object_del(missing, to.text);
	}
}

/* A route is replaced in one step, so no packet finds none. */
static void add_missing(struct nl_sock *netlink, json_t *missing)
{
	const char *address;
	json_t *next_hop;

	json_object_foreach(missing, address, next_hop) {
		const char *via = json_string_value(next_hop);
		int error = ws_netlink_add_route(netlink, WS_ROUTE_TABLE, address, via, 0,
						 NLM_F_REPLACE);

		if (error)
			fprintf(stderr, "cannot route to %s via %s: %s\n", address, via,
				nl_geterror(error));
		else
			fprintf(stderr, "the route to %s is via %s\n", address, via);
	}
}

static int set_rule(struct nl_sock *netlink, int family, bool is_wanted)
{
	struct rtnl_rule *rule = rtnl_rule_alloc();

	if (!rule)
		return -NLE_NOMEM;
	rtnl_rule_set_family(rule, family);
	rtnl_rule_set_prio(rule, WS_RULE_PRIORITY);
	rtnl_rule_set_ipproto(rule, IPPROTO_UDP);
	rtnl_rule_set_dport(rule, WS_AGGREGATOR_PORT);
	rtnl_rule_set_action(rule, FR_ACT_TO_TBL);
	rtnl_rule_set_table(rule, WS_ROUTE_TABLE);
	rtnl_rule_set_protocol(rule, WS_ROUTE_PROTOCOL);

	int error = is_wanted ? rtnl_rule_add(netlink, rule, NLM_F_EXCL) :
				rtnl_rule_delete(netlink, rule, 0);

	rtnl_rule_put(rule);
	return error == -NLE_EXIST || error == -NLE_OBJ_NOTFOUND ? 0 : error;
}

static json_t *of_family(json_t *routes, int family)
{
	json_t *chosen = json_object();
	const char *address;
	json_t *next_hop;

	json_object_foreach(routes, address, next_hop) {
		struct ws_ip to;
		struct ws_ip via;

		if (ws_ip_parse(address, &to) &&
		    ws_ip_parse(json_string_value(next_hop) ?: "", &via) &&
		    ws_ip_is_v4(&to) == (family == AF_INET))
			json_object_set(chosen, address, next_hop);
	}
	return chosen;
}

static int set_family(struct nl_sock *netlink, int family, json_t *wanted)
{
	json_t *missing = of_family(wanted, family);
	struct nl_cache *found = NULL;
	int error = set_rule(netlink, family, json_object_size(missing)) ?:
			    nl_cache_alloc_name("route/route", &found);

	if (!error) {
		list_ours(family, found);
		sweep(netlink, found, missing);
		add_missing(netlink, missing);
	}
	nl_cache_free(found);
	json_decref(missing);
	return error;
}

int ws_routes_set(json_t *wanted)
{
	struct nl_sock *netlink = ws_netlink_open();
	int error = netlink ? set_family(netlink, AF_INET, wanted) : -NLE_BAD_SOCK;

	if (netlink)
		set_family(netlink, AF_INET6, wanted); /* fails where IPv6 is off */
	nl_socket_free(netlink);
	return error ? ws_fail(EIO, "cannot keep routes in table %d: %s", WS_ROUTE_TABLE,
			       nl_geterror(error)) :
		       0;
}
