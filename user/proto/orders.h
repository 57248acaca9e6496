/* What agents and the controller say to each other of stages, trails, networks and routes. */
#pragma once

#include "maps/int.h"
#include "user/plan/pool.h"
#include "user/proto/message.h"

/* A stage that a job has been given on one box. */
struct ws_order {
	uint64_t job;
	int64_t plan; /* its number within the job */
	struct ws_stage_key key;
	struct ws_stage stage;
	struct ws_endpoint parent;
	struct ws_ip source; /* from which to greet it; may be unset */
	int mtu;	     /* that the way there must carry */
};

json_t *ws_order_to_json(const struct ws_order *order);
/* Fails unless the stage fits the pool. */
int ws_order_from_json(const json_t *message, struct ws_pool_size pool, struct ws_order *order);

json_t *ws_trail_to_json(const struct ws_probe *probe);
struct ws_probe ws_trail_from_json(const json_t *arcs);

json_t *ws_network_to_json(const struct ws_network *network);
struct ws_network ws_network_from_json(const json_t *message);

/* Names a route in an order: "TO" for packets to the aggregators' port, or "TO from FROM". */
struct ws_route_key {
	char text[2 * sizeof(struct ws_address_text) + sizeof(" from ")];
};

struct ws_route_key ws_route_key(const struct ws_ip *to, const struct ws_ip *from);
/* `from` is left unset for the first kind. */
bool ws_route_key_parse(const char *text, struct ws_ip *to, struct ws_ip *from);
