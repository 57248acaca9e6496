/* An agent's connection to the controller. While that is down, the stages go on running. */
#pragma once

#include "user/agent/observer.h"
#include "user/proto/control.h"

struct ws_liaison {
	struct ws_engine *engine;
	struct ws_observer *observer;
	struct event_base *loop;
	struct ws_endpoint controller;
	char token[WS_TOKEN_BYTES];
	json_t *routes;		    /* that are installed; NULL if this agent is to have none */
	struct bufferevent *socket; /* or NULL */
	uint64_t life;		    /* random, so that the controller knows it again */
	struct event *timer;
	struct nl_sock *links;
	struct event *link_news;
	json_t *watched;
	json_t *switches;
	json_t *switch_troubles; /* why each order that failed did so */
	json_t *route_troubles;
	bool has_complained;
	int status; /* of a refusal, which ends the loop */
};

/* The caller has filled in all up to the routes. */
void ws_liaison_start(struct ws_liaison *liaison);
void ws_liaison_stop(struct ws_liaison *liaison);
