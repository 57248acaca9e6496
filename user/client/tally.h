/* What rank 0 tells the controller of its job's traffic and of its phases. */
#pragma once

#include "user/client/petition.h"
#include "user/client/stream.h"

/* It starts as zeros. */
struct ws_tally {
	int64_t period_ns; /* 0 until the controller has given a plan */
	int64_t plan;
	int64_t since_ns;
	int idle_reports;
	bool is_sending; /* as the controller was last told */
};

bool ws_tally_has_news(const struct ws_tally *tally, const struct ws_stream *stream);
/* Whether a tree's count of chunks will soon wrap, which its slots would not outlast. */
bool ws_tally_is_worn(const struct ws_stream *stream);
/* Returns when it next has something to do. */
int64_t ws_tally_step(struct ws_tally *tally, struct ws_stream *stream,
		      struct ws_petition *petition);
