/*
 * A rank that hands a call to MPI, while another brings it here, would leave both waiting. So a
 * rank that has waited long tells the next one, and somewhere round that ring the two kinds meet.
 */
#include "user/base/base.h"
#include "user/client/comm.h"

#define PATIENCE_NS WS_SECOND

static void compare(struct wiresum_comm *comm)
{
	const json_t *waiter = comm->diversions.waiter;

	if (waiter && (uint64_t)ws_number_in(waiter, "calls") == comm->calls_started + 1 &&
	    (uint64_t)ws_number_in(waiter, "diversions") < comm->diversions.count)
		ws_comm_fail(
			comm,
			ws_fail(EBADMSG,
				"the ranks disagree on the type or the op: rank %lld made a call "
				"that wiresum takes, and rank %d one that it does not",
				ws_number_in(waiter, "rank"), comm->crew.rank));
}

void ws_diversion_note(struct wiresum_comm *comm)
{
	pthread_mutex_lock(&comm->lock);
	comm->diversions.count++;
	compare(comm);
	pthread_mutex_unlock(&comm->lock);
}

void ws_diversion_on_waiting(struct wiresum_comm *comm, const json_t *event)
{
	json_decref(comm->diversions.waiter);
	comm->diversions.waiter = json_incref((json_t *)event);
	compare(comm);
}

void ws_diversion_step(struct wiresum_comm *comm)
{
	const struct wiresum_request *first = STAILQ_FIRST(&comm->stream.requests);
	struct ws_diversions *diversions = &comm->diversions;

	if (!first || diversions->announced == comm->calls_started ||
	    comm->stream.now_ns < first->started_ns + PATIENCE_NS)
		return;
	diversions->announced = comm->calls_started;
	ws_crew_tell_one(&comm->crew, (comm->crew.rank + 1) % comm->crew.ranks, "waiting",
			 json_pack("{so so}", "calls", ws_json_u64(comm->calls_started),
				   "diversions", ws_json_u64(diversions->count)));
}
