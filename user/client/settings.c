#include "user/client/settings.h"

#include <limits.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/plan/plan.h"
#include "user/proto/control.h"

#define CENTURY_SECONDS 3e9

int64_t ws_timeout_ns(double seconds)
{
	return seconds >= 0 && seconds < CENTURY_SECONDS ? (int64_t)(seconds * WS_SECOND) :
							   WS_NEVER;
}

static int read_ranks(struct ws_settings *settings)
{
	long rank = settings->rank;
	long ranks = settings->ranks;

	if (!ranks) {
		if (!ws_env("RANK", NULL) || !ws_env("WORLD_SIZE", NULL))
			return ws_fail(EINVAL,
				       "RANK and WORLD_SIZE are not set: use a launcher, such "
				       "as torchrun or `wiresum testbed run`");
		if (ws_parse_count("WORLD_SIZE", getenv("WORLD_SIZE"), 1, INT_MAX, &ranks) ||
		    ws_parse_count("RANK", getenv("RANK"), 0, ranks - 1, &rank))
			return -EINVAL;
	}
	if (rank < 0 || rank >= ranks)
		return ws_fail(EINVAL, "there is no rank %ld in a job of %ld", rank, ranks);
	if (ranks > WS_MAX_RANKS)
		return ws_fail(E2BIG, "the job has %ld ranks, and the limit is %d", ranks,
			       WS_MAX_RANKS);
	settings->rank = (int)rank;
	settings->ranks = (int)ranks;
	return 0;
}

static int read_timeout(double seconds, struct ws_settings *settings)
{
	settings->timeout_ns = ws_timeout_ns(seconds);
	if (seconds != 0)
		return 0;

	int status = ws_parse_duration("WIRESUM_TIMEOUT", ws_env("WIRESUM_TIMEOUT", "30m"),
				       &settings->timeout_ns);

	if (!settings->timeout_ns)
		settings->timeout_ns = WS_NEVER;
	return status;
}

static int read_switch(const char *name, bool *is_on)
{
	long value = 0;
	int status = ws_parse_count(name, ws_env(name, "0"), 0, 1, &value);

	*is_on = value;
	return status;
}

int ws_settings_read(const struct wiresum_options *options, struct ws_settings *settings)
{
	const char *require = ws_env("WIRESUM_REQUIRE", NULL);
	struct wiresum_options given = {};

	if (options && options->size < offsetof(struct wiresum_options, name))
		return ws_fail(EINVAL, "set the options' size to sizeof(struct wiresum_options)");
	if (options)
		memcpy(&given, options, MIN(options->size, sizeof(given)));
	if (require && strcmp(require, "xdp") != 0)
		return ws_fail(EINVAL, "WIRESUM_REQUIRE is '%s', but can only be 'xdp'", require);
	*settings = (struct ws_settings){
		.rank = given.rank,
		.ranks = given.ranks,
		.name = given.name ?: program_invocation_short_name,
		.allgather = given.allgather,
		.allgather_context = given.allgather_context,
		.controller = ws_env("WIRESUM_CONTROLLER", NULL),
		.token_file = ws_env("WIRESUM_TOKEN_FILE", WS_DEFAULT_TOKEN_FILE),
		.require_xdp = require != NULL,
	};
	if (strlen(settings->name) > WS_MAX_NAME_BYTES)
		return ws_fail(EINVAL, "a job's name has at most %d bytes", WS_MAX_NAME_BYTES);

	int status = read_ranks(settings) ?: read_timeout(given.timeout_seconds, settings);

	status = status ?: read_switch("WIRESUM_STATS", &settings->print_statistics);
	return status ?: read_switch("WIRESUM_REPRODUCIBLE", &settings->reproducible);
}
