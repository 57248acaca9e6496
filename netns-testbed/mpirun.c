/* `wiresum testbed mpirun`: Open MPI runs in the head node, and each rank moves to its host. */
#include <argp.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/units.h"

#define HOSTS_VARIABLE "WIRESUM_TESTBED_HOSTS"

/* As variables, so that the caller's own settings and arguments win. */
static const char *const defaults[][2] = {
	{ "OMPI_ALLOW_RUN_AS_ROOT", "1" },
	{ "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1" },
	{ "OMPI_MCA_rmaps_base_oversubscribe", "1" },
	{ "OMPI_MCA_hwloc_base_binding_policy", "none" },
	{ "OMPI_MCA_mpi_yield_when_idle", "1" },
	{ "OMPI_MCA_pml", "ob1" },
	{ "OMPI_MCA_btl", "tcp,self" }, /* shared memory would go round the wires */
	{ "OMPI_MCA_btl_tcp_if_include", TB_HOST_INTERFACE },
	{ "PMIX_MCA_ptl_tcp_remote_connections", "1" },
};

static const struct argp_option options[] = {
	{ "hosts", 'h', "LIST", 0, "The hosts, in rank order, such as h0,h3 (all)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)state;
	return key == 'h' ? setenv(HOSTS_VARIABLE, value, 1) : ARGP_ERR_UNKNOWN;
}

static int load_hosts(struct tb_state *state, int hosts[TB_MAX_NODES])
{
	return tb_state_load(state) ?: tb_parse_hosts(state, getenv(HOSTS_VARIABLE), hosts);
}

int tb_mpirun(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "-- MPIRUN-ARGUMENT...",
		.doc = "Runs Open MPI's mpirun with a rank on each host. More ranks "
		       "than hosts go round them."
	};
	struct tb_state state;
	int hosts[TB_MAX_NODES];
	char text[32];
	int first;

	unsetenv(HOSTS_VARIABLE);
	argp_parse(&parser, argc, argv, 0, &first, NULL);

	int count = load_hosts(&state, hosts);
	int status = count < 0 ? count : tb_move_into(&state, state.head);

	if (status)
		return status;
	for (size_t i = 0; i < WS_COUNT_OF(defaults); i++)
		setenv(defaults[i][0], defaults[i][1], 0);
	setenv("PMIX_MCA_ptl_tcp_if_include", state.head_interface, 0);
	snprintf(text, sizeof(text), "localhost:%d", count);
	setenv("OMPI_MCA_orte_default_dash_host", text, 0);
	setenv("OMPI_MCA_orte_fork_agent", "wiresum-testbed mpi-rank", 1);
	argv[first - 1] = "mpirun";
	return tb_exec(argv + first - 1);
}

int tb_mpi_rank(int argc, char **argv)
{
	struct tb_state state;
	int hosts[TB_MAX_NODES];
	int count = load_hosts(&state, hosts);
	long rank;

	(void)argc;
	if (count < 1)
		return count;
	return ws_parse_count("OMPI_COMM_WORLD_RANK", ws_env("OMPI_COMM_WORLD_RANK", ""), 0, INT_MAX, &rank) ?:
		       tb_enter(state.nodes[hosts[rank % count]].name) ?:
									 tb_exec(argv + 1);
}
