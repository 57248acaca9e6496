/* What rank 0 tells the controller of its job's traffic, so that it is not taken for congestion. */
#pragma once

#include "user/client/petition.h"
#include "user/client/stream.h"

/* It starts as zeros. */
struct ws_tally {
	int64_t period_ns; /* 0 if the controller has no use for it */
	int64_t plan;
	int64_t since_ns;
	int idle_reports;
};

/* Returns when it next has something to do. */
int64_t ws_tally_step(struct ws_tally *tally, struct ws_stream *stream,
		      struct ws_petition *petition);
