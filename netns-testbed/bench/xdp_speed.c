/*
 * The XDP programs' speed on one core, by BPF_PROG_TEST_RUN: the kernel's own time for every
 * contribution and for every copy of every result. Prints a line of JSON for each kind of input.
 */
#include <stdio.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "user/base/names.h"
#include "user/client/codec.h"

#define SLOTS 256 /* what a job gets at 200 Mbit/s */
#define PASSES 7
#define MADE_CHUNKS 512

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *times)
{
	qsort(times, PASSES, sizeof(*times), compare_times);
	return times[PASSES / 2];
}

/* A packet is two runs: its own, and that of one copy of a result. */
static double empty_packet_ns(struct rig *rig)
{
	struct rig_frame frame = {};

	rig->program_ns = 0;
	for (int i = 0; i < 2 * MADE_CHUNKS; i++)
		rig_do_nothing(rig, &frame, ws_frame_bytes(WS_MAX_WORDS));
	return (double)rig->program_ns / MADE_CHUNKS;
}

static void measure(struct rig *rig, const char *input, struct ws_call call, gradient_chunk *chunks,
		    size_t count)
{
	struct ws_stage_counters totals;
	double packet_ns[PASSES];
	double empty_ns[PASSES];
	rig_row result;

	rig_plant(rig, GRADIENT_RANKS, SLOTS);
	for (int pass = 0; pass < PASSES; pass++) {
		rig->program_ns = 0;
		for (size_t i = 0; i < count; i++)
			rig_reduce(rig, call, chunks[i], WS_MAX_WORDS, result);
		packet_ns[pass] = (double)rig->program_ns / (double)(count * GRADIENT_RANKS);
		empty_ns[pass] = empty_packet_ns(rig);
	}
	assert_ok(ws_loader_read_stage_counters(&rig->loader, rig->stage.index, &totals));
	printf("{\"input\": \"%s\", \"type\": \"%s\", \"op\": \"%s\", \"packet_ns\": %.0f, "
	       "\"empty_ns\": %.0f, \"wide\": %.3f}\n",
	       input, call.encoding ? "int8 blocks" : ws_type_names[call.type],
	       ws_op_names[call.op], median(packet_ns), median(empty_ns),
	       (double)totals.wide_chunks / (double)totals.chunks);
}

static void measure_family(struct rig *rig, enum family family, int type, int op)
{
	static gradient_chunk made[MADE_CHUNKS];

	for (size_t i = 0; i < MADE_CHUNKS; i++)
		fill_rows(family, type, made[i], GRADIENT_RANKS);
	measure(rig, family_names[family], (struct ws_call){ .type = type, .op = op }, made,
		MADE_CHUNKS);
}

/* Each packet takes four recorded chunks. */
static void measure_blocks(struct rig *rig, gradient_chunk *gradients, size_t count)
{
	struct ws_codec codec = ws_codec_for(WS_TO_INT8, WS_FLOAT32, WS_AVG, SIZE_MAX,
					     sizeof(rig_row));
	gradient_chunk *packed = ws_zeros(count / 4, sizeof(*packed));
	rig_row values[4];

	for (size_t i = 0; i < count / 4 * GRADIENT_RANKS; i++) {
		for (size_t k = 0; k < 4; k++)
			memcpy(values[k], gradients[i / GRADIENT_RANKS * 4 + k][i % GRADIENT_RANKS],
			       sizeof(rig_row));
		ws_codec_encode(codec, values, codec.chunk_bytes,
				packed[i / GRADIENT_RANKS][i % GRADIENT_RANKS]);
	}
	measure(rig, "real gradients",
		(struct ws_call){ .type = WS_FLOAT32, .op = WS_AVG, .encoding = WS_IN_BLOCKS },
		packed, count / 4);
	free(packed);
}

int main(int argc, char **argv)
{
	size_t count;
	gradient_chunk *gradients = map_gradients(argc > 1 ? argv[1] : NULL, &count);
	struct rig *rig = rig_open(true);

	measure(rig, "real gradients", (struct ws_call){ .type = WS_FLOAT32 }, gradients, count);
	measure_blocks(rig, gradients, count);
	for (enum family family = 0; family < FAMILIES; family++)
		measure_family(rig, family, WS_FLOAT32, WS_SUM);
	for (int type = WS_FLOAT32; type <= WS_BFLOAT16; type++) {
		if (type != WS_FLOAT32)
			measure_family(rig, CLOSE_EXPONENTS, type, WS_SUM);
		measure_family(rig, RANDOM_BITS, type, WS_AVG);
	}
	measure_family(rig, RANDOM_BITS, WS_FLOAT32, WS_MAX);
	measure_family(rig, RANDOM_BITS, WS_INT32, WS_SUM);
	rig_close(rig);
	return 0;
}
