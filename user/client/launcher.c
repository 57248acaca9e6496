#include "user/client/launcher.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/hostlist.h"
#include "user/base/units.h"

#define STEPS_PER_JOB 16 /* that can start at once on one node */

static const struct ws_ports slurm_ports = { 20000, 29999 }; /* below the ephemeral range */

/* One may run inside a later one: torchrun or mpirun under Slurm. */
static const struct launcher {
	const char *sign;
	const char *rank;
	const char *ranks;
	const char *shim; /* the build of libwiresum-mpi.so that can talk to it */
} launchers[] = {
	{ "WORLD_SIZE", "RANK", "WORLD_SIZE", NULL },
	{ "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
	  "libwiresum-openmpi.so" },
	{ "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "libwiresum-mpich.so" },
	{ "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL },
};

static const struct launcher *find_launcher(void)
{
	for (size_t i = 0; i < WS_COUNT_OF(launchers); i++) {
		if (ws_env(launchers[i].sign, NULL) && ws_env(launchers[i].rank, NULL))
			return &launchers[i];
	}
	return NULL;
}

bool ws_launcher_is_present(void)
{
	return find_launcher();
}

/* mpirun tells a process where the others are only through MPI. */
static int borrow_allgather(const char *shim, struct wiresum_options *options)
{
	void *library = dlopen(shim, RTLD_NOW);

	options->allgather = library ? dlsym(library, "wiresum_mpi_allgather") : NULL;
	if (!options->allgather)
		return ws_fail(EINVAL,
			       "under mpirun, the ranks need MASTER_ADDR and MASTER_PORT, or %s",
			       dlerror());
	return 0;
}

int ws_launcher_read(struct wiresum_options *options)
{
	const struct launcher *launcher = find_launcher();
	long rank;
	long ranks;

	if (!launcher)
		return ws_fail(EINVAL, "RANK and WORLD_SIZE are not set: use a launcher, such as "
				       "torchrun, mpirun, srun or `wiresum testbed run`");
	if (ws_parse_count(launcher->ranks, ws_env(launcher->ranks, ""), 1, INT_MAX, &ranks) ||
	    ws_parse_count(launcher->rank, getenv(launcher->rank), 0, ranks - 1, &rank))
		return -EINVAL;
	options->rank = (int)rank;
	options->ranks = (int)ranks;
	if (!launcher->shim || options->allgather || ranks == 1 ||
	    (ws_env("MASTER_ADDR", NULL) && ws_env("MASTER_PORT", NULL)))
		return 0;
	return borrow_allgather(launcher->shim, options);
}

static int resolve_first(const char *nodes, uint16_t port, struct ws_endpoint *endpoint)
{
	struct ws_hostlist list = {};
	int status = ws_hostlist_parse(&list, nodes, 1);

	status = status ?: ws_resolve(list.count ? list.names[0] : "", port, endpoint);
	ws_hostlist_free(&list);
	return status;
}

static uint64_t number_in(const char *variable)
{
	return strtoull(ws_env(variable, "0"), NULL, 10);
}

int ws_launcher_find_place(struct ws_ports ports, struct ws_meeting_place *place)
{
	const char *nodes = ws_env("SLURM_STEP_NODELIST", NULL);
	const char *master_port = ws_env("MASTER_PORT", NULL);
	const char *master = ws_env("MASTER_ADDR", NULL);
	long port;

	if (!nodes && (!master || !master_port))
		return ws_fail(EINVAL, "the ranks cannot find each other: MASTER_ADDR and "
				       "MASTER_PORT are not set, and join was given no all-gather");
	*place = (struct ws_meeting_place){};
	if (master_port) {
		if (ws_parse_count("MASTER_PORT", master_port, 1, UINT16_MAX - 1, &port))
			return -EINVAL;
		port++; /* torchrun keeps MASTER_PORT itself for its store */
	} else {
		uint64_t job = number_in("SLURM_JOB_ID");
		uint64_t step = number_in("SLURM_STEP_ID");

		ports = ports.first ? ports : slurm_ports;
		port = ports.first +
		       (long)((job * STEPS_PER_JOB + step) % (ports.last - ports.first + 1));
		place->password = job << 32 | step;
	}
	return master ? ws_resolve(master, port, &place->endpoint) :
			resolve_first(nodes, port, &place->endpoint);
}
