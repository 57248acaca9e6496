/*
 * How a job alternates between sending and computing, learnt from its long calls. Those that follow
 * each other closely, as a backward pass's buckets do, are one phase. Pure, and libwiresum has it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WS_LONG_CALL_CHUNKS 32

/* It starts as zeros. */
struct ws_rhythm {
	int open_calls;
	int64_t start_ns; /* of the latest phase */
	int64_t stop_ns;  /* when its calls were last all finished */
	uint64_t chunks;  /* in its calls so far */
	int64_t longest_pause_ns;

	/* Smoothed over the phases before it. */
	uint64_t phases;
	double usual_chunks;
	double usual_send_ns;
	double usual_pause_ns;
};

void ws_rhythm_start_call(struct ws_rhythm *rhythm, uint64_t chunks, int64_t now_ns);
void ws_rhythm_end_call(struct ws_rhythm *rhythm, int64_t now_ns);
/* When the phase is over unless another call comes: never while one is open. */
int64_t ws_rhythm_phase_end_ns(const struct ws_rhythm *rhythm);
