/* Serves the controller's requests on a TCP port, from a libevent loop. */
#pragma once

#include <event2/event.h>

#include "user/controller/controller.h"

struct ws_server {
	struct ws_controller *controller;
	struct evconnlistener *listener;
	struct event *ticker;
	LIST_HEAD(, ws_connection) connections;
};

int ws_server_start(struct ws_server *server, struct ws_controller *controller,
		    struct event_base *loop, const struct ws_endpoint *address);
/* Ends every session. Other agents keep their stages, for the next controller to find. */
void ws_server_stop(struct ws_server *server);
