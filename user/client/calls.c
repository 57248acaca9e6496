/* The public calls on a communicator: their arguments are checked here. */
#include <string.h>

#include "user/base/base.h"
#include "user/base/names.h"
#include "user/client/comm.h"

_Static_assert((int)WIRESUM_BFLOAT16 == WS_BFLOAT16 && (int)WIRESUM_UINT64 == WS_UINT64 &&
		       (int)WIRESUM_XOR == WS_XOR,
	       "the public numbers are those on the wire");

static int describe_allreduce(struct wiresum_request *request, wiresum_comm *comm,
			      const void *input, void *output, size_t count, unsigned type,
			      unsigned op)
{
	if (type >= WS_TYPES)
		return ws_fail(EINVAL, "there is no type %d", (int)type);
	if (op > WS_XOR)
		return ws_fail(EINVAL, "there is no op %d", (int)op);
	if (!ws_op_fits_type(op, type))
		return ws_fail(EINVAL, "%s is not defined for %s", ws_op_names[op],
			       ws_type_names[type]);
	if (count > PTRDIFF_MAX / ws_type_bytes(type))
		return ws_fail(EINVAL, "%zu elements cannot fit in memory", count);

	size_t bytes = count * ws_type_bytes(type);
	uintptr_t apart = MAX((uintptr_t)input, (uintptr_t)output) -
			  MIN((uintptr_t)input, (uintptr_t)output);

	if (bytes && (!input || !output))
		return ws_fail(EINVAL, "a buffer is NULL");
	if (apart && apart < bytes)
		return ws_fail(EINVAL, "the input and the output overlap without being the same");
	*request = (struct wiresum_request){
		.comm = comm, .tensor = { input, output, .bytes = bytes }, .type = type, .op = op
	};
	return 0;
}

static struct wiresum_request describe_barrier(wiresum_comm *comm)
{
	return (struct wiresum_request){ .comm = comm, .type = WS_UINT8, .op = WS_BARRIER };
}

static void start(struct wiresum_request *request, bool waits)
{
	struct wiresum_comm *comm = request->comm;

	if (comm->crew.ranks > 1) {
		ws_progress_start(request, waits);
		return;
	}
	if (request->tensor.bytes && request->tensor.input != request->tensor.output)
		memcpy(request->tensor.output, request->tensor.input, request->tensor.bytes);
	pthread_mutex_lock(&comm->lock);
	comm->stream.statistics.calls++;
	comm->stream.statistics.bytes += request->tensor.bytes;
	ws_request_finish(request, comm->status, comm->message);
	pthread_mutex_unlock(&comm->lock);
}

static int finish(struct wiresum_request *request)
{
	ws_progress_wait(request);
	if (request->status)
		ws_set_error("%s", request->message ?: strerror(-request->status));
	free(request->message);
	return request->status;
}

static int run(struct wiresum_request *request)
{
	start(request, true);
	return finish(request);
}

static int start_copy(const struct wiresum_request *described, wiresum_request **request)
{
	*request = malloc(sizeof(**request));
	if (!*request)
		return ws_fail(ENOMEM, "out of memory");
	start(memcpy(*request, described, sizeof(*described)), false);
	return 0;
}

int wiresum_allreduce(wiresum_comm *comm, const void *input, void *output, size_t count,
		      enum wiresum_type type, enum wiresum_op op)
{
	struct wiresum_request request;

	return describe_allreduce(&request, comm, input, output, count, type, op) ?: run(&request);
}

int wiresum_barrier(wiresum_comm *comm)
{
	struct wiresum_request request = describe_barrier(comm);

	return run(&request);
}

int wiresum_feed_back(const wiresum_comm *comm, void *values, float *errors, size_t count,
		      enum wiresum_type type)
{
	struct wiresum_request request;
	int status = describe_allreduce(&request, NULL, values, values, count, type, WIRESUM_SUM);

	if (!status && count && !errors)
		return ws_fail(EINVAL, "a buffer is NULL");
	if (!status)
		ws_codec_feed_back(ws_codec_for(comm->stream.compression, type, WS_SUM,
						request.tensor.bytes, comm->stream.chunk_bytes),
				   values, request.tensor.bytes, errors);
	return status;
}

int wiresum_allreduce_start(wiresum_comm *comm, const void *input, void *output, size_t count,
			    enum wiresum_type type, enum wiresum_op op, wiresum_request **request)
{
	struct wiresum_request described;

	*request = NULL;
	return describe_allreduce(&described, comm, input, output, count, type, op) ?:
		       start_copy(&described, request);
}

int wiresum_barrier_start(wiresum_comm *comm, wiresum_request **request)
{
	struct wiresum_request described = describe_barrier(comm);

	return start_copy(&described, request);
}

int wiresum_done(const wiresum_request *request)
{
	return request->done;
}

int wiresum_wait(wiresum_request *request)
{
	int status = finish(request);

	free(request);
	return status;
}

void wiresum_abort(wiresum_comm *comm, const char *reason)
{
	pthread_mutex_lock(&comm->lock);
	ws_comm_fail(comm, ws_fail(ECANCELED, "aborted: %s", reason ?: "no reason was given"));
	pthread_mutex_unlock(&comm->lock);
}

int wiresum_rank(const wiresum_comm *comm)
{
	return comm->crew.rank;
}

int wiresum_ranks(const wiresum_comm *comm)
{
	return comm->crew.ranks;
}

const char *wiresum_compression(const wiresum_comm *comm)
{
	return ws_compression_names[comm->stream.compression];
}

void wiresum_set_timeout(wiresum_comm *comm, double seconds)
{
	pthread_mutex_lock(&comm->lock);
	comm->timeout_ns = ws_timeout_ns(seconds);
	pthread_mutex_unlock(&comm->lock);
}

void wiresum_statistics(wiresum_comm *comm, struct wiresum_statistics *statistics, size_t size)
{
	memset(statistics, 0, size);
	pthread_mutex_lock(&comm->lock);
	comm->stream.statistics.zero_bytes = comm->stream.cutter.zero_bytes;
	comm->stream.statistics.damaged = comm->stream.udp.damaged;
	memcpy(statistics, &comm->stream.statistics, MIN(size, sizeof(*statistics)));
	pthread_mutex_unlock(&comm->lock);
}

const char *wiresum_last_error(void)
{
	return ws_error();
}
