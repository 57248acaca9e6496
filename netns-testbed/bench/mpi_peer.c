/* The sweep of `wiresum bench`, over plain MPI. It knows nothing of the shim. */
#include <mpi.h>

#include "user/base/error.h"
#include "user/base/names.h"
#include "user/cli/sweep.h"

static int allreduce(void *context, const void *input, void *output, size_t count,
		     enum ws_type type, enum ws_op op)
{
	const MPI_Datatype types[WS_TYPES] = {
		[WS_FLOAT32] = MPI_FLOAT,   [WS_FLOAT64] = MPI_DOUBLE,	[WS_INT8] = MPI_INT8_T,
		[WS_UINT8] = MPI_UINT8_T,   [WS_INT16] = MPI_INT16_T,	[WS_UINT16] = MPI_UINT16_T,
		[WS_INT32] = MPI_INT32_T,   [WS_UINT32] = MPI_UINT32_T, [WS_INT64] = MPI_INT64_T,
		[WS_UINT64] = MPI_UINT64_T,
	};

	(void)context;
	if (!types[type])
		return ws_fail(EINVAL, "the MPI peer does not sum %s", ws_type_names[type]);
	/* By default MPI ends the job on any error. */
	return MPI_Allreduce(input, output, (int)count, types[type],
			     op == WS_SUM ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	struct ws_sweep_subject subject = { .allreduce = allreduce };
	struct ws_sweep sweep;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &subject.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &subject.ranks);

	int status = ws_sweep_parse(argc, argv, NULL, NULL, &sweep) ?:
								      ws_sweep_run(&sweep, &subject);

	MPI_Finalize();
	return ws_exit_status(status);
}
