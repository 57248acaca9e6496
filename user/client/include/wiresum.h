/*
 * libwiresum: exact all-reduce, summed in the network.
 *
 * Functions return 0 or a negative errno; wiresum_last_error() then has the cause. Every rank must
 * make the same calls in the same order. A call that fails ends its communicator: later calls on
 * it fail alike, and the call's output buffer holds no defined value. A call that is refused for
 * its arguments (-EINVAL) ends nothing.
 *
 * Any thread may use a communicator, but none may while another leaves it. A forked child cannot
 * use its parent's.
 */
#ifndef WIRESUM_H
#define WIRESUM_H

#include <stddef.h>
#include <stdint.h>

#define WIRESUM_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wiresum_comm wiresum_comm;
typedef struct wiresum_request wiresum_request;

enum wiresum_type {
	WIRESUM_FLOAT32,
	WIRESUM_FLOAT64,
	WIRESUM_FLOAT16,
	WIRESUM_BFLOAT16,
	WIRESUM_INT8,
	WIRESUM_UINT8,
	WIRESUM_INT16,
	WIRESUM_UINT16,
	WIRESUM_INT32,
	WIRESUM_UINT32,
	WIRESUM_INT64,
	WIRESUM_UINT64
};

/* AVG is for floating-point types; AND, OR and XOR are for integers. */
enum wiresum_op {
	WIRESUM_SUM,
	WIRESUM_AVG,
	WIRESUM_MIN,
	WIRESUM_MAX,
	WIRESUM_AND,
	WIRESUM_OR,
	WIRESUM_XOR
};

/* Fills `all` with each rank's `bytes` from `mine`, in rank order. Returns 0 on success. */
typedef int wiresum_allgather(void *context, const void *mine, void *all, size_t bytes);

struct wiresum_options {
	size_t size; /* sizeof(struct wiresum_options): later versions may add fields */
	int rank;
	int ranks;	  /* 0 takes both from the launcher: torchrun, mpirun or srun */
	const char *name; /* in `wiresum show`; NULL for the program's */
	/* For the join and for each call. 0 is WIRESUM_TIMEOUT or 30 minutes; below 0 is none. */
	double timeout_seconds;
	/* How the ranks find each other. With NULL they go by the launcher. */
	wiresum_allgather *allgather;
	void *allgather_context;
	/*
	 * The name of another library that the caller can use, or NULL. It needs `allgather`. Where
	 * wiresum is disabled or cannot run, every rank's join then returns -EOPNOTSUPP.
	 */
	const char *fallback;
	/* A thread that waits long for a call keeps calling this, unless it is NULL. */
	void (*while_waiting)(void);
	const char *compression; /* "none", "bf16" or "int8"; NULL for WIRESUM_COMPRESS */
};

enum wiresum_path {
	WIRESUM_PATH_ALONE, /* a job of one rank */
	WIRESUM_PATH_XDP,   /* an aggregator sums in XDP, all of a tensor or its share */
	WIRESUM_PATH_HOSTS, /* the ranks share the sums out */
	WIRESUM_PATH_AGENT  /* an agent sums in userspace */
};

struct wiresum_statistics {
	uint64_t path;	      /* an enum wiresum_path: the one in use now */
	uint64_t calls;	      /* completed, barriers included */
	uint64_t bytes;	      /* of those calls' tensors */
	uint64_t xdp_chunks;  /* results that an aggregator summed in XDP */
	uint64_t host_chunks; /* results that a rank or an agent summed in userspace */
	uint64_t repeats;     /* chunks sent again */
	uint64_t queries;     /* times that it asked after a chunk */
	uint64_t damaged;     /* packets received with a bad checksum */
	uint64_t plans;	      /* that it has used: one more for each change or failover */
	uint64_t levels;      /* the most in any of their trees: each rounds once */
	uint64_t waited_ns;   /* for its calls' first results: the slowest rank has the least */
	uint64_t zero_bytes;  /* of tensors, that were zero on all ranks and were not sent */
};

/* All ranks join together, and succeed or fail together. `options` may be NULL. */
int wiresum_join(const struct wiresum_options *options, wiresum_comm **joined);
/* Cancels unfinished calls, waits until the other ranks have their results, and frees `comm`. */
void wiresum_leave(wiresum_comm *comm);
/* Fails the unfinished calls and all later ones, on every rank, with this reason. */
void wiresum_abort(wiresum_comm *comm, const char *reason);

int wiresum_rank(const wiresum_comm *comm);
int wiresum_ranks(const wiresum_comm *comm);
/* "none", "bf16" or "int8". */
const char *wiresum_compression(const wiresum_comm *comm);
/* For later calls; below 0 is none. */
void wiresum_set_timeout(wiresum_comm *comm, double seconds);
/* `size` is sizeof(*statistics). */
void wiresum_statistics(wiresum_comm *comm, struct wiresum_statistics *statistics, size_t size);

/* `input` may be `output`, but they may not overlap otherwise. Neither need be aligned. */
int wiresum_allreduce(wiresum_comm *comm, const void *input, void *output, size_t count,
		      enum wiresum_type type, enum wiresum_op op);
int wiresum_barrier(wiresum_comm *comm);
/*
 * Call it before each SUM or AVG of a tensor that comes again and again, as gradients do. It adds
 * `errors` to the values that are not zero, and leaves there what compression will take from those.
 * `errors` has a float for each value, and starts as zeros.
 */
int wiresum_feed_back(const wiresum_comm *comm, void *values, float *errors, size_t count,
		      enum wiresum_type type);

/*
 * These start a call, which a thread of the library's carries on. The buffers are the library's
 * until it is done. Calls finish in the order in which they were started.
 */
int wiresum_allreduce_start(wiresum_comm *comm, const void *input, void *output, size_t count,
			    enum wiresum_type type, enum wiresum_op op, wiresum_request **request);
int wiresum_barrier_start(wiresum_comm *comm, wiresum_request **request);
/* Nonzero if wiresum_wait() would return at once. */
int wiresum_done(const wiresum_request *request);
/* Returns the call's status and frees the request. Each request needs exactly one wait. */
int wiresum_wait(wiresum_request *request);

/* The cause of this thread's last failure. */
const char *wiresum_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
