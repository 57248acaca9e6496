#include "user/aggregate/stack.h"

#include <fenv.h>
#include <string.h>

#include "bpf/seal.h"
#include "bpf/slot.h"
#include "user/aggregate/shortcut.h"
#include "user/plan/plan.h"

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
	work->row_step = 1;
	work->children = count;
	work->words = row->words;
	ws_copy_packet(&work->packet, &row->packet, row->words);
	ws_sum_rows(work);
}

static void reduce_chunk(const struct ws_stack *chunk, struct ws_row *rows, void *output)
{
	struct ws_call call = { .type = chunk->type, .op = chunk->op };
	int group = ws_fixed_group(chunk->ranks);
	int members = howmany(chunk->ranks, group);
	struct ws_work work;

	work.pool.rows = rows;
	work.last_child = work.divisor = 0;
	for (int rank = 0; rank < chunk->ranks; rank++) {
		int place = rank % group;

		fill_row(&rows[group > 1 ? members + place : rank], call,
			 chunk->values + rank * chunk->stride, chunk->bytes);
		if (group > 1 && (place == group - 1 || rank == chunk->ranks - 1)) {
			sum_rows(&work, members, place + 1);
			fill_row(&rows[rank / group], call, work.packet.payload, chunk->bytes);
		}
	}
	sum_rows(&work, 0, members);
	memcpy(output, work.packet.payload, chunk->bytes);
}

void ws_stack_reduce(const struct ws_stack *stack, void *output)
{
	struct ws_stack chunk = *stack;
	struct ws_row *rows = NULL;
	fenv_t programs;

	fegetenv(&programs); /* it may round otherwise, flush subnormals or trap */
	fesetenv(FE_DFL_ENV);
	for (size_t at = 0; at < stack->bytes; at += WS_MAX_PAYLOAD_BYTES) {
		chunk.values = stack->values + at;
		chunk.bytes = MIN(stack->bytes - at, WS_MAX_PAYLOAD_BYTES);
		if (ws_shortcut_sum(&chunk, (char *)output + at))
			continue;
		rows = rows  ?:
			       ws_zeros(MIN(stack->ranks, WS_MAX_CHILDREN) +
						ws_fixed_group(stack->ranks),
					sizeof(*rows));
		reduce_chunk(&chunk, rows, (char *)output + at);
	}
	fesetenv(&programs);
	free(rows);
}
