/* What a join is told: the caller's options, completed from the environment. */
#pragma once

#include <stdbool.h>
#include <wiresum.h>

struct ws_settings {
	int rank;
	int ranks;
	const char *name;
	int64_t timeout_ns; /* or WS_NEVER */
	wiresum_allgather *allgather;
	void *allgather_context;
	const char *controller; /* or NULL */
	const char *token_file;
	bool require_xdp;
	bool reproducible;
	bool print_statistics;
};

int ws_settings_read(const struct wiresum_options *options, struct ws_settings *settings);
int64_t ws_timeout_ns(double seconds);
