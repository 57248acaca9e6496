#include "user/client/settings.h"

#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/client/launcher.h"
#include "user/proto/control.h"
#include "user/proto/networks.h"

#define CENTURY_SECONDS 3e9

int64_t ws_timeout_ns(double seconds)
{
	return seconds >= 0 && seconds < CENTURY_SECONDS ? (int64_t)(seconds * WS_SECOND) :
							   WS_NEVER;
}

int ws_settings_take_options(struct ws_settings *settings, const struct wiresum_options *options)
{
	struct wiresum_options *given = &settings->options;

	*settings = (struct ws_settings){};
	if (options && options->size < offsetof(struct wiresum_options, name))
		return ws_fail(EINVAL, "set the options' size to sizeof(struct wiresum_options)");
	if (options)
		memcpy(given, options, MIN(options->size, sizeof(*given)));
	given->name = given->name ?: program_invocation_short_name;
	if (strlen(given->name) > WS_MAX_NAME_BYTES)
		return ws_fail(EINVAL, "a job's name has at most %d bytes", WS_MAX_NAME_BYTES);
	if (given->fallback && !given->allgather)
		return ws_fail(EINVAL, "a join with a fallback needs an all-gather");
	if (!given->ranks)
		return ws_launcher_read(given);
	if (given->rank < 0 || given->rank >= given->ranks)
		return ws_fail(EINVAL, "there is no rank %d in a job of %d", given->rank,
			       given->ranks);
	return 0;
}

static int read_timeout(struct ws_settings *settings)
{
	int status = ws_parse_duration("WIRESUM_TIMEOUT", ws_setting("WIRESUM_TIMEOUT", "30m"),
				       &settings->timeout_ns);

	if (settings->options.timeout_seconds != 0)
		settings->timeout_ns = ws_timeout_ns(settings->options.timeout_seconds);
	else if (!settings->timeout_ns)
		settings->timeout_ns = WS_NEVER;
	return status;
}

static int read_switch(const char *name, bool *is_on)
{
	long value = 0;
	int status = ws_parse_count(name, ws_setting(name, "0"), 0, 1, &value);

	*is_on = !status && value;
	return status;
}

static int read_ports(struct ws_ports *ports)
{
	const char *text = ws_setting("WIRESUM_PORTS", NULL);
	char *end;

	if (!text)
		return 0;

	long first = strtol(text, &end, 10);
	long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

	if (*end || first < 1 || first > last || last > UINT16_MAX)
		return ws_fail(EINVAL, "WIRESUM_PORTS is '%s', not a range such as 7500-7599",
			       text);
	*ports = (struct ws_ports){ first, last };
	return 0;
}

static int read_compression(const char *given, enum ws_compression *compression)
{
	const char *name =
		given ?: ws_setting("WIRESUM_COMPRESS", ws_compression_names[WS_UNCOMPRESSED]);

	for (*compression = 0; *compression < WS_COMPRESSIONS; ++*compression) {
		if (!strcmp(name, ws_compression_names[*compression]))
			return 0;
	}
	return ws_fail(EINVAL, "%s is '%s', not bf16, int8 or none",
		       given ? "the compression" : "WIRESUM_COMPRESS", name);
}

static int read_interface(struct ws_network *network)
{
	const char *names = ws_setting("WIRESUM_IFACE", NULL);

	if (names && ws_choose_network(names, network))
		return ws_fail(EINVAL, "WIRESUM_IFACE is '%s', but %s", names, ws_error());
	return 0;
}

int ws_settings_read(struct ws_settings *settings)
{
	const char *require = ws_setting("WIRESUM_REQUIRE", NULL);
	int status = read_switch("WIRESUM_DISABLE", &settings->is_disabled);

	if (settings->is_disabled && settings->options.fallback) /* whatever else is wrong */
		return 0;
	status = status ?: ws_config_check();
	if (!status && require && strcmp(require, "xdp") != 0)
		return ws_fail(EINVAL, "WIRESUM_REQUIRE is '%s', but can only be 'xdp'", require);
	settings->require_xdp = require && !settings->is_disabled;
	settings->controller = ws_setting("WIRESUM_CONTROLLER", NULL);
	settings->token_file = ws_setting("WIRESUM_TOKEN_FILE", WS_DEFAULT_TOKEN_FILE);
	status = status ?: read_timeout(settings);
	status = status ?: read_ports(&settings->ports);
	status = status ?: read_compression(settings->options.compression, &settings->compression);
	status = status ?: read_interface(&settings->network);
	status = status ?: read_switch("WIRESUM_STATS", &settings->print_statistics);
	return status ?: read_switch("WIRESUM_REPRODUCIBLE", &settings->reproducible);
}
