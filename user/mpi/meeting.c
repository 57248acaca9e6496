/* Lets a program that knows nothing of MPI find its peers under mpirun: see launcher.c. */
#include "user/base/base.h"
#include "user/mpi/shim.h"

int wiresum_mpi_allgather(void *unused, const void *mine, void *all, size_t bytes);

/* MPI_Finalize waits for every rank, which one that has failed must not. */
static void finalize(int exit_status, void *unused)
{
	int is_over;

	(void)unused;
	if (!exit_status && PMPI_Finalized(&is_over) == MPI_SUCCESS && !is_over)
		PMPI_Finalize();
}

int wiresum_mpi_allgather(void *unused, const void *mine, void *all, size_t bytes)
{
	int has_started;
	int threads;

	(void)unused;
	PMPI_Initialized(&has_started);
	if (!has_started) {
		if (ws_mpi_next.init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threads) !=
		    MPI_SUCCESS)
			return -ECOMM;
		on_exit(finalize, NULL);
	}
	return ws_mpi_allgather(&(MPI_Comm){ MPI_COMM_WORLD }, mine, all, bytes);
}
