#include "user/agent/rules.h"

#include <linux/fib_rules.h>
#include <netlink/route/rule.h>

#include "maps/wire.h"
#include "user/base/base.h"

int ws_rules_list(struct nl_sock *netlink, int family, json_t *tables)
{
	struct nl_cache *all = NULL;
	int error = rtnl_rule_alloc_cache(netlink, family, &all);

	for (struct nl_object *one = error ? NULL : nl_cache_get_first(all); one;
	     one = nl_cache_get_next(one)) {
		struct rtnl_rule *rule = (struct rtnl_rule *)one;
		uint32_t table = rtnl_rule_get_table(rule);
		uint8_t protocol = 0;

		rtnl_rule_get_protocol(rule, &protocol);
		if (protocol == WS_ROUTE_PROTOCOL && rtnl_rule_get_family(rule) == family &&
		    (table == WS_ROUTE_TABLE || table >= WS_FIRST_SOURCE_TABLE))
			json_object_set_new(tables, ws_netlink_text(rtnl_rule_get_src(rule)).text,
					    json_integer(table));
	}
	nl_cache_free(all);
	return error;
}

static int change(struct nl_sock *netlink, int family, const char *source, uint32_t table,
		  int (*request)(struct nl_sock *netlink, struct rtnl_rule *rule, int flags))
{
	struct rtnl_rule *rule = rtnl_rule_alloc();
	struct nl_addr *address = NULL;
	int error = 0;

	if (!rule)
		return -NLE_NOMEM;
	rtnl_rule_set_family(rule, family);
	rtnl_rule_set_prio(rule, WS_RULE_PRIORITY - (*source != '\0'));
	rtnl_rule_set_action(rule, FR_ACT_TO_TBL);
	rtnl_rule_set_table(rule, table);
	rtnl_rule_set_protocol(rule, WS_ROUTE_PROTOCOL);
	if (*source) {
		error = nl_addr_parse(source, family, &address) ?: rtnl_rule_set_src(rule, address);
	} else {
		rtnl_rule_set_ipproto(rule, IPPROTO_UDP);
		rtnl_rule_set_dport(rule, WS_AGGREGATOR_PORT);
	}
	error = error ?: request(netlink, rule, 0);
	nl_addr_put(address);
	rtnl_rule_put(rule);
	return error;
}

static uint32_t free_table(json_t *tables)
{
	size_t count = json_object_size(tables);
	bool *is_taken = ws_zeros(count + 1, sizeof(*is_taken));
	const char *source;
	json_t *table;

	json_object_foreach(tables, source, table) {
		if ((size_t)(json_integer_value(table) - WS_FIRST_SOURCE_TABLE) < count)
			is_taken[json_integer_value(table) - WS_FIRST_SOURCE_TABLE] = true;
	}
	for (count = 0; is_taken[count];)
		count++;
	free(is_taken);
	return WS_FIRST_SOURCE_TABLE + count;
}

int ws_rule_add(struct nl_sock *netlink, int family, const char *source, json_t *tables)
{
	uint32_t table = *source ? free_table(tables) : WS_ROUTE_TABLE;
	int error = change(netlink, family, source, table, rtnl_rule_add);

	return error ?: json_object_set_new(tables, source, json_integer(table));
}

int ws_rule_delete(struct nl_sock *netlink, int family, const char *source, uint32_t table)
{
	return change(netlink, family, source, table, rtnl_rule_delete);
}
