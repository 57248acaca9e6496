/*
 * The routes that hold a tree's hops to one way. They are in a table of their own, which a rule
 * consults only for packets to the aggregators' port, and only while it has any.
 */
#pragma once

#include <jansson.h>

#define WS_ROUTE_TABLE 7471
#define WS_RULE_PRIORITY 32700 /* after the operator's rules, and before the main table */

/*
 * Makes the kernel's routes these, whatever was there: an object that has each address's next hop,
 * or NULL for none. It logs each change, and each route that it cannot add. It fails if this
 * process or this kernel cannot have such routes.
 */
int ws_routes_set(json_t *wanted);
