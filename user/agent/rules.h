/*
 * The rules that lead to our tables. One is for packets to the aggregators' port, and one for each
 * address whose flows are routed. Their errors are libnl's.
 */
#pragma once

#include <jansson.h>

#include "user/agent/netlink.h"

#define WS_ROUTE_TABLE 7471
#define WS_FIRST_SOURCE_TABLE 74710000
#define WS_RULE_PRIORITY 32700 /* after the operator's rules, and before the main table */

/* Adds each of ours to an object, with its source as the key or "" for none, and its table. */
int ws_rules_list(struct nl_sock *netlink, int family, json_t *tables);
/* Adds it to the kernel and the object, with a table that no other has. */
int ws_rule_add(struct nl_sock *netlink, int family, const char *source, json_t *tables);
int ws_rule_delete(struct nl_sock *netlink, int family, const char *source, uint32_t table);
