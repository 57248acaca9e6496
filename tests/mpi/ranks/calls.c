/*
 * An MPI program that knows nothing of wiresum. Its arguments name scenarios. Each rank counts the
 * calls that should be offloaded and those that should not, for the test to hold against the
 * shim's.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/base.h"

#define CHECK(condition) check(condition, __LINE__)
#define THREADS 3
#define PAGE 4096

static int rank;
static int ranks;
static atomic_long ours;
static atomic_long theirs;

static void check(bool holds, int line)
{
	if (holds)
		return;
	fprintf(stderr, "rank %d: the check on line %d failed\n", rank, line);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void offload(const void *input, void *output, int count, MPI_Datatype type, MPI_Op op,
		    MPI_Comm comm)
{
	CHECK(MPI_Allreduce(input, output, count, type, op, comm) == MPI_SUCCESS);
	ours++;
}

static void leave_to_mpi(void *values, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
	CHECK(MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, comm) == MPI_SUCCESS);
	theirs++;
}

/* No order of float additions gets 1 from every element of this. */
static void sum_exactly(MPI_Comm comm, int count)
{
	float *values = ws_zeros(count, sizeof(*values));
	int place;
	int size;

	MPI_Comm_rank(comm, &place);
	MPI_Comm_size(comm, &size);
	for (int i = 0; i < count; i++) {
		const float addends[] = { size > 2 ? 1e30F : 0, (float)(i + 1), -1e30F, 0 };

		values[i] = addends[MIN((place + i) % size, 3)];
	}
	offload(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, comm);
	for (int i = 0; i < count; i++)
		CHECK(values[i] == (float)(i + 1));
	free(values);
}

static void sizes(void)
{
	static const int counts[] = { 0, 1, 25, 26, 361, 1024, 1025, 4099, 300001 };

	for (size_t i = 0; i < WS_COUNT_OF(counts); i++)
		sum_exactly(MPI_COMM_WORLD, counts[i]);
	MPI_Barrier(MPI_COMM_WORLD);
	ours++;
}

/* MPI_Reduce_local() is the reference, on values that neither round nor overflow. */
static void compare_with_mpi(MPI_Datatype type, MPI_Op op, const void *all)
{
	enum { COUNT = 5 };
	char wanted[COUNT * 16];
	char got[COUNT * 16];
	int bytes;

	MPI_Type_size(type, &bytes);
	memcpy(wanted, all, (size_t)COUNT * bytes);
	for (int other = 1; other < ranks; other++)
		MPI_Reduce_local((const char *)all + (size_t)other * bytes, wanted, COUNT, type,
				 op);
	offload((const char *)all + (size_t)rank * bytes, got, COUNT, type, op, MPI_COMM_WORLD);
	CHECK(!memcmp(got, wanted, (size_t)COUNT * bytes));
}

#define TRY_TYPE(c_type, mpi_type, op_count)                                                       \
	do {                                                                                       \
		c_type all[64];                                                                    \
                                                                                                   \
		for (int i = 0; i < 64; i++)                                                       \
			all[i] = (c_type)(i * 7 % 11 - ((c_type)-1 > 0 ? 0 : 5));                  \
		for (int i = 0; i < (op_count); i++)                                               \
			compare_with_mpi(mpi_type, ops[i], all);                                   \
	} while (0)

static void types_and_ops(void)
{
	const MPI_Op ops[] = { MPI_SUM, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR };
	const double pairs[32] = { 1, 2, 3, -4, 5, 6, -7, 8, 9, 10, 11, 12, 13 };

	TRY_TYPE(float, MPI_FLOAT, 3);
	TRY_TYPE(double, MPI_DOUBLE, 3);
	TRY_TYPE(signed char, MPI_SIGNED_CHAR, 6);
	TRY_TYPE(unsigned char, MPI_UNSIGNED_CHAR, 6);
	TRY_TYPE(short, MPI_SHORT, 6);
	TRY_TYPE(uint16_t, MPI_UINT16_T, 6);
	TRY_TYPE(int, MPI_INT, 6);
	TRY_TYPE(unsigned, MPI_UNSIGNED, 6);
	TRY_TYPE(long, MPI_LONG, 6);
	TRY_TYPE(unsigned long long, MPI_UNSIGNED_LONG_LONG, 6);
	compare_with_mpi(MPI_BYTE, MPI_BXOR, pairs);
	compare_with_mpi(MPI_C_DOUBLE_COMPLEX, MPI_SUM, pairs);
}

