/* The hosts whose traffic the controller wants counted. Only an XDP agent can. */
#pragma once

#include "user/agent/engine.h"

/* `*hosts` is an object with their addresses as keys, or NULL. It becomes `wanted`. */
void ws_watch_set(const struct ws_engine *engine, json_t **hosts, json_t *wanted);
/* What they have sent to whom since the last call, or NULL if nothing. */
json_t *ws_watch_take_flows(const struct ws_engine *engine);
