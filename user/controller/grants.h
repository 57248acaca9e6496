/*
 * What a token allows. A job's token is its terms and their HMAC under the operator's token, so the
 * controller stores nothing, and a new operator's token revokes them all.
 */
#pragma once

#include "user/proto/control.h"

#define WS_MOST_GRANTED_NAME_BYTES 100

enum ws_role { WS_STRANGER, WS_JOB, WS_OPERATOR };

/* The rest is for WS_JOB alone. */
struct ws_grant {
	enum ws_role role;
	char job[WS_MOST_GRANTED_NAME_BYTES + 1];
	long ranks;  /* in each group */
	long groups; /* at once */
	long slots;  /* each one's window */
	long ends_at;
};

/* Makes a job's token from a request's terms. */
int ws_grant_write(const char *secret, const json_t *request, char token[WS_TOKEN_BYTES]);
/* `secret` is the operator's token. On failure the grant is a stranger's. */
int ws_grant_read(const char *secret, const char *token, struct ws_grant *grant);
