/*
 * Which way each communicator's calls go. A join takes milliseconds, sockets and slots, so a
 * process that makes many communicators joins only those that prove to be busy.
 */
#include <sys/resource.h>

#include "user/base/base.h"
#include "user/base/config.h"
#include "user/client/comm.h"
#include "user/mpi/shim.h"

#define FREE_JOINS 16
#define LIFE_PER_JOINING 50 /* beyond those, a process spends 2% of its life on unproven ones */
#define USE_PER_JOIN 10	    /* proven: its calls have taken as long as so many joins */
#define MOST_JOINED 64
#define FILES_BESIDE_RANKS 4

/* An attribute of the communicator, whose collective calls come from one thread at a time. */
struct route {
	LIST_ENTRY(route) link;
	int ranks;
	int rank;
	bool is_left_to_mpi;
	wiresum_comm *joined;
	int64_t carrying_ns;
};

struct ws_mpi_counts ws_mpi_counts;

static struct {
	int key;
	bool must_join;
	int64_t started_ns;
	long most_files;
	_Atomic int64_t joining_ns; /* and leaving */
	_Atomic int joined;
	_Atomic long files;
	_Atomic bool has_given_up;
	pthread_mutex_t lock;
	LIST_HEAD(, route) routes; /* that have joined */
} process = { .lock = PTHREAD_MUTEX_INITIALIZER };

static long files_for(const struct route *route)
{
	return FILES_BESIDE_RANKS + (route->rank ? 0 : route->ranks);
}

static void leave(struct route *route)
{
	int64_t start_ns = ws_now_ns();

	pthread_mutex_lock(&process.lock);
	LIST_REMOVE(route, link);
	pthread_mutex_unlock(&process.lock);
	wiresum_leave(route->joined);
	route->joined = NULL;
	process.joined--;
	process.files -= files_for(route);
	process.joining_ns += ws_now_ns() - start_ns;
}

static int forget(MPI_Comm comm, int key, void *value, void *unused)
{
	struct route *route = value;

	(void)comm, (void)key, (void)unused;
	if (route->joined)
		leave(route);
	free(route);
	return MPI_SUCCESS;
}

void ws_mpi_routes_start(const struct ws_settings *settings)
{
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	process.most_files = (long)(MIN(files.rlim_cur, INT32_MAX) / 4);
	/* The courier does not compress, and which calls it gets depends on the clock. */
	process.must_join = settings->require_xdp ||
			    (settings->compression && settings->reproducible);
	process.started_ns = ws_now_ns();
	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &process.key, NULL);
}

void ws_mpi_routes_stop(void)
{
	while (!LIST_EMPTY(&process.routes))
		leave(LIST_FIRST(&process.routes));
	PMPI_Comm_free_keyval(&process.key);
}

/* NULL for a handle that MPI does not know. */
static struct route *route_of(MPI_Comm comm)
{
	struct route *route;
	int is_inter;
	int found;

	if (PMPI_Comm_get_attr(comm, process.key, &route, &found) != MPI_SUCCESS)
		return NULL;
	if (found)
		return route;
	route = ws_zeros(1, sizeof(*route));
	PMPI_Comm_test_inter(comm, &is_inter);
	PMPI_Comm_size(comm, &route->ranks);
	PMPI_Comm_rank(comm, &route->rank);
	route->is_left_to_mpi = is_inter || route->ranks == 1;
	PMPI_Comm_set_attr(comm, process.key, route);
	return route;
}

static enum ws_vote vote_for(const struct route *route)
{
	int64_t joins = (int64_t)ws_mpi_counts.joins;

