/*
 * libwiresum-mpi.so takes MPI_Allreduce and MPI_Barrier. A call enters in entry.c, is described by
 * translate.c, and is sent on its way by routes.c: to libwiresum, to courier.c or back to MPI.
 */
#pragma once

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "user/client/mismatch.h"
#include "user/client/settings.h"

/* What a function returns for a call that MPI is to make. A failure is a negative errno. */
#define WS_FOR_MPI 1

struct ws_mpi_call {
	uint8_t type;
	uint8_t op; /* or WS_NOT_OURS, and then the rest is 0 */
	size_t count;
	size_t bytes;
	const void *input;
	void *output;
};

/* library.c: the MPI beneath. */

/* The functions that this library hides. */
extern struct ws_mpi_next {
	__typeof__(PMPI_Init) *init;
	__typeof__(PMPI_Init_thread) *init_thread;
	__typeof__(PMPI_Allreduce) *allreduce;
#if MPI_VERSION >= 4
	__typeof__(PMPI_Allreduce_c) *allreduce_c;
#endif
	__typeof__(PMPI_Barrier) *barrier;
} ws_mpi_next;

/* Fails if the program has another MPI than this was built for. */
int ws_mpi_check_library(void);
/* After MPI_Init, and before the rest. */
void ws_mpi_library_start(void);
void ws_mpi_library_stop(void);
/* Lets MPI get on with the program's pending messages. */
void ws_mpi_progress(void);
/* For memory that only MPI can reach, such as a GPU's. */
bool ws_mpi_is_foreign(const void *buffer);
int ws_mpi_copy(void *to, const void *from, size_t bytes);
/* Turns MPI's error code into a status, and a status into a call of the error handler. */
int ws_mpi_status(int code);
int ws_mpi_raise(MPI_Comm comm);
/* A wiresum_allgather whose context points to a communicator. */
int ws_mpi_allgather(void *comm, const void *mine, void *all, size_t bytes);

/* translate.c */

void ws_mpi_types_start(void);
/* It goes by type and op alone, which MPI requires to be the same on all ranks. */
struct ws_mpi_call ws_mpi_describe(const void *input, void *output, size_t count,
				   MPI_Datatype datatype, MPI_Op op);

/* routes.c */

extern struct ws_mpi_counts {
	_Atomic uint64_t joined;  /* calls through libwiresum */
	_Atomic uint64_t carried; /* calls through courier.c */
	_Atomic uint64_t passed;  /* to MPI */
	_Atomic uint64_t joins;
} ws_mpi_counts;

void ws_mpi_routes_start(const struct ws_settings *settings);
void ws_mpi_routes_stop(void);
int ws_mpi_route(MPI_Comm comm, const struct ws_mpi_call *call);

/* courier.c: exact sums over MPI's own messages, for a communicator that has not joined. */

/* The greatest vote wins. */
enum ws_vote { WS_VOTE_JOIN, WS_VOTE_NOT_NOW, WS_VOTE_MUST_JOIN, WS_VOTE_NEVER };

/*
 * The ranks compare their calls and vote. If that comes to WS_VOTE_NOT_NOW, as it does on one host,
 * this makes the call too, if it is ours.
 */
int ws_courier_call(MPI_Comm comm, const struct ws_mpi_call *call, enum ws_vote *vote);
