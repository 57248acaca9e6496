/*
 * The latest results, for a change of plan. Far from a long call's end they are only borrowed from
 * its output, since later ones mostly take their places before the caller has that back.
 */
#pragma once

#include "user/client/cutter.h"
#include "user/plan/plan.h"

/* Zeros, to start with. */
struct ws_kept {
	uint32_t loans;
	const char *borrowed[WS_WINDOW];
	__u64 copies[WS_WINDOW][WS_MAX_WORDS];
};

/* The piece's result must be in the tensor's output. */
void ws_keep(struct ws_kept *kept, size_t place, const struct ws_piece *piece,
	     const struct ws_tensor *tensor, const __u64 *result);
/* Before the caller gets the tensor back. */
void ws_kept_repay(struct ws_kept *kept, const struct ws_tensor *tensor);
/* A whole payload's worth. */
const __u64 *ws_kept_result(struct ws_kept *kept, size_t place);
