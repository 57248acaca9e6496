/* The part of `wiresum doctor` that needs libbpf. It attaches nothing. */
#pragma once

void ws_agent_check(void);
