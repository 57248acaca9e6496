/* The YAML topology format of docs/topology.md. */
#pragma once

#include "user/plan/fabric.h"

extern const char *const ws_kind_names[WS_NODE_KINDS];

/*
 * A link's settings come from the link, or else the file's `defaults`, or else `model`. An error
 * names the file and the line. Free the fabric either way.
 */
int ws_topology_load(const char *path, struct ws_cable model, struct ws_fabric *fabric);
int ws_topology_save(const char *path, const struct ws_fabric *fabric);
