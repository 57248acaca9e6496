/* The switchable links, which an agent brings up and down as its controller says. */
#pragma once

#include "user/agent/engine.h"

/*
 * `wanted` has each link by this box's address on it, and whether it is to be up. With `ends` all
 * go down. What fails is logged, and added to `troubles` under that address.
 */
void ws_switches_set(struct ws_engine *engine, json_t *wanted, bool ends, json_t *troubles);
/*
 * As keys, those that are to be up and cannot carry packets yet. IPv6 finds no neighbours until it
 * has checked that its own addresses are unique.
 */
json_t *ws_switches_settling(json_t *wanted);
