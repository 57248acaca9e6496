/*
 * The controller: admits jobs, leases them slots, and says what it knows. A job's lease lasts
 * while any of its ranks keeps its session. This is the logic; server.h has the sockets.
 */
#pragma once

#include <sys/queue.h>

#include "loader/loader.h"
#include "user/proto/control.h"

struct ws_job {
	LIST_ENTRY(ws_job) link;
	uint64_t id; /* chosen by the job, and known only to its ranks */
	char name[WS_MAX_NAME_BYTES + 1];
	struct ws_tree_key key;
	struct ws_tree tree;
	uint64_t present; /* bitmaps of ranks */
	uint64_t bound;
	struct ws_path paths[WS_MAX_CHILDREN];
};

struct ws_controller {
	struct ws_loader *loader;
	char token[WS_TOKEN_BYTES];
	json_t *interfaces; /* names, for `show` */
	LIST_HEAD(, ws_job) jobs;
};

/* One connection. */
struct ws_session {
	struct ws_controller *controller;
	struct in_addr local_address;
	int mtu;
	struct ws_job *job; /* NULL until it joins */
	uint32_t rank;
};

/* Returns the reply, which may be a refusal. `request` is NULL for a line that is not JSON. */
json_t *ws_session_handle(struct ws_session *session, const json_t *request);
void ws_session_end(struct ws_session *session);

/* The reply to "show". It holds no secret. */
int ws_controller_report(const struct ws_controller *controller, json_t **report);
