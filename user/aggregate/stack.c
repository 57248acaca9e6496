#include "user/aggregate/stack.h"

#include <string.h>

#include "bpf/seal.h"
#include "bpf/slot.h"
#include "user/plan/plan.h"

#define CHUNK_BYTES ((size_t)WS_MAX_WORDS * WS_WORD_BYTES)

static void fill_row(struct ws_row *row, struct ws_call call, const void *values, size_t bytes)
{
	row->words = howmany(bytes, WS_WORD_BYTES);
	/* The reductions go on to the end of a stride. */
	memset((char *)row->packet.payload + bytes, 0,
	       roundup(row->words, WS_STRIDE) * WS_WORD_BYTES - bytes);
	memcpy(row->packet.payload, values, bytes);
	row->packet.header.call = call;
	row->packet.header.range = ws_range_of(call, row->packet.payload, row->words);
}

/* Leaves the sum in the work's packet. */
static void sum_rows(struct ws_work *work, uint32_t first, uint32_t count)
{
	const struct ws_row *row = ws_row_at(&work->pool, first);

	work->first_row = first;
	work->children = count;
	work->words = row->words;
	ws_copy_packet(&work->packet, &row->packet, row->words);
	ws_sum_rows(work);
}

void ws_stack_reduce(const struct ws_stack *stack, void *output)
{
	struct ws_call call = { .type = stack->type, .op = stack->op };
	int group = ws_fixed_group(stack->ranks);
	int members = howmany(stack->ranks, group);
	struct ws_row *rows = ws_zeros(members + group, sizeof(*rows));
	struct ws_work work;

	work.pool.rows = rows;
	work.last_child = work.divisor = 0;
	for (size_t at = 0; at < stack->bytes; at += CHUNK_BYTES) {
		size_t bytes = MIN(stack->bytes - at, CHUNK_BYTES);

		for (int rank = 0; rank < stack->ranks; rank++) {
			int place = rank % group;

			fill_row(&rows[group > 1 ? members + place : rank], call,
				 stack->values + rank * stack->stride + at, bytes);
			if (group > 1 && (place == group - 1 || rank == stack->ranks - 1)) {
				sum_rows(&work, members, place + 1);
				fill_row(&rows[rank / group], call, work.packet.payload, bytes);
			}
		}
		sum_rows(&work, 0, members);
		memcpy((char *)output + at, work.packet.payload, bytes);
	}
	free(rows);
}
