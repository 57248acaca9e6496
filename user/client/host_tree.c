#include "user/client/host_tree.h"

#include <string.h>

#include "user/base/error.h"

#define FEWEST_SLOTS 32

void ws_host_tree_plan(struct ws_host_tree *host, uint64_t key, uint32_t rank, uint32_t ranks)
{
	struct ws_plan *plan = &host->plan;

	host->rank = rank;
	plan->path = WIRESUM_PATH_HOSTS;
	plan->key = key;
	plan->number = 1;
	plan->trees = ranks;
	/* Twice a tree's share of the window, since runs of chunks fall unevenly. */
	for (plan->slots = FEWEST_SLOTS; plan->slots * ranks < 2 * WS_WINDOW;)
		plan->slots *= 2;
}

int ws_host_tree_open(struct ws_host_tree *host)
{
	host->aggregator = ws_aggregator_new(host->plan.trees, host->plan.slots);
	return host->aggregator ? 0 : ws_fail(ENOMEM, "out of memory for this rank's slots");
}

void ws_host_tree_close(struct ws_host_tree *host)
{
	ws_aggregator_free(host->aggregator);
	host->aggregator = NULL;
}

void ws_host_tree_take(struct ws_host_tree *host, struct ws_udp *udp,
		       const struct ws_packet *packet, uint32_t words)
{
	const struct ws_header *header = &packet->header;
	struct ws_answer answer;

	if (!host->aggregator || header->key != host->plan.key ||
	    header->plan != host->plan.number || header->tree != host->rank)
		return;

	enum ws_outcome outcome = ws_aggregator_offer(host->aggregator, packet, words, &answer);

	if (ws_answers_all(outcome)) {
		host->results[host->result_count++] = answer;
		if (host->result_count == WS_RESULTS_PER_BURST)
			ws_host_tree_flush(host, udp);
	} else if (ws_answers_sender(outcome)) {
		/* A status must not overtake the result that it calls complete. */
		if (host->result_count)
			ws_host_tree_flush(host, udp);
		/* It goes to the child's own address, whoever sent the packet. */
		ws_udp_queue(udp, &host->plan.aggregators[header->child], &answer.header,
			     memcpy(ws_udp_stage(udp), answer.payload,
				    (size_t)words * WS_WORD_BYTES),
			     words);
	}
}

void ws_host_tree_flush(struct ws_host_tree *host, struct ws_udp *udp)
{
	/* Child by child, so that each one's results leave in one datagram; this rank is last. */
	for (uint32_t i = 1; host->result_count && i <= host->plan.trees; i++) {
		uint32_t child = (host->rank + i) % host->plan.trees;

		for (uint32_t k = 0; k < host->result_count; k++) {
			const struct ws_answer *result = &host->results[k];

			ws_udp_queue(udp, &host->plan.aggregators[child], &result->header,
				     result->payload, result->words);
		}
	}
	host->result_count = 0;
	ws_udp_flush(udp);
}
