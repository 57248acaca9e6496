/* An agent's /metrics, for Prometheus. */
#pragma once

#include "user/agent/observer.h"
#include "user/controller/controller.h"

struct ws_metrics {
	const struct ws_observer *observer;
	const struct ws_controller *controller; /* while this agent hosts it */
	struct evhttp *server;
};

/* Close it whether or not this succeeds. */
int ws_metrics_open(struct ws_metrics *metrics, struct event_base *loop,
		    const struct ws_endpoint *address);
void ws_metrics_close(struct ws_metrics *metrics);
