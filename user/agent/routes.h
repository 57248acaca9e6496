/*
 * The routes that hold a tree's hops to one way, and a routed job's flows to their spines. They are
 * in tables of their own, to which a rule leads only while there are any.
 */
#pragma once

#include <jansson.h>

/*
 * Makes the kernel's routes these, whatever was there: an object that has each route's next hop by
 * its ws_route_key(), or NULL for none. It logs each change, and each route that it cannot add,
 * which if it has a source also goes into `troubles`, an object or NULL. It fails if this process
 * or this kernel cannot have such routes.
 */
int ws_routes_set(json_t *wanted, json_t *troubles);
