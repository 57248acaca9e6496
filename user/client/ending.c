/*
 * How a job ends. A rank that leaves or fails says how many calls it finished. The others can still
 * finish those, and may need its results or its tree for that, so it stays until each is done.
 */
#include "user/base/base.h"
#include "user/base/names.h"
#include "user/client/captain.h"

/* A rank may vanish just after its last call, while that call's results are still on their way. */
#define GRACE_NS (2 * WS_SECOND)
#define LINGER_NS (10 * WS_SECOND)
#define LINGER_AFTER_FAILURE_NS WS_SECOND

static void end_at(struct ws_ending *ending, const json_t *event, uint64_t calls)
{
	if (!ending->status) {
		ending->status = ws_status_of(event);
		snprintf(ending->message, sizeof(ending->message), "%s", ws_error());
		ending->calls = calls;
		ending->give_up_ns = WS_NEVER;
	}
	ending->calls = MIN(ending->calls, calls);
}

void ws_ending_announce(struct wiresum_comm *comm, int status)
{
	if (!comm->ending.status) {
		if (status == -ESHUTDOWN)
			ws_set_error("rank %d has left the job", comm->crew.rank);
		else
			ws_set_error("rank %d failed: %s", comm->crew.rank, comm->message);

		json_t *event = ws_failure_message(status);

		json_object_set_new(event, "calls", ws_json_u64(comm->stream.calls_finished));
		ws_crew_tell(&comm->crew, "left", event);
	}
	ws_ending_check(comm);
}

void ws_ending_on_left(struct wiresum_comm *comm, const json_t *event)
{
	end_at(&comm->ending, event, ws_number_in(event, "calls"));
}

void ws_ending_on_died(struct wiresum_comm *comm, const json_t *event)
{
	end_at(&comm->ending, event, comm->calls_started);
	comm->ending.give_up_ns = MIN(comm->ending.give_up_ns, comm->stream.now_ns + GRACE_NS);
	ws_ending_on_done(comm, event);
}

void ws_ending_on_done(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_ending *ending = &comm->ending;
	int64_t waited_ns = ws_number_in(event, "waited_ns");
	int sender = (int)ws_number_in(event, "rank");

	if (!ws_ranks_has(&ending->done, sender)) {
		if (!ending->done.count || waited_ns < ending->least_waited_ns) {
			ending->straggler = sender;
			ending->least_waited_ns = waited_ns;
		}
		ending->all_waited_ns += waited_ns;
	}
	ws_ranks_add(&ending->done, sender);
	for (int rank = 0; comm->crew.to_hub.fd < 0 && rank < comm->crew.ranks; rank++)
		ws_ranks_add(&comm->ending.done, rank);
	ws_captain_on_waited(comm, event);
	pthread_cond_broadcast(&comm->changed);
}

void ws_ending_check(struct wiresum_comm *comm)
{
	struct ws_ending *ending = &comm->ending;
	const struct ws_stream *stream = &comm->stream;
	bool through = ending->status && stream->calls_finished >= ending->calls;
	bool is_waiting = !STAILQ_EMPTY(&stream->requests) || !comm->course;

	if (ending->status && is_waiting && (through || stream->now_ns >= ending->give_up_ns))
		ws_comm_fail(comm, ws_fail(-ending->status, "%s", ending->message));
	if ((through || comm->status) && !ending->said_done) {
		ending->said_done = true;
		ws_crew_tell(&comm->crew, "done",
			     json_pack("{so}", "waited_ns",
				       ws_json_u64(stream->statistics.waited_ns)));
	}
}

static void print_statistics(const struct wiresum_comm *comm)
{
	const struct wiresum_statistics *seen = &comm->stream.statistics;
	const struct ws_ending *ending = &comm->ending;
	int ranks = comm->crew.ranks;
	char straggler[100] = "";

	if (comm->status == -ESHUTDOWN && seen->calls && ending->done.count == ranks)
		snprintf(straggler, sizeof(straggler),
			 "; straggler: rank %d, which the others awaited for %.3f s",
			 ending->straggler,
			 (double)(ending->all_waited_ns - ranks * ending->least_waited_ns) /
				 (ranks - 1) / WS_SECOND);
	fprintf(stderr,
		"wiresum: rank %d: %ju calls of %ju bytes; %ju chunks summed in XDP and %ju "
		"in userspace; %ju repeats, %ju queries, %ju plans; path: %s%s\n",
		comm->crew.rank, seen->calls, seen->bytes, seen->xdp_chunks, seen->host_chunks,
		seen->repeats, seen->queries, seen->plans, ws_path_names[seen->path], straggler);
}

void ws_ending_leave(struct wiresum_comm *comm)
{
	struct timespec limit =
		ws_timespec(ws_deadline(comm->status ? LINGER_AFTER_FAILURE_NS : LINGER_NS));

	ws_comm_fail(comm, ws_fail(ESHUTDOWN, "this rank has left the job"));
	while (comm->ending.done.count < comm->crew.ranks &&
	       !pthread_cond_clockwait(&comm->changed, &comm->lock, CLOCK_MONOTONIC, &limit))
		continue;
	if (comm->print_statistics && comm->course)
		print_statistics(comm);
	comm->print_statistics = false;
}
