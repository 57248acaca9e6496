/* The agent's capabilities. */
#pragma once

/* Gives up for good all that it can never need. */
int ws_powers_drop(void);
