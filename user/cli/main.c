/* `wiresum` needs no libbpf: the commands that do are programs of their own. */
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/command.h"
#include "user/base/error.h"
#include "user/cli/commands.h"

static int run_sibling(const char *name, char **argv)
{
	char path[PATH_MAX];
	int status = ws_beside_program(name, path);

	if (status)
		return status;
	execv(path, argv);
	return ws_fail_errno("cannot run %s", path);
}

static int agent(int argc, char **argv)
{
	(void)argc;
	return run_sibling("wiresum-agent", argv);
}

static int testbed(int argc, char **argv)
{
	(void)argc;
	return run_sibling("wiresum-testbed", argv);
}

static const struct ws_command commands[] = {
	{ "show", ws_show, "aggregators, jobs, slots and drops (the default)" },
	{ "agent", agent, "sum gradients on this box" },
	{ "bench", ws_bench, "time and check all-reduce; run it on every rank" },
	{ "testbed", testbed, "an emulated cluster in network namespaces" },
};

int main(int argc, char **argv)
{
	char *just_show[] = { argv[0], "show", NULL };

	return ws_run_command("wiresum", commands, WS_COUNT_OF(commands), MAX(argc, 2),
			      argc > 1 ? argv : just_show);
}
