#include "user/agent/watch.h"

#include <stdio.h>

#include "user/base/error.h"

/* Those of the hosts that are not among the others. */
static void change(const struct ws_engine *engine, json_t *hosts, const json_t *others,
		   bool is_wanted)
{
	const char *address;
	json_t *unused;

	json_object_foreach(hosts, address, unused) {
		struct ws_ip ip;

		if (!json_object_get(others, address) && ws_ip_parse(address, &ip) &&
		    ws_loader_watch(&engine->loader, &ip, is_wanted))
			fprintf(stderr, "%s\n", ws_error());
	}
}

void ws_watch_set(const struct ws_engine *engine, json_t **hosts, json_t *wanted)
{
	if (!engine->xdp)
		return;
	change(engine, *hosts, wanted, false);
	change(engine, wanted, *hosts, true);
	json_decref(*hosts);
	*hosts = json_incref(wanted);
}

json_t *ws_watch_take_flows(const struct ws_engine *engine)
{
	static struct ws_flow_key keys[WS_MOST_FLOWS];
	static uint64_t bytes[WS_MOST_FLOWS];
	uint32_t count = ws_loader_take_flows(&engine->loader, keys, bytes);
	json_t *flows = count ? json_array() : NULL;

	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(
			flows, json_pack("{so so so}", "from", ws_json_ip(&keys[i].from), "to",
					 ws_json_ip(&keys[i].to), "bytes", ws_json_u64(bytes[i])));
	return flows;
}
