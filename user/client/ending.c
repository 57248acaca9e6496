/*
 * How a job ends. A rank that leaves or fails says how many calls it finished. The others can still
 * finish those, and may need its results or its tree for that, so it stays until each is done.
 */
#include "user/base/base.h"
#include "user/client/comm.h"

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
	ws_ranks_add(&comm->ending.done, ws_number_in(event, "rank"));
	for (int rank = 0; comm->crew.to_hub.fd < 0 && rank < comm->crew.ranks; rank++)
		ws_ranks_add(&comm->ending.done, rank);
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
		ws_crew_tell(&comm->crew, "done", NULL);
	}
}

void ws_ending_leave(struct wiresum_comm *comm)
{
	struct timespec limit =
		ws_timespec(ws_deadline(comm->status ? LINGER_AFTER_FAILURE_NS : LINGER_NS));

	ws_comm_fail(comm, ws_fail(ESHUTDOWN, "this rank has left the job"));
	while (comm->ending.done.count < comm->crew.ranks &&
	       !pthread_cond_clockwait(&comm->changed, &comm->lock, CLOCK_MONOTONIC, &limit))
		continue;
}
