/* `wiresum testbed` */
#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/command.h"

static const struct ws_command commands[] = {
	{ "up", tb_up, "build a cluster in network namespaces" },
	{ "run", tb_run, "run a job, with a rank on each host" },
	{ "mpirun", tb_mpirun, "the same, through Open MPI" },
	{ "exec", tb_exec_command, "run a command in one node" },
	{ "link", tb_link, "cut, slow down or capture one link" },
	{ "down", tb_down, "remove it all" },
	{ "mpi-rank", tb_mpi_rank, NULL },
};

int main(int argc, char **argv)
{
	return ws_run_command("wiresum testbed", commands, WS_COUNT_OF(commands), argc, argv);
}
