#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/mpi/shim.h"

#define WITNESS "PMPI_Comm_rank" /* every MPI defines it, and no tool does */
#define LONGEST_COPY (1 << 30)

struct ws_mpi_next ws_mpi_next;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Comm own_world; /* MPICH makes no progress for a communicator of one */
static int own_rank;
static int error_code;

__attribute__((constructor)) static void find_next(void)
{
	ws_mpi_next.init = dlsym(RTLD_NEXT, "PMPI_Init");
	ws_mpi_next.init_thread = dlsym(RTLD_NEXT, "PMPI_Init_thread");
	ws_mpi_next.allreduce = dlsym(RTLD_NEXT, "PMPI_Allreduce");
#if MPI_VERSION >= 4
	ws_mpi_next.allreduce_c = dlsym(RTLD_NEXT, "PMPI_Allreduce_c");
#endif
	ws_mpi_next.barrier = dlsym(RTLD_NEXT, "PMPI_Barrier");
}

static const char *file_with(const void *address)
{
	Dl_info info;

	return address && dladdr(address, &info) ? info.dli_fname : NULL;
}

/* The MPI that a loaded file is or links to, or NULL. */
static const char *mpi_of(const char *file)
{
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
	const char *mpi = handle ? file_with(dlsym(handle, WITNESS)) : NULL;

	if (handle)
		dlclose(handle);
	return mpi;
}

int ws_mpi_check_library(void)
{
	const char *shim = file_with(&ws_mpi_next);
	const char *ours = mpi_of(shim);
	struct link_map *loaded = NULL;

	dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &loaded);
	for (; ours && loaded; loaded = loaded->l_next) {
		const char *theirs = *loaded->l_name ? mpi_of(loaded->l_name) : NULL;

		if (theirs && strcmp(theirs, ours) != 0)
			return ws_fail(
				ELIBBAD,
				"%s was built for %s, but this program uses %s: preload the build "
				"for that MPI (libwiresum-openmpi.so or libwiresum-mpich.so), or "
				"make one with MPICC=",
				basename(shim), basename(ours), basename(theirs));
	}
	return 0;
}

void ws_mpi_library_start(void)
{
	PMPI_Comm_dup(MPI_COMM_WORLD, &own_world);
	PMPI_Comm_rank(own_world, &own_rank);
}

void ws_mpi_library_stop(void)
{
	PMPI_Comm_free(&own_world);
}

/* A probe that finds a message does nothing more, so it looks where none ever comes. */
void ws_mpi_progress(void)
{
	int found;

	PMPI_Iprobe(MPI_ANY_SOURCE, 1, own_world, &found, MPI_STATUS_IGNORE);
}

/* The kernel reads a signal mask before it refuses the request, and reports a fault safely. */
bool ws_mpi_is_foreign(const void *buffer)
{
	return syscall(SYS_rt_sigprocmask, -1, (uintptr_t)buffer & -8UL, NULL, 8) &&
	       errno == EFAULT;
}

int ws_mpi_copy(void *to, const void *from, size_t bytes)
{
	int code = MPI_SUCCESS;

	pthread_mutex_lock(&lock);
	for (size_t at = 0; at < bytes && code == MPI_SUCCESS; at += LONGEST_COPY) {
		int piece = (int)MIN(bytes - at, LONGEST_COPY);

		code = PMPI_Sendrecv((const char *)from + at, piece, MPI_BYTE, own_rank, 0,
				     (char *)to + at, piece, MPI_BYTE, own_rank, 0, own_world,
				     MPI_STATUS_IGNORE);
	}
	pthread_mutex_unlock(&lock);
	return ws_mpi_status(code);
}

int ws_mpi_status(int code)
{
	char text[MPI_MAX_ERROR_STRING];
	int length;

	if (code == MPI_SUCCESS)
		return 0;
	PMPI_Error_string(code, text, &length);
	return ws_fail(ECOMM, "%s", text);
}

int ws_mpi_raise(MPI_Comm comm)
{
	char text[MPI_MAX_ERROR_STRING];
	MPI_Errhandler handler;

	snprintf(text, sizeof(text), "wiresum: %.*s", (int)sizeof(text) - 10, ws_error());
	pthread_mutex_lock(&lock);
	if (!error_code) {
		int error_class;

		PMPI_Add_error_class(&error_class);
		PMPI_Add_error_code(error_class, &error_code);
	}
	PMPI_Add_error_string(error_code, text);
	pthread_mutex_unlock(&lock);
	PMPI_Comm_get_errhandler(comm, &handler);
	if (handler == MPI_ERRORS_ARE_FATAL) /* MPI's own last words often go astray */
		fprintf(stderr, "wiresum: %s\n", ws_error());
	PMPI_Errhandler_free(&handler);
	PMPI_Comm_call_errhandler(comm, error_code);
	return error_code;
}

int ws_mpi_allgather(void *comm, const void *mine, void *all, size_t bytes)
{
	return ws_mpi_status(PMPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
					    *(MPI_Comm *)comm));
}
