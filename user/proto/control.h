/* The client's side of the controller's requests, and the token that admits jobs. */
#pragma once

#include "user/proto/channel.h"

#define WS_DEFAULT_TOKEN_FILE "/etc/wiresum/token"
#define WS_TOKEN_BYTES 256
#define WS_MAX_NAME_BYTES 200

/* Leaves out the white space and byte-order mark that an editor may have put around it. */
int ws_read_token(const char *path, char token[WS_TOKEN_BYTES]);

/* A request of this protocol version, with `fields`, which this takes, or with none. */
json_t *ws_request(const char *verb, json_t *fields);
/* Makes one such request and gives its reply, which the caller then owns, or NULL. */
int ws_controller_ask(const struct ws_endpoint *controller, const char *verb, json_t *fields,
		      json_t **reply);
