/* Demands and plans as control messages. Reading one checks that it is safe to walk. */
#pragma once

#include "user/plan/plan.h"
#include "user/proto/message.h"

json_t *ws_demand_to_json(const struct ws_demand *demand);
int ws_demand_from_json(const json_t *message, struct ws_demand *demand);

json_t *ws_plan_to_json(const struct ws_plan *plan, const struct ws_demand *demand);
int ws_plan_from_json(const json_t *message, const struct ws_demand *demand, struct ws_plan *plan);
