/* Serves the controller's requests on a TCP port, from a libevent loop. */
#pragma once

#include <event2/event.h>

#include "user/controller/controller.h"

struct ws_server {
	struct ws_controller *controller;
	struct evconnlistener *listener;
	LIST_HEAD(, ws_connection) connections;
};

int ws_server_start(struct ws_server *server, struct ws_controller *controller,
		    struct event_base *loop, const struct sockaddr_in *address);
/* Ends every session, and so every lease. */
void ws_server_stop(struct ws_server *server);
