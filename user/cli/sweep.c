/* A round is calls back to back after a barrier, and lasts as long as its slowest rank. */
#include "user/cli/sweep.h"

#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/names.h"

#define ROUND_NS (200 * WS_MS)
#define POISON 0x7f /* a NaN, or a float that no sum here reaches */

struct trial {
	const struct ws_sweep_subject *subject;
	enum ws_type type;
	size_t count;
	size_t bytes;
	void *input;
	void *output;
	long iterations;
	double seconds; /* of one call */
	int64_t wrong;
};

static int largest_of_all(const struct ws_sweep_subject *subject, int64_t mine, int64_t *largest)
{
	return subject->allreduce(subject->context, &mine, largest, 1, WS_INT64, WS_MAX);
}

static int run_round(struct trial *trial, int64_t *elapsed_ns)
{
	const struct ws_sweep_subject *subject = trial->subject;

	memset(trial->output, POISON, trial->bytes);

	int status = largest_of_all(subject, 0, elapsed_ns);
	int64_t start_ns = ws_now_ns();

	for (long i = 0; i < trial->iterations && !status; i++)
		status = subject->allreduce(subject->context, trial->input, trial->output,
					    trial->count, trial->type, WS_SUM);
	return status ?: largest_of_all(subject, ws_now_ns() - start_ns, elapsed_ns);
}

/* Also finds how many calls fill a round. */
static int warm_up(struct trial *trial)
{
	int64_t elapsed_ns;

	for (trial->iterations = 1;; trial->iterations *= 4) {
		int status = run_round(trial, &elapsed_ns);

		if (status)
			return status;
		if (elapsed_ns >= ROUND_NS / 8)
			break;
	}
	trial->iterations = MAX(trial->iterations * ROUND_NS / elapsed_ns, 1);
	return 0;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static int measure(const struct ws_sweep *sweep, struct trial *trial)
{
	const struct ws_sweep_subject *subject = trial->subject;
	int64_t elapsed_ns[WS_MOST_ROUNDS] = {};

	ws_sweep_fill(trial->type, subject->rank, trial->input, trial->count);

	int status = warm_up(trial);

	trial->iterations = sweep->iterations ?: trial->iterations;
	for (long round = 0; round < sweep->rounds && !status; round++)
		status = run_round(trial, &elapsed_ns[round]);
	if (status)
		return status;
	qsort(elapsed_ns, sweep->rounds, sizeof(*elapsed_ns), compare_times);

	int64_t median_ns = elapsed_ns[sweep->rounds / 2];
	int roundings = subject->roundings ? subject->roundings(subject->context) : subject->ranks;
	size_t wrong = ws_sweep_count_wrong(trial->type, subject->ranks, roundings, trial->output,
					    trial->count);

	trial->seconds = (double)median_ns / WS_SECOND / (double)trial->iterations;
	return largest_of_all(subject, (int64_t)wrong, &trial->wrong);
}

static void print_trial(const struct ws_sweep *sweep, const struct trial *trial)
{
	int ranks = trial->subject->ranks;
	double algbw_bps = 8 * (double)trial->bytes / trial->seconds;
	double busbw_bps = algbw_bps * 2 * (ranks - 1) / ranks;

	if (sweep->json)
		printf("{\"bytes\": %zu, \"type\": \"%s\", \"ranks\": %d, \"iterations\": %ld, "
		       "\"seconds\": %.9f, \"algbw_bps\": %.0f, \"busbw_bps\": %.0f, \"wrong\": %jd}\n",
		       trial->bytes, ws_type_names[trial->type], ranks, trial->iterations,
		       trial->seconds, algbw_bps, busbw_bps, trial->wrong);
	else
		printf("%12zu %9s %12.3f %14.1f %14.1f %6jd\n", trial->bytes,
		       ws_type_names[trial->type], trial->seconds * 1e3, algbw_bps / 1e6,
		       busbw_bps / 1e6, trial->wrong);
	fflush(stdout);
}

int ws_sweep_run(const struct ws_sweep *sweep, const struct ws_sweep_subject *subject)
{
	int status = 0;

	if (!subject->rank && !sweep->json)
		printf("%12s %9s %12s %14s %14s %6s\n", "bytes", "type", "time, ms",
		       "algbw, Mbit/s", "busbw, Mbit/s", "wrong");
	for (int i = 0; i < sweep->size_count && !status; i++) {
		struct trial trial = { .subject = subject, .type = sweep->type };

		trial.count = howmany(sweep->sizes[i], ws_type_bytes(sweep->type));
		trial.bytes = trial.count * ws_type_bytes(sweep->type);
		trial.input = malloc(trial.bytes + 1);
		trial.output = malloc(trial.bytes + 1);
		status = trial.input && trial.output ?
				 measure(sweep, &trial) :
				 ws_fail(ENOMEM, "no memory for two tensors of %zu bytes",
					 trial.bytes);
		if (!status && !subject->rank)
			print_trial(sweep, &trial);
		if (!status && trial.wrong)
			status = ws_fail(EDOM, "%jd sums were wrong", trial.wrong);
		free(trial.input);
		free(trial.output);
	}
	return status;
}
