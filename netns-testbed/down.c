/* `wiresum testbed down` */
#include <argp.h>

#include "netns-testbed/testbed.h"
#include "user/base/error.h"

int tb_tear_down(const struct tb_state *state)
{
	tb_stop_daemons(state);

	int status = tb_namespaces_delete(state);

	if (!status)
		tb_state_remove();
	return status;
}

int tb_down(int argc, char **argv)
{
	const struct argp parser = {
		.doc = "Stops the agents and removes the testbed, if one is up."
	};
	struct tb_state state;

	argp_parse(&parser, argc, argv, 0, NULL, NULL);

	int status = tb_state_load(&state);

	return status && status != -ENOENT ? status : tb_tear_down(&state);
}
