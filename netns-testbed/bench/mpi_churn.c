/* Times a communicator's whole life: it is made, sums once and is freed. */
#include <mpi.h>
#include <stdio.h>

#define LIVES 5000

int main(int argc, char **argv)
{
	double sum = 0;
	int ranks;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	double start = MPI_Wtime();

	for (int i = 0; i < LIVES; i++) {
		MPI_Comm comm;

		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		MPI_Allreduce(&(double){ 1 }, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
		MPI_Comm_free(&comm);
	}
	if (rank == 0)
		printf("{\"seconds\": %.9f}\n", (MPI_Wtime() - start) / LIVES);
	return MPI_Finalize() || sum != ranks;
}
