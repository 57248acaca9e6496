/* Setting this box up as an aggregator: its interfaces, its UDP port and its token. */
#pragma once

#include "loader/loader.h"
#include "user/proto/control.h"

/*
 * Attaches to the named interfaces or, with none, to each Ethernet interface that is up and
 * takes native XDP. Appends their names to `attached`.
 */
int ws_box_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached);
/* Returns a socket that keeps other programs off the aggregator's port. */
int ws_box_reserve_port(void);
/* Reads the token file, after making one if there is none. */
int ws_box_token(const char *path, char token[WS_TOKEN_BYTES]);