static void edges(void)
{
	unsigned top = rank ? 1 : UINT32_MAX;
	double number = rank == 1 ? NAN : (double)rank;

	for (int count = 1; count <= 9; count++) {
		int32_t values[9];

		for (int i = 0; i < count; i++)
			values[i] = rank ? rank == 1 : INT32_MAX;
		offload(MPI_IN_PLACE, values, count, rank ? MPI_INT : MPI_INT32_T, MPI_SUM,
			MPI_COMM_WORLD);
		CHECK(values[0] == INT32_MIN && values[count - 1] == INT32_MIN);
	}
	offload(MPI_IN_PLACE, &top, 1, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
	offload(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	CHECK(top == UINT32_MAX && isnan(number));
#if MPI_VERSION >= 4
	number = 1;
	MPI_Allreduce_c(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	CHECK(number == ranks);
	ours++;
#endif
}

static void add_pairs(void *input, void *output, int *count, MPI_Datatype *type)
{
	(void)type;
	for (int i = 0; i < 2 * *count; i++)
		((int *)output)[i] += ((int *)input)[i];
}

static void not_offloaded(void)
{
	int located[2] = { rank == 1 ? -5 : rank, rank };
	int pair[2] = { 1, 2 };
	long double wide = 1;
	int product = 2;
	int pending = 1;
	MPI_Datatype two_ints;
	MPI_Request request;
	MPI_Op own_op;

	MPI_Type_contiguous(2, MPI_INT, &two_ints);
	MPI_Type_commit(&two_ints);
	MPI_Op_create(add_pairs, true, &own_op);
	MPI_Iallreduce(MPI_IN_PLACE, &pending, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
	leave_to_mpi(located, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
	sum_exactly(MPI_COMM_WORLD, 10);
	leave_to_mpi(pair, 1, two_ints, own_op, MPI_COMM_WORLD);
	leave_to_mpi(&product, 1, MPI_INT, MPI_PROD, MPI_COMM_WORLD);
	leave_to_mpi(&wide, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	leave_to_mpi(&product, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(located[0] == -5 && located[1] == 1 && pair[1] == 2 * ranks);
	CHECK(product == 1 << ranks && wide == ranks && pending == ranks);
	MPI_Op_free(&own_op);
	MPI_Type_free(&two_ints);
}

static void communicators(void)
{
	int from_the_others = 0;
	MPI_Comm reversed;
	MPI_Comm half;
	MPI_Comm copy;
	MPI_Comm between;

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	sum_exactly(reversed, 1000);
	MPI_Comm_dup(reversed, &copy);
	MPI_Comm_free(&reversed);
	sum_exactly(half, 1000);
	sum_exactly(copy, 1000); /* and it is never freed */
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
	MPI_Allreduce(&(int){ 1 }, &from_the_others, 1, MPI_INT, MPI_SUM, between);
	theirs++;
	CHECK(from_the_others == ranks / 2);
	MPI_Comm_free(&between);
	MPI_Comm_free(&half);
}

static void *sum_many(void *comm)
{
	for (int i = 0; i < 40; i++)
		sum_exactly(*(MPI_Comm *)comm, i * 97);
	return NULL;
}

static void threads(void)
{
	pthread_t started[THREADS];
	MPI_Comm comms[THREADS];

	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, sum_many, &comms[i]);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(started[i], NULL);
		MPI_Comm_free(&comms[i]);
	}
}

/* Rank 1 comes to the all-reduce only once it has what rank 0, which is in it, has yet to send. */
static void pending_send(void)
{
	enum { BYTES = 16 << 20 };
	char *message = ws_zeros(1, BYTES);
	MPI_Request request;

	sum_exactly(MPI_COMM_WORLD, 1);
	if (rank == 0) {
		MPI_Isend(message, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
		sum_exactly(MPI_COMM_WORLD, 1);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else {
		if (rank == 1)
			MPI_Recv(message, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		sum_exactly(MPI_COMM_WORLD, 1);
	}
	free(message);
}

static void slow_rank(void)
{
	int product = 1;

	sum_exactly(MPI_COMM_WORLD, 1);
	leave_to_mpi(&product, 1, MPI_INT, MPI_PROD, MPI_COMM_WORLD);
	if (rank == 2)
		sleep(2);
	sum_exactly(MPI_COMM_WORLD, 1);
	leave_to_mpi(&product, 1, MPI_INT, MPI_PROD, MPI_COMM_WORLD);
}

static int open_files(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

static void churn(void)
{
	static MPI_Comm kept[300];
	int files = 0;

	for (int i = 0; i < 3000; i++) {
		MPI_Comm comm;

		MPI_Comm_split(MPI_COMM_WORLD, 0, rank * i % 7, &comm);
		sum_exactly(comm, i % 3 ? 3 : 40);
		MPI_Comm_free(&comm);
		files = i == 100 ? open_files() : files;
	}
	CHECK(open_files() <= files + 2 * ranks);
	for (size_t i = 0; i < WS_COUNT_OF(kept); i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &kept[i]);
		sum_exactly(kept[i], i % 100 ? 3 : 100000);
	}
}

/* After the churn, one that is busy. */
static void busy(void)
{
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	for (int i = 0; i < 40; i++)
		sum_exactly(comm, 200000);
	MPI_Comm_free(&comm);
}

/* Stands for a GPU: only MPI can reach this memory. */
static float *device;

int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
		  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
		  MPI_Comm comm, MPI_Status *status)
{
	__typeof__(PMPI_Sendrecv) *next = dlsym(RTLD_NEXT, "PMPI_Sendrecv");

	mprotect(device, PAGE, PROT_READ | PROT_WRITE);

	int code = next(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
			source, recvtag, comm, status);

	mprotect(device, PAGE, PROT_NONE);
	return code;
}

static void device_memory(void)
{
	device = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	device[99] = 2;
	if (rank % 2)
		mprotect(device, PAGE, PROT_NONE);
	offload(MPI_IN_PLACE, device, 100, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
	mprotect(device, PAGE, PROT_READ);
	CHECK(device[99] == 2 * (float)ranks);
}

static void print_error_of(MPI_Comm comm, int count, MPI_Datatype type, MPI_Op op)
{
	char text[MPI_MAX_ERROR_STRING];
	int values[100] = {};
	int length;

	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Error_string(MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, comm), text, &length);
	printf("error: %s\n", text);
	fflush(stdout);
}

/* As a communicator's first call, and as a later one. */
static void unequal_calls(void)
{
	for (int earlier_calls = 0; earlier_calls < 2; earlier_calls++) {
		for (int field = 0; field < 3; field++) {
			int odd = rank == 2 ? field : -1;
			MPI_Comm comm;

			MPI_Comm_dup(MPI_COMM_WORLD, &comm);
			if (earlier_calls)
				sum_exactly(comm, 1);
			print_error_of(comm, odd == 0 ? 0 : 100, odd == 1 ? MPI_INT : MPI_FLOAT,
				       odd == 2 ? MPI_MAX : MPI_SUM);
			MPI_Comm_free(&comm);
		}
	}
	print_error_of(MPI_COMM_WORLD, -1, MPI_INT, MPI_SUM);
}

static void half_offloaded(void)
{
	MPI_Allreduce(MPI_IN_PLACE, &(int){ 1 }, 1, MPI_INT, rank == 2 ? MPI_PROD : MPI_SUM,
		      MPI_COMM_WORLD);
}

static void whole_numbers(void)
{
	int sum = rank;

	leave_to_mpi(&sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CHECK(sum == ranks * (ranks - 1) / 2);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { SCENARIO(sizes),	    SCENARIO(types_and_ops),
			  SCENARIO(edges),	    SCENARIO(not_offloaded),
			  SCENARIO(communicators),  SCENARIO(threads),
			  SCENARIO(pending_send),   SCENARIO(slow_rank),
			  SCENARIO(churn),	    SCENARIO(busy),
			  SCENARIO(device_memory),  SCENARIO(unequal_calls),
			  SCENARIO(half_offloaded), SCENARIO(whole_numbers) };
	int provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	CHECK(provided == MPI_THREAD_MULTIPLE);
	for (int i = 1; i < argc; i++) {
		size_t which = 0;

		while (strcmp(argv[i], scenarios[which].name) != 0)
			CHECK(++which < WS_COUNT_OF(scenarios));
		scenarios[which].run();
	}
	printf("rank %d made %ld and %ld\n", rank, ours, theirs);
	return MPI_Finalize();
}
