/* `wiresum testbed link` */
#include <argp.h>
#include <string.h>

#include "netns-testbed/testbed.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/topology/topology.h"

#define USAGE "NODE NODE down | up | rate RATE | capture FILE"

static int set_carrier(int link, const char *state)
{
	FILE *ip = tb_batch_open("ip");

	for (int end = 2 * link; ip && end < 2 * link + 2; end++)
		fprintf(ip, "link set %s %s\n", tb_inner_end(end).text, state);
	return tb_batch_close(ip);
}

static int set_rate(int number, struct ws_cable link, const char *rate)
{
	if (ws_parse_rate("the rate", rate, &link.rate_bps))
		return -EINVAL;

	FILE *tc = tb_batch_open("tc");

	if (tc)
		tb_shape(tc, number, &link);
	return tb_batch_close(tc);
}

static int act(const struct ws_fabric *fabric, int link, const char *verb, char *value)
{
	struct tb_interface wire = tb_inner_end(2 * link);

	if (!value && (!strcmp(verb, "down") || !strcmp(verb, "up")))
		return set_carrier(link, verb);
	if (value && !strcmp(verb, "rate"))
		return set_rate(link, fabric->links[link], value);
	if (value && !strcmp(verb, "capture"))
		return tb_exec((char *[]){ "tcpdump", "--immediate-mode", "-U", "-Z", "root", "-i",
					   wire.text, "-w", value, NULL });
	return ws_fail(EINVAL, "usage: wiresum testbed link " USAGE);
}

static int act_on_all(const struct ws_fabric *fabric, int one, int other, char **words)
{
	int status = ws_fail(ENOENT, "no link joins %s and %s", words[0], words[1]);

	WS_EACH_END(end, fabric, one) {
		if (ws_node_across(fabric, end) == other && (!status || status == -ENOENT))
			status = act(fabric, end / 2, words[2], words[3]);
	}
	return status;
}

int tb_link(int argc, char **argv)
{
	const struct argp parser = {
		.args_doc = USAGE,
		.doc = "Changes the wire between two nodes, and tells nobody. "
		       "`capture` writes its frames to a pcap file until it is interrupted."
	};
	struct ws_fabric fabric = {};
	struct tb_state state;
	int first;

	argp_parse(&parser, argc, argv, 0, &first, NULL);
	if (argc - first != 3 && argc - first != 4)
		return ws_fail(EINVAL, "usage: wiresum testbed link " USAGE);

	int one = tb_state_load(&state) ?: tb_find_node(&state, argv[first]);
	int other = one < 0 ? one : tb_find_node(&state, argv[first + 1]);
	int status = other < 0 ? other : tb_enter(TB_WIRES);

	status = status ?:
			  ws_topology_load(tb_file(TB_TOPOLOGY).text, (struct ws_cable){}, &fabric);
	if (!status && one == fabric.node_count)
		status = ws_fail(EINVAL, "the wires are not a node");
	status = status ?: act_on_all(&fabric, one, other, argv + first);
	ws_fabric_free(&fabric);
	return status;
}
