#include "user/cli/replay.h"

#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"

/* Of the real model, as DistributedDataParallel has them. */
#define BUCKET_BYTES (25.0 * (1 << 20))
#define DEFAULT_STEPS 10

enum option_key { REPLAY = 256, BYTES, COMPUTE, STEPS, NO_OVERLAP, JITTER };

static const struct argp_option options[] = {
	{ "replay", REPLAY, "PROFILE", 0, "A graph.txt from PipeDream's profiler", 0 },
	{ "bytes", BYTES, "SIZE", 0, "Scale its gradients to this, in all", 0 },
	{ "compute", COMPUTE, "TIME", 0, "Scale a step's computing to this", 0 },
	{ "steps", STEPS, "N", 0, "(10)", 0 },
	{ "no-overlap", NO_OVERLAP, NULL, 0, "Reduce only after the backward pass", 0 },
	{ "jitter", JITTER, "FILE", 0,
	  "Factors for the computing: a row for each step, and a column for each rank", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct ws_replay *replay = state->input;

	if (key > REPLAY && key <= JITTER)
		replay->needless = options[key - REPLAY].name;
	switch (key) {
	case REPLAY:
		free(replay->profile.layers);
		return -ws_profile_read(value, &replay->profile);
	case BYTES:
		if (ws_parse_bytes("--bytes", value, &replay->bytes))
			return EINVAL;
		if (!replay->bytes)
			return -ws_fail(EINVAL, "--bytes is 0, and a step must send something");
		return 0;
	case COMPUTE:
		return -ws_parse_term("--compute", value, &replay->compute_ns);
	case STEPS:
		return -ws_parse_count("--steps", value, 1, INT32_MAX, &replay->steps);
	case NO_OVERLAP:
		replay->no_overlap = true;
		return 0;
	case JITTER:
		free(replay->jitter.cells);
		return -ws_read_table("--jitter's file", value, &replay->jitter);
	case ARGP_KEY_SUCCESS:
		return replay->needless && !replay->profile.layers ?
			       -ws_fail(EINVAL, "--%s is for --replay", replay->needless) :
			       0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = { .options = options, .parser = parse_option };
const struct argp_child ws_replay_options[] = {
	{ .argp = &parser, .header = "Instead, to sleep and reduce as a model does:", .group = 1 },
	{},
};

void ws_replay_free(struct ws_replay *replay)
{
	free(replay->profile.layers);
	free(replay->jitter.cells);
}

struct training {
	const struct ws_replay *replay;
	wiresum_comm *comm;
	enum ws_type type;
	size_t count;
	char *input;
	char *output;
	wiresum_request **requests; /* one for each layer at most */
};

static void sleep_until(int64_t at_ns)
{
	ws_sleep_ns(MAX(at_ns - ws_now_ns(), 0));
}

static double ns_for_each_ms(const struct training *training, long step)
{
	const struct ws_replay *replay = training->replay;
	const struct ws_table *jitter = &replay->jitter;
	double ns = replay->compute_ns ?
			    (double)replay->compute_ns /
				    (replay->profile.forward_ms + replay->profile.backward_ms) :
			    WS_MS;

	if (!jitter->rows)
		return ns;
	return ns * jitter->cells[step % jitter->rows * jitter->columns +
				  wiresum_rank(training->comm) % jitter->columns];
}

/* The backward pass starts each bucket's call as it fills. */
static int run_step(const struct training *training, long step)
{
	const struct ws_profile *profile = &training->replay->profile;
	size_t size = ws_type_bytes(training->type);
	double scale_ns = ns_for_each_ms(training, step);
	double ms = profile->forward_ms;
	int64_t start_ns = ws_now_ns();
	double ready_bytes = 0;
	double sent_bytes = 0;
	size_t sent = 0;
	int calls = 0;
	int status = 0;

	for (int i = profile->count - 1; i >= 0 && !status; i--) {
		ms += profile->layers[i].backward_ms;
		ready_bytes += profile->layers[i].bytes;
		if (i && (training->replay->no_overlap || ready_bytes - sent_bytes < BUCKET_BYTES))
			continue;

		size_t end = (size_t)((double)training->count * ready_bytes / profile->bytes);

		end = i ? MIN(end, training->count) : training->count;
		sleep_until(ws_later(start_ns, (int64_t)MIN(ms * scale_ns, 1e18)));
		status = wiresum_allreduce_start(training->comm, training->input + sent * size,
						 training->output + sent * size, end - sent,
						 (enum wiresum_type)training->type, WIRESUM_SUM,
						 &training->requests[calls]);
		calls += !status;
		sent = end;
		sent_bytes = ready_bytes;
	}
	for (int i = 0; i < calls; i++)
		status = wiresum_wait(training->requests[i]) ?: status;
	return status;
}

static int train(const struct training *training, bool as_json)
{
	long steps = training->replay->steps ?: DEFAULT_STEPS;
	int status = wiresum_barrier(training->comm);
	int64_t start_ns = ws_now_ns();
	struct wiresum_statistics seen;

	for (long step = 0; step < steps && !status; step++)
		status = run_step(training, step);
	if (status)
		return status;

	double seconds = (double)(ws_now_ns() - start_ns) / WS_SECOND;

	wiresum_statistics(training->comm, &seen, sizeof(seen));

	double in_xdp = (double)seen.xdp_chunks /
			(double)MAX(seen.xdp_chunks + seen.host_chunks, 1);
	uint64_t wrong = ws_sweep_count_wrong(training->type, wiresum_ranks(training->comm),
					      (int)seen.levels, training->output, training->count);

	status = wiresum_allreduce(training->comm, &wrong, &wrong, 1, WIRESUM_UINT64, WIRESUM_MAX);
	if (status || wrong)
		return status ?: ws_fail(EDOM, "%ju sums were wrong", wrong);
	if (wiresum_rank(training->comm))
		return 0;
	if (as_json)
		printf("{\"steps\": %ld, \"seconds\": %.6f, \"in_xdp\": %.4f, \"plans\": %ju}\n",
		       steps, seconds, in_xdp, (uintmax_t)seen.plans);
	else
		printf("%ld steps in %.3f s, %.1f ms each; %.0f%% summed in XDP\n", steps, seconds,
		       1e3 * seconds / (double)steps, 100 * in_xdp);
	return 0;
}

int ws_replay_run(const struct ws_replay *replay, const struct ws_sweep *sweep, wiresum_comm *comm)
{
	size_t size = ws_type_bytes(sweep->type);
	size_t count = howmany(replay->bytes ?: (uint64_t)replay->profile.bytes, size);
	struct training training = { .replay = replay,
				     .comm = comm,
				     .type = sweep->type,
				     .count = count,
				     .input = calloc(count, size),
				     .output = calloc(count, size),
				     .requests = ws_zeros(replay->profile.count, sizeof(void *)) };
	int status = training.input && training.output ?
			     0 :
			     ws_fail(ENOMEM, "no memory for two tensors of %zu bytes",
				     count * size);

	if (!status) {
		ws_sweep_fill(sweep->type, wiresum_rank(comm), training.input, count);
		status = train(&training, sweep->json);
	}
	free(training.requests);
	free(training.output);
	free(training.input);
	return status;
}
