/* The host path, on which each rank is the aggregator of one tree, on its own UDP socket. */
#pragma once

#include "user/aggregate/aggregator.h"
#include "user/client/plan.h"
#include "user/client/udp.h"

#define WS_RESULTS_PER_BURST 32

struct ws_host_tree {
	struct ws_plan plan;
	uint32_t rank;
	struct ws_aggregator *aggregator; /* NULL until the job takes this path */
	struct ws_answer results[WS_RESULTS_PER_BURST];
	uint32_t result_count;
};

/* Completes the plan, whose `aggregators` the caller has filled in. */
void ws_host_tree_plan(struct ws_host_tree *host, uint64_t key, uint32_t rank, uint32_t ranks);
int ws_host_tree_open(struct ws_host_tree *host);
void ws_host_tree_close(struct ws_host_tree *host);

void ws_host_tree_take(struct ws_host_tree *host, struct ws_udp *udp,
		       const struct ws_packet *packet, uint32_t words);
/* Sends the answers to what has been taken. */
void ws_host_tree_flush(struct ws_host_tree *host, struct ws_udp *udp);
