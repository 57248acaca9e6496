#include "user/aggregate/aggregator.h"

#include <stdlib.h>
#include <string.h>

#include "bpf/seal.h"
#include "bpf/slot.h"

struct ws_aggregator {
	struct ws_tree tree;
	struct ws_work work;
};

struct ws_aggregator *ws_aggregator_new(uint32_t children, uint32_t slots)
{
	struct ws_aggregator *aggregator = calloc(1, sizeof(*aggregator));

	if (!aggregator)
		return NULL;

	struct ws_pool *pool = &aggregator->work.pool;

	aggregator->tree =
		(struct ws_tree){ .children = children, .divisor = children, .slots = slots };
	if (!ws_pool_allocate(pool, slots, ws_tree_rows(&aggregator->tree))) {
		ws_aggregator_free(aggregator);
		return NULL;
	}
	ws_pool_prepare(pool, &aggregator->tree, WS_FIRST_CHUNK);
	return aggregator;
}

void ws_aggregator_free(struct ws_aggregator *aggregator)
{
	if (!aggregator)
		return;
	ws_pool_free(&aggregator->work.pool);
	free(aggregator);
}

enum ws_outcome ws_aggregator_offer(struct ws_aggregator *aggregator,
				    const struct ws_packet *packet, uint32_t words,
				    struct ws_answer *answer)
{
	const struct ws_tree *tree = &aggregator->tree;
	struct ws_work *work = &aggregator->work;

	if (packet->header.child >= tree->children)
		return WS_DROP_NOT_MEMBER;
	memcpy(&work->packet, packet, ws_packet_bytes(words));
	work->words = words;

	enum ws_outcome outcome = ws_slot_step(tree, work);

	if (!ws_answers_all(outcome) && !ws_answers_sender(outcome))
		return outcome;
	*answer = (struct ws_answer){ work->packet.header, work->packet.payload, words };
	if (ws_answers_all(outcome))
		answer->payload =
			ws_row_at(&work->pool, work->first_row + tree->children)->packet.payload;
	ws_seal(&answer->header, answer->payload, words);
	return outcome;
}
