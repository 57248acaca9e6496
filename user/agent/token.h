/* The token that admits jobs and agents. */
#pragma once

#include "user/proto/control.h"

/* Reads the token file, after making one if there is none. */
int ws_token_ensure(const char *path, char token[WS_TOKEN_BYTES]);
