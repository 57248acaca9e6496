/* `wiresum` needs no libbpf and no solver: the commands that do are programs of their own. */
#include <stdio.h>
#include <unistd.h>
#include <wiresum.h>

#include "maps/wire.h"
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
	if (errno == ENOENT)
		return ws_fail(ENOENT,
			       "%s is not installed here: it comes with `make install` and "
			       "the wiresum-agent package, but not with pip",
			       name);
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

static int sim(int argc, char **argv)
{
	(void)argc;
	return run_sibling("wiresum-sim", argv);
}

static int version(int argc, char **argv)
{
	(void)argc, (void)argv;
	printf("wiresum %s, protocol %d\n", WIRESUM_VERSION, WS_VERSION);
	return 0;
}

static const struct ws_command commands[] = {
	{ "show", ws_show, "aggregators, jobs, slots and drops (the default)" },
	{ "top", ws_top, "a live view of jobs and links" },
	{ "graph", ws_graph, "the fabric, its load and the trees, for Graphviz" },
	{ "agent", agent, "sum gradients on this box" },
	{ "doctor", ws_doctor, "what this box or network can do, and the gain to expect" },
	{ "bench", ws_bench, "time and check all-reduce; run it on every rank" },
	{ "route", ws_route, "hold any job's flows to spines where they do not collide" },
	{ "place", ws_place, "reserve the hosts and links on which a job should run" },
	{ "token", ws_token, "give a job a token that reaches only itself" },
	{ "testbed", testbed, "an emulated cluster in network namespaces" },
	{ "sim", sim, "the planners, on a simulated network of any size" },
	{ "--version", version, NULL },
};

int main(int argc, char **argv)
{
	char *just_show[] = { argv[0], "show", NULL };

	return ws_run_command("wiresum", commands, WS_COUNT_OF(commands), MAX(argc, 2),
			      argc > 1 ? argv : just_show);
}
