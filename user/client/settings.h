/* What a join is told: the caller's options, completed from the settings and the launcher. */
#pragma once

#include <stdbool.h>
#include <wiresum.h>

#include "user/client/codec.h"
#include "user/proto/net.h"

struct ws_settings {
	struct wiresum_options options; /* with the rank, the ranks and the name filled in */
	int64_t timeout_ns;		/* or WS_NEVER */
	const char *controller;		/* or NULL */
	const char *token_file;
	struct ws_network network; /* with no address unless WIRESUM_IFACE names one */
	struct ws_ports ports;
	enum ws_compression compression;
	bool is_disabled;
	bool require_xdp;
	bool reproducible;
	bool print_statistics;
};

/* The settings alone: for whoever has no rank. */
int ws_settings_read(struct ws_settings *settings);
/* The options alone. If this fails, the rank cannot even tell the others. */
int ws_settings_take_options(struct ws_settings *settings, const struct wiresum_options *options);
int64_t ws_timeout_ns(double seconds);
