/* The words for calls that differ between ranks. */
#pragma once

#include <stdint.h>

/* As `op`: a call that goes to another library. */
#define WS_NOT_OURS 0xff

struct ws_signature {
	uint64_t count;
	uint8_t type;
	uint8_t op;
};

/* Fails with -EBADMSG, quoting both, unless they are the same. */
int ws_compare_calls(int rank, struct ws_signature call, int other_rank, struct ws_signature other);
