#include "user/agent/routes.h"

#include <stdio.h>
#include <string.h>

#include "user/agent/rules.h"
#include "user/base/error.h"
#include "user/proto/orders.h"

/* The routes for one source, which is "" for packets to the aggregators' port. */
struct table {
	struct nl_sock *netlink;
	int family;
	const char *source;
	uint32_t number;
	json_t *troubles;
};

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
static void list_ours(const struct table *table, struct nl_cache *found)
{
	struct nl_sock *netlink = ws_netlink_open();
	struct nl_msg *request = nlmsg_alloc_simple(RTM_GETROUTE, NLM_F_DUMP);
	struct rtmsg filter = { .rtm_family = table->family, .rtm_protocol = WS_ROUTE_PROTOCOL };

	if (netlink && request &&
	    !setsockopt(nl_socket_get_fd(netlink), SOL_NETLINK, NETLINK_GET_STRICT_CHK, &(int){ 1 },
			sizeof(int)) &&
	    !nlmsg_append(request, &filter, sizeof(filter), NLMSG_ALIGNTO) &&
	    !nla_put_u32(request, RTA_TABLE, table->number) && nl_send_auto(netlink, request) > 0) {
		nl_socket_modify_cb(netlink, NL_CB_VALID, NL_CB_CUSTOM, on_message, found);
		nl_recvmsgs_default(netlink); /* it fails if there is no such table */
	}
	nlmsg_free(request);
	nl_socket_free(netlink);
}

static void log_route(const struct table *table, const char *to, const char *state, const char *via,
		      int error)
{
	fprintf(stderr, "the route to %s%s%s %s%s%s%s\n", to, *table->source ? " from " : "",
		table->source, state, via, error ? ": " : "", error ? nl_geterror(error) : "");
}

/* Deletes those that are not wanted, and takes those that are right out of `missing`. */
static void sweep(const struct table *table, struct nl_cache *found, json_t *missing)
{
	for (struct nl_object *one = nl_cache_get_first(found); one; one = nl_cache_get_next(one)) {
		struct rtnl_route *route = (struct rtnl_route *)one;
		struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, 0);
		struct ws_address_text to = ws_netlink_text(rtnl_route_get_dst(route));
		const char *via = json_string_value(json_object_get(missing, to.text));

		if (rtnl_route_get_table(route) != table->number ||
		    rtnl_route_get_protocol(route) != WS_ROUTE_PROTOCOL)
			continue;
		if (hop) /* the kernel refuses a request that repeats "dead" or "linkdown" */
			rtnl_route_nh_unset_flags(hop, ~0U);
		rtnl_route_unset_flags(route, ~0U);
		if (!via && !rtnl_route_delete(table->netlink, route, 0))
			log_route(table, to.text, "has gone", "", 0);
		if (via && hop &&
		    !strcmp(via, ws_netlink_text(rtnl_route_nh_get_gateway(hop)).text))
			json_object_del(missing, to.text);
	}
}

static void note_trouble(const struct table *table, const char *to, int error)
{
	struct ws_ip ends[2];

	if (ws_ip_parse(to, &ends[0]) && ws_ip_parse(table->source, &ends[1]))
		json_object_set_new(table->troubles, ws_route_key(&ends[0], &ends[1]).text,
				    json_string(nl_geterror(error)));
}

/* A route is replaced in one step, so no packet finds none. */
static int fill(const struct table *table, json_t *missing)
{
	struct nl_cache *found;
	const char *to;
	json_t *next_hop;
	int error = nl_cache_alloc_name("route/route", &found);

	if (error)
		return error;
	list_ours(table, found);
	sweep(table, found, missing);
	nl_cache_free(found);
	json_object_foreach(missing, to, next_hop) {
		const char *via = json_string_value(next_hop);

		error = ws_netlink_add_route(table->netlink, table->number, to, via, 0,
					     NLM_F_REPLACE);
		log_route(table, to, error ? "cannot be via " : "is via ", via, error);
		if (error)
			note_trouble(table, to, error);
	}
	return 0;
}

/* By source, and then by destination. */
static json_t *of_family(json_t *routes, int family)
{
	json_t *chosen = json_object();
	const char *key;
	json_t *next_hop;

	json_object_foreach(routes, key, next_hop) {
		struct ws_ip to;
		struct ws_ip from;

		if (!ws_route_key_parse(key, &to, &from) ||
		    ws_ip_is_v4(&to) != (family == AF_INET) ||
		    !ws_ip_parse(json_string_value(next_hop) ?: "", &(struct ws_ip){}))
			continue;

		json_t *one = json_pack("{s{sO}}",
					ws_ip_is_set(&from) ? ws_ip_text(&from).text : "",
					ws_ip_text(&to).text, next_hop);

		json_object_update_recursive(chosen, one);
		json_decref(one);
	}
	return chosen;
}

/* A rule comes before its routes and goes after them, so that a crash hides none. */
static int set_family(struct nl_sock *netlink, int family, json_t *wanted, json_t *troubles)
{
	json_t *by_source = of_family(wanted, family);
	json_t *tables = json_object();
	struct table table = { .netlink = netlink, .family = family, .troubles = troubles };
	int error = ws_rules_list(netlink, family, tables);
	json_t *value;

	json_object_foreach(by_source, table.source, value) {
		const char *to;
		json_t *next_hop;

		if (!error && !json_object_get(tables, table.source))
			error = ws_rule_add(netlink, family, table.source, tables);
		json_object_foreach(error ? value : NULL, to, next_hop)
			note_trouble(&table, to, error);
	}
	json_object_foreach(tables, table.source, value) {
		json_t *routes = json_object_get(by_source, table.source);

		table.number = json_integer_value(value);

		int failure = fill(&table, routes);

		if (!failure && !routes)
			failure = ws_rule_delete(netlink, family, table.source, table.number);
		error = error ?: failure;
	}
	json_decref(tables);
	json_decref(by_source);
	return error;
}

/* Deleting a rule that is not there shows whether this process may. */
int ws_routes_set(json_t *wanted, json_t *troubles)
{
	struct nl_sock *netlink = ws_netlink_open();
	int error = netlink ? set_family(netlink, AF_INET, wanted, troubles) : -NLE_BAD_SOCK;

	if (netlink)
		set_family(netlink, AF_INET6, wanted, troubles); /* fails where IPv6 is off */
	if (!error && !wanted)
		error = ws_rule_delete(netlink, AF_INET, "", WS_ROUTE_TABLE);
	nl_socket_free(netlink);
	return error && error != -NLE_OBJ_NOTFOUND ?
		       ws_fail(EIO, "cannot keep routes of its own: %s", nl_geterror(error)) :
		       0;
}
