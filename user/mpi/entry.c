/*
 * The functions that a program calls. Each has its PMPI_ name too, since that is what the Fortran
 * bindings and profilers call.
 */
#include <sched.h>
#include <stdio.h>

#include "maps/wire.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/mpi/shim.h"

#define ALSO_AS_MPI(name) __typeof__(PMPI_##name) MPI_##name __attribute__((alias("PMPI_" #name)))
#define ROLL_CALL_NS (60 * WS_SECOND)

static struct ws_settings settings = { .options.fallback = "MPI" };
static bool is_on;

static int stop(MPI_Comm self, int key, void *value, void *unused)
{
	int rank;

	(void)self, (void)key, (void)value, (void)unused;
	is_on = false;
	ws_mpi_routes_stop();
	ws_mpi_library_stop();
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (settings.print_statistics)
		fprintf(stderr,
			"wiresum: rank %d: %ju MPI calls offloaded, %ju summed over MPI's messages and "
			"%ju left to MPI; %ju communicators joined\n",
			rank, (uintmax_t)ws_mpi_counts.joined, (uintmax_t)ws_mpi_counts.carried,
			(uintmax_t)ws_mpi_counts.passed, (uintmax_t)ws_mpi_counts.joins);
	return MPI_SUCCESS;
}

/* A rank that lacks the shim would leave the others' first call waiting for ever. */
static int ask_if_any_is_disabled(int *any)
{
	int64_t deadline_ns = ws_deadline(MIN(settings.timeout_ns ?: WS_NEVER, ROLL_CALL_NS));
	MPI_Request request;
	int is_done = 0;

	*any = settings.is_disabled;

	int code = PMPI_Iallreduce(MPI_IN_PLACE, any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
				   &request);

	while (code == MPI_SUCCESS && !is_done) {
		if (ws_now_ns() > deadline_ns)
			return ws_fail(ETIMEDOUT,
				       "some ranks have not loaded libwiresum-mpi.so: give "
				       "LD_PRELOAD to all, as mpirun's -x or -genv does");
		code = PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
		sched_yield();
	}
	return ws_mpi_status(code);
}

static int start(int code)
{
	int is_disabled = 0;
	int key;

	if (code != MPI_SUCCESS)
		return code;
	if (ws_exit_status(ws_settings_read(&settings) ?: ask_if_any_is_disabled(&is_disabled)))
		return PMPI_Abort(MPI_COMM_WORLD, 1);
	if (is_disabled)
		return code;
	ws_mpi_library_start();
	ws_mpi_types_start();
	ws_mpi_routes_start(&settings);
	/* MPI_Finalize deletes these first, and the earliest of them last. */
	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
	PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	PMPI_Comm_free_keyval(&key);
	is_on = true;
	return code;
}

/* With another MPI's handles, no call is safe: not even MPI_Abort. */
static void insist_on_our_mpi(void)
{
	if (ws_exit_status(ws_mpi_check_library()))
		exit(1);
}

int PMPI_Init(int *argc, char ***argv)
{
	insist_on_our_mpi();
	return start(ws_mpi_next.init(argc, argv));
}
ALSO_AS_MPI(Init);

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	insist_on_our_mpi();
	return start(ws_mpi_next.init_thread(argc, argv, required, provided));
}
ALSO_AS_MPI(Init_thread);

/* Returns whether the call has been made, and then gives MPI's code for how it went. */
static bool take(MPI_Comm comm, const struct ws_mpi_call *call, int *code)
{
	int status = comm == MPI_COMM_NULL ? WS_FOR_MPI : ws_mpi_route(comm, call);

	*code = status < 0 ? ws_mpi_raise(comm) : MPI_SUCCESS;
	return status != WS_FOR_MPI;
}

static bool take_allreduce(const void *input, void *output, MPI_Count count, MPI_Datatype datatype,
			   MPI_Op op, MPI_Comm comm, int *code)
{
	/* MPI refuses these with its own errors. */
	if (!is_on || count < 0 || count > PTRDIFF_MAX / 16 || output == MPI_IN_PLACE)
		return false;

	struct ws_mpi_call call = ws_mpi_describe(input, output, count, datatype, op);

	return (!call.bytes || (call.input && call.output)) && take(comm, &call, code);
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		   MPI_Comm comm)
{
	int code;

	if (take_allreduce(sendbuf, recvbuf, count, datatype, op, comm, &code))
		return code;
	return ws_mpi_next.allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}
ALSO_AS_MPI(Allreduce);

#if MPI_VERSION >= 4
int PMPI_Allreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
		     MPI_Op op, MPI_Comm comm)
{
	int code;

	if (take_allreduce(sendbuf, recvbuf, count, datatype, op, comm, &code))
		return code;
	return ws_mpi_next.allreduce_c(sendbuf, recvbuf, count, datatype, op, comm);
}
ALSO_AS_MPI(Allreduce_c);
#endif

int PMPI_Barrier(MPI_Comm comm)
{
	static const struct ws_mpi_call call = { .type = WS_UINT8, .op = WS_BARRIER };
	int code;

	return is_on && take(comm, &call, &code) ? code : ws_mpi_next.barrier(comm);
}
ALSO_AS_MPI(Barrier);