	if (process.must_join || route->ranks > WS_MAX_RANKS) /* the join says why it cannot */
		return WS_VOTE_MUST_JOIN;
	if (process.has_given_up)
		return WS_VOTE_NEVER;
	if (process.joined >= MOST_JOINED ||
	    (process.joined && process.files + files_for(route) > process.most_files))
		return WS_VOTE_NOT_NOW;
	if (joins < FREE_JOINS || route->carrying_ns > USE_PER_JOIN * process.joining_ns / joins ||
	    LIFE_PER_JOINING * process.joining_ns < ws_now_ns() - process.started_ns)
		return WS_VOTE_JOIN;
	return WS_VOTE_NOT_NOW;
}

static int join(MPI_Comm comm, struct route *route)
{
	const struct wiresum_options options = {
		.size = sizeof(options),
		.rank = route->rank,
		.ranks = route->ranks,
		.timeout_seconds = ws_setting("WIRESUM_TIMEOUT", NULL) ? 0 : -1,
		.allgather = ws_mpi_allgather,
		.allgather_context = &comm,
		.fallback = "MPI",
		.while_waiting = ws_mpi_progress,
	};
	int64_t start_ns = ws_now_ns();
	int status = wiresum_join(&options, &route->joined);

	if (status == -EOPNOTSUPP) {
		route->is_left_to_mpi = true;
		process.has_given_up |= route->ranks <= WS_MAX_RANKS;
		return 0;
	}
	if (status)
		return status;
	pthread_mutex_lock(&process.lock);
	LIST_INSERT_HEAD(&process.routes, route, link);
	pthread_mutex_unlock(&process.lock);
	process.joined++;
	process.files += files_for(route);
	process.joining_ns += ws_now_ns() - start_ns;
	ws_mpi_counts.joins++;
	return 0;
}

static int pass_to_mpi(const struct route *route)
{
	if (route->joined)
		ws_diversion_note(route->joined);
	ws_mpi_counts.passed++;
	return WS_FOR_MPI;
}

static int send_on(MPI_Comm comm, struct route *route, const struct ws_mpi_call *call)
{
	if (!route->joined) {
		enum ws_vote vote = vote_for(route);
		int64_t start_ns = ws_now_ns();
		int status = ws_courier_call(comm, call, &vote);

		route->carrying_ns += ws_now_ns() - start_ns;
		if (!status && vote == WS_VOTE_NOT_NOW && call->op != WS_NOT_OURS) {
			ws_mpi_counts.carried++;
			return 0;
		}
		route->is_left_to_mpi = !status && vote == WS_VOTE_NEVER;
		if (!status && (vote == WS_VOTE_JOIN || vote == WS_VOTE_MUST_JOIN))
			status = join(comm, route);
		if (status)
			return status;
	}
	if (!route->joined || call->op == WS_NOT_OURS)
		return pass_to_mpi(route);
	ws_mpi_counts.joined++;
	if (call->op == WS_BARRIER)
		return wiresum_barrier(route->joined);
	return wiresum_allreduce(route->joined, call->input, call->output, call->count, call->type,
				 call->op);
}

/* One rank's buffer may be on a GPU while another's is not, so that must not decide the way. */
static int send_a_copy(MPI_Comm comm, struct route *route, const struct ws_mpi_call *call)
{
	struct ws_mpi_call copy = *call;

	copy.input = copy.output = malloc(call->bytes);
	if (!copy.output)
		return ws_fail(ENOMEM, "no memory for a copy of %zu bytes", call->bytes);

	int status = ws_mpi_copy(copy.output, call->input, call->bytes);

	status = status ?: send_on(comm, route, &copy);
	status = status ?: ws_mpi_copy(call->output, copy.output, call->bytes);
	free(copy.output);
	return status;
}

int ws_mpi_route(MPI_Comm comm, const struct ws_mpi_call *call)
{
	struct route *route = route_of(comm);

	if (!route)
		return WS_FOR_MPI;
	if (route->is_left_to_mpi)
		return pass_to_mpi(route);
	if (call->bytes && (ws_mpi_is_foreign(call->input) ||
			    (call->output != call->input && ws_mpi_is_foreign(call->output))))
		return send_a_copy(comm, route, call);
	return send_on(comm, route, call);
}
