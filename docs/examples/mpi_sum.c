/* A plain MPI program. Only an exact sum of three or more ranks is sure to print 1. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	const float addends[] = { 1e30F, 1, -1e30F };
	float sum;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	sum = rank < 3 ? addends[rank] : 0;
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("the sum is %g\n", sum);
	return MPI_Finalize();
}
