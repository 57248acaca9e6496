/* Finds out which of the agents' ports are at which ends of a fabric's links. Pure: no I/O. */
#pragma once

#include "user/plan/scene.h"

/* Sets each end's address, where the file gives it or the agents' subnets leave no doubt. */
void ws_survey(const struct ws_fabric *fabric, const struct ws_agent *agents, int agent_count,
	       struct ws_ip *end_addresses);
