/*
 * Cuts a call into pieces, a packet each, alike on every rank. A long call leaves out what is zero
 * on all ranks: ahead of its values it sends censuses, bitmaps that the stages OR. Pure.
 */
#pragma once

#include <stdbool.h>

#include "user/client/codec.h"

/* They keep the wire busy until the first census is back. */
#define WS_UNCOUNTED_CHUNKS 64

/*
 * A bit for each grain of the call from `start` on, clear only if all the grain's bits are zero.
 * One more is set if the window is narrow.
 */
struct ws_census {
	size_t start;
	size_t end;
	bool is_merged; /* with the other ranks', and no longer this rank's own */
	__u64 bits[WS_MAX_WORDS];
};

#define WS_MOST_RUNS 6

/* A packet's worth of a tensor, or a census. Neither that nor an empty call has any runs. */
struct ws_piece {
	size_t offset;
	size_t end;
	uint32_t words; /* of payload */
	uint16_t run_count;
	bool is_counted; /* a census has shown that it is not zero on all ranks */
	bool has_room;	 /* no rank's window was narrow when it took this piece's census */
	struct ws_run {
		uint32_t start; /* after `offset` */
		uint32_t bytes;
	} runs[WS_MOST_RUNS];
	struct ws_census *census; /* or NULL; it lasts until it is merged */
};

struct ws_tensor {
	const char *input;
	char *output;
	size_t bytes;
	struct ws_codec codec;
};

/* Zeros, to start with. */
struct ws_cutter {
	size_t offset;
	bool is_narrow; /* this rank's window, for the next census to say */
	size_t counted; /* up to here */
	uint32_t censuses_cut;
	uint32_t censuses_passed;
	uint64_t zero_bytes; /* that it has left out, of all calls */
	struct ws_census censuses[2];
};

static inline bool ws_piece_is_last(const struct ws_piece *piece, const struct ws_tensor *tensor)
{
	return piece->end == tensor->bytes;
}

/*
 * Gives the next piece, or returns false while that awaits a census. It zeroes the output where it
 * leaves something out. After a last piece it is ready for another tensor.
 */
bool ws_cut(struct ws_cutter *cutter, const struct ws_tensor *tensor, struct ws_piece *piece);
/* Never of a census. */
bool ws_piece_is_zero(const struct ws_piece *piece, const struct ws_tensor *tensor);
/* Returns the payload, which is `room` unless it can be sent from where it is. */
const void *ws_piece_load(const struct ws_piece *piece, const struct ws_tensor *tensor,
			  __u64 *room);
void ws_piece_store(const struct ws_piece *piece, const struct ws_tensor *tensor,
		    const __u64 *result);
