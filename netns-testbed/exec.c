/* `wiresum testbed exec` */
#include <argp.h>

#include "netns-testbed/testbed.h"
#include "user/base/error.h"

int tb_exec_command(int argc, char **argv)
{
	const struct argp parser = { .args_doc = "NODE -- COMMAND...",
				     .doc = "Runs a command in a node, with WIRESUM_* set." };
	struct tb_state state;
	int first;

	argp_parse(&parser, argc, argv, 0, &first, NULL);
	if (first == argc)
		return ws_fail(EINVAL,
			       "name a node and a command: wiresum testbed exec h0 -- bash");

	int node = tb_state_load(&state) ?: tb_find_node(&state, argv[first]);

	return node < 0 ? node : tb_move_into(&state, node) ?: tb_exec(argv + first + 1);
}
