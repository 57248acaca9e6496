/* The client's side of the controller's requests, and the token that admits jobs. */
#pragma once

#include "user/proto/channel.h"

#define WS_DEFAULT_TOKEN_FILE "/etc/wiresum/token"
#define WS_TOKEN_BYTES 256
#define WS_MAX_NAME_BYTES 200

/* Leaves out the white space and byte-order mark that an editor may have put around it. */
int ws_read_token(const char *path, char token[WS_TOKEN_BYTES]);

int ws_controller_connect(const char *host_and_port, struct ws_channel *channel);
/* Takes the request. A refusal comes back as its status; otherwise the caller owns *reply. */
int ws_controller_ask(struct ws_channel *channel, json_t *request, json_t **reply);
