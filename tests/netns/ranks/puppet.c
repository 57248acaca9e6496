/*
 * A rank that a test steers: it reads a command a line, and answers each with a line of JSON.
 * Every call has inputs of its own. A rank checks its share of the elements against the reference
 * and gives a digest of them all, so equal digests mean that every rank has every element right.
 */
#include <jansson.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wiresum.h>

#include "bpf/checksum.h"
#include "tests/support/reference.h"
#include "user/base/base.h"
#include "user/base/names.h"
#include "user/proto/message.h"

#define MOST_PENDING 1024

struct call {
	uint64_t seed;
	size_t count;
	int type;
	int op;
	bool tame;  /* small whole numbers, which no order of summing can round */
	bool wraps; /* the greatest integer on rank 0, and 1 on the others */
	bool lossy; /* compressed, so that only the digest counts */
	size_t row; /* 19 in 20 rows of this length are zero, but for one element of one rank's */
	size_t own_row; /* rank 1 has zeros in 19 of 20 rows of this length, and others in some */
	size_t offset;
	char *input;
	char *output;
	wiresum_request *request;
};

static wiresum_comm *comm;
static struct call pending[MOST_PENDING];
static size_t started;
static size_t awaited;
static uint64_t calls;

static uint64_t element_of(const struct call *call, int rank, size_t i)
{
	uint64_t noise = ws_mix(ws_mix(ws_mix(call->seed, 0), rank), i * 0xd1342543de82ef95ULL);
	struct layout layout = layout_of(call->type);
	uint64_t bits = noise >> (64 - layout.bits);

	if (call->row && ws_mix(ws_mix(call->seed, 0), i / call->row) % 20 &&
	    (i % 50021 != 7 || (size_t)rank != i % 2))
		return 0;
	if (call->own_row && ws_mix(rank + 1, i / call->own_row) % 20 >= (rank == 1 ? 1U : 16U))
		return 0;
	if (call->wraps)
		return rank ? 1 : (1ULL << (layout.bits - 1)) - 1;
	if (layout.fraction_bits && call->tame)
		return reference_from_double(call->type, (int)(noise % 15) - 7);
	/* Most stretches have close exponents, as gradients do; the rest have any bits at all. */
	if (layout.fraction_bits && (i / 1000 + call->seed) % 4) {
		uint64_t exponent = (1ULL << (layout.bits - layout.fraction_bits - 2)) - noise % 6;

		bits &= 1ULL << (layout.bits - 1) | ((1ULL << layout.fraction_bits) - 1);
		return bits | exponent << layout.fraction_bits;
	}
	return call->type == WS_FLOAT64 ? bits & ~(0x78ULL << 56) : bits; /* a span that is exact */
}

static int index_in(const char *const *names, int count, const char *name)
{
	while (count-- && strcmp(names[count], name) != 0)
		continue;
	return count;
}

static struct call prepare(const json_t *command)
{
	struct call call = { .seed = ++calls,
			     .count = ws_number_in(command, "count"),
			     .type = index_in(ws_type_names, WS_TYPES, ws_text_in(command, "type")),
			     .op = index_in(ws_op_names, WS_OPS, ws_text_in(command, "op")),
			     .tame = ws_flag_in(command, "tame"),
			     .wraps = ws_flag_in(command, "wraps"),
			     .lossy = ws_flag_in(command, "lossy"),
			     .row = ws_number_in(command, "row"),
			     .own_row = ws_number_in(command, "own_row"),
			     .offset = ws_number_in(command, "offset") };
	size_t size = ws_type_bytes(call.type);
	bool in_place = ws_flag_in(command, "in_place");

	call.input = malloc(call.offset + call.count * size);
	call.output = in_place ? call.input : malloc(call.offset + call.count * size);
	memset(call.output, 0xa5, call.offset + call.count * size);
	call.input += call.offset;
	call.output += call.offset;
	for (size_t i = 0; i < call.count; i++)
		memcpy(call.input + i * size,
		       &(uint64_t){ element_of(&call, wiresum_rank(comm), i) }, size);
	return call;
}

static json_t *outcome(int status)
{
	return json_pack("{si so}", "errno", -status, "error",
			 ws_json_text(status ? wiresum_last_error() : ""));
}

