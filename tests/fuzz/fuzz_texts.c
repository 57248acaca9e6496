/* The other things that people write. The first byte says which the rest is. */
#include "tests/fuzz/fuzz.h"
#include "user/base/config.h"
#include "user/base/hostlist.h"
#include "user/base/units.h"
#include "user/cli/profile.h"
#include "user/proto/control.h"
#include "user/sim/trace.h"

static void parse_units(const char *text)
{
	ws_parse_count("it", text, 0, 1000, &(long){ 0 });
	ws_parse_bytes("it", text, &(uint64_t){ 0 });
	ws_parse_rate("it", text, &(uint64_t){ 0 });
	ws_parse_duration("it", text, &(int64_t){ 0 });
	ws_parse_percent("it", text, &(double){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	if (!bytes)
		return 0;

	const char *path = file_of(data + 1, bytes - 1);
	char *text = text_of(data + 1, bytes - 1);
	struct ws_profile profile = {};
	struct ws_hostlist hosts = {};
	struct ws_table table = {};
	char token[WS_TOKEN_BYTES];

	if (*data == 't')
		sim_read_trace(path, 1e11, &table);
	else if (*data == 'p')
		ws_profile_read(path, &profile);
	else if (*data == 'h')
		ws_hostlist_read(&hosts, path, 1);
	else if (*data == 'l')
		ws_hostlist_parse(&hosts, text, 2);
	else if (*data == 'c')
		ws_config_read(path);
	else if (*data == 'k')
		ws_read_token(path, token);
	else
		parse_units(text);
	ws_hostlist_free(&hosts);
	free(profile.layers);
	free(table.cells);
	free(text);
	return 0;
}
