/*
 * A box's own packets never cross its NICs' XDP hook. So the agent owns a veth pair, with XDP on
 * both ends and a route to the loop address. It has no address, so that no other program picks it.
 */
#pragma once

#include "loader/loader.h"

#define WS_LOOP_NEAR_END "wiresum0"

int ws_loop_open(struct ws_loader *loader);
/* Also removes the one that a killed agent left. */
void ws_loop_close(void);