static json_t *check(const struct call *call, int status)
{
	size_t size = ws_type_bytes(call->type);
	int ranks = wiresum_ranks(comm);
	uint64_t *values = calloc(ranks, sizeof(*values));
	json_t *answer = outcome(status);
	uint64_t digest = 0;
	int wrong = 0;

	for (size_t i = 0; !status && i < call->count; i++) {
		uint64_t got = 0;

		memcpy(&got, call->output + i * size, size);
		digest = ws_mix(digest, got);
		if (call->lossy || i % ranks != (size_t)wiresum_rank(comm))
			continue;
		for (int rank = 0; rank < ranks; rank++)
			values[rank] = element_of(call, rank, i);
		wrong += got != reference_reduce(call->type, call->op, values, ranks);
	}
	json_object_update_new(answer,
			       json_pack("{si so}", "wrong", wrong, "digest", ws_json_u64(digest)));
	if (call->output != call->input)
		free(call->output - call->offset);
	free(call->input - call->offset);
	free(values);
	return answer;
}

static json_t *do_reduce(const json_t *command)
{
	struct call call = prepare(command);

	return check(&call, wiresum_allreduce(comm, call.input, call.output, call.count, call.type,
					      call.op));
}

static json_t *do_start(const json_t *command)
{
	struct call *call = &pending[started++ % MOST_PENDING];

	*call = prepare(command);
	return outcome(wiresum_allreduce_start(comm, call->input, call->output, call->count,
					       call->type, call->op, &call->request));
}

static json_t *do_done(const json_t *command)
{
	(void)command;
	return json_pack("{sb}", "done", wiresum_done(pending[awaited % MOST_PENDING].request));
}

static json_t *do_wait(const json_t *command)
{
	struct call *call = &pending[awaited++ % MOST_PENDING];

	(void)command;
	return check(call, wiresum_wait(call->request));
}

static json_t *do_join(const json_t *command)
{
	struct wiresum_options options = {
		.size = sizeof(options),
		.name = json_string_value(json_object_get(command, "name")),
		.timeout_seconds = json_number_value(json_object_get(command, "timeout")),
	};

	calls = 0;
	return outcome(wiresum_join(&options, &comm));
}

static json_t *do_timeout(const json_t *command)
{
	wiresum_set_timeout(comm, json_number_value(json_object_get(command, "seconds")));
	return outcome(0);
}

static json_t *do_barrier(const json_t *command)
{
	(void)command;
	return outcome(wiresum_barrier(comm));
}

static json_t *do_abort(const json_t *command)
{
	wiresum_abort(comm, ws_text_in(command, "reason"));
	return outcome(0);
}

static json_t *do_leave(const json_t *command)
{
	(void)command;
	wiresum_leave(comm);
	comm = NULL;
	return outcome(0);
}

/* The child waits for a call that its parent began, tries another, and then lives on until the test
 * closes the input. */
static json_t *do_fork(const json_t *command)
{
	wiresum_request *begun;

	(void)command;
	wiresum_barrier_start(comm, &begun);
	if (fork()) {
		wiresum_wait(begun);
		return NULL;
	}
	json_dumpf(outcome(wiresum_wait(begun) == -ECHILD ? wiresum_barrier(comm) : 0), stdout, 0);
	puts("");
	fflush(stdout);
	poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, -1);
	_exit(0);
}

static json_t *do_statistics(const json_t *command)
{
	struct wiresum_statistics seen;

	(void)command;
	wiresum_statistics(comm, &seen, sizeof(seen));
	return json_pack("{ss sI sI sI sI sI sI sI sI sI}", "path", ws_path_names[seen.path],
			 "calls", seen.calls, "xdp_chunks", seen.xdp_chunks, "host_chunks",
			 seen.host_chunks, "repeats", seen.repeats, "queries", seen.queries,
			 "damaged", seen.damaged, "plans", seen.plans, "levels", seen.levels,
			 "zero_bytes", seen.zero_bytes);
}

int main(void)
{
	static const struct {
		const char *name;
		json_t *(*run)(const json_t *command);
	} verbs[] = {
		{ "join", do_join },
		{ "reduce", do_reduce },
		{ "start", do_start },
		{ "done", do_done },
		{ "wait", do_wait },
		{ "barrier", do_barrier },
		{ "timeout", do_timeout },
		{ "abort", do_abort },
		{ "leave", do_leave },
		{ "fork", do_fork },
		{ "statistics", do_statistics },
	};
	json_t *command;

	while ((command = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
		json_t *answer = NULL;

		for (size_t i = 0; i < WS_COUNT_OF(verbs); i++) {
			if (!strcmp(ws_text_in(command, "do"), verbs[i].name))
				answer = verbs[i].run(command);
		}
		if (answer) {
			json_dumpf(answer, stdout, 0);
			puts("");
			fflush(stdout);
		}
		json_decref(answer);
		json_decref(command);
	}
	return 0; /* perhaps without leaving, as many programs do */
}
