/*
 * Naming the cause when a call cannot finish. A stage knows only its own children, so the rank asks
 * all the others, over the crew, what call they have made.
 */
#include "user/base/base.h"
#include "user/client/comm.h"
#include "user/client/mismatch.h"

#define PATIENCE_NS WS_SECOND
#define MOST_EXTENSIONS 12 /* by when a dead host has been named */

void ws_inquest_open(struct wiresum_comm *comm, int cause)
{
	struct ws_inquest *inquest = &comm->inquest;

	if (inquest->cause)
		return;
	comm->stream.frozen = true;
	inquest->cause = cause;
	inquest->ends_ns = comm->stream.now_ns + PATIENCE_NS;
	inquest->calls = json_array();
	for (int rank = 0; rank < comm->crew.ranks; rank++)
		json_array_append_new(inquest->calls, json_null());
	ws_crew_tell(&comm->crew, "summons",
		     json_pack("{so}", "call", ws_json_u64(comm->stream.calls_finished)));
}

void ws_inquest_on_summons(struct wiresum_comm *comm, const json_t *event)
{
	const struct wiresum_request *request = STAILQ_FIRST(&comm->stream.requests);
	uint64_t number = ws_number_in(event, "call");
	json_t *call = number < comm->calls_started ? json_object() : json_null();

	for (uint64_t i = comm->stream.calls_finished; request && i < number; i++)
		request = STAILQ_NEXT(request, link);
	if (request && number >= comm->stream.calls_finished)
		json_object_update_new(call, json_pack("{si si so}", "op", request->op, "type",
						       request->type, "count",
						       ws_json_u64(request->tensor.bytes /
								   ws_type_bytes(request->type))));
	ws_crew_tell_one(&comm->crew, ws_number_in(event, "rank"), "witness",
			 json_pack("{so}", "call", call));
}

void ws_inquest_on_witness(struct wiresum_comm *comm, const json_t *event)
{
	json_array_set(comm->inquest.calls, ws_number_in(event, "rank"),
		       json_object_get(event, "call"));
	ws_ranks_add(&comm->inquest.answered, ws_number_in(event, "rank"));
}

static struct ws_signature signature_of(const json_t *call)
{
	return (struct ws_signature){ ws_number_in(call, "count"), ws_number_in(call, "type"),
				      ws_number_in(call, "op") };
}

/* Returns whether two of the calls that are known differ, and then sets the message. */
static bool find_difference(const json_t *calls)
{
	const json_t *first = NULL;
	size_t first_rank = 0;
	const json_t *call;
	size_t rank;

	json_array_foreach(calls, rank, call) {
		if (!json_object_size(call))
			continue;
		first_rank = first ? first_rank : rank;
		first = first ?: call;
		if (ws_compare_calls((int)first_rank, signature_of(first), (int)rank,
				     signature_of(call)))
			return true;
	}
	return false;
}

/* Every rank has made the call, so the one that differs is only slow to say so. */
static void explain_mismatch(struct wiresum_comm *comm, const struct wiresum_request *request)
{
	struct ws_inquest *inquest = &comm->inquest;

	if (find_difference(inquest->calls))
		ws_comm_fail(comm, -EBADMSG);
	else if (inquest->answered.count < comm->crew.ranks &&
		 comm->stream.now_ns < request->deadline_ns &&
		 inquest->extensions++ < MOST_EXTENSIONS)
		inquest->ends_ns = comm->stream.now_ns + PATIENCE_NS;
	else
		ws_comm_fail(comm,
			     ws_fail(EBADMSG, "the ranks disagree on the count, the type or the op "
					      "of a call"));
}

static void explain_delay(const struct wiresum_comm *comm, const struct wiresum_request *request)
{
	const struct ws_link *silent = ws_repair_find_silence(&comm->stream, 0);
	struct ws_ranks in_call = {};

	for (int rank = 0; rank < comm->crew.ranks; rank++) {
		if (json_is_object(json_array_get(comm->inquest.calls, rank)))
			ws_ranks_add(&in_call, rank);
	}
	if (!comm->inquest.answered.count) /* not even this rank's own answer has come back */
		ws_set_error("waiting for rank 0");
	else if (in_call.count < comm->crew.ranks)
		ws_set_error("waiting for %s", ws_ranks_missing(&in_call, comm->crew.ranks).text);
	else if (!silent)
		ws_set_error("with every rank in the call, but its %zu bytes not through",
			     request->tensor.bytes);
	else if (ws_explain_silence(silent, &comm->stream.udp, &comm->roster))
		ws_set_error("because %s", ws_error());
}

static int explain_timeout(const struct wiresum_comm *comm, const struct wiresum_request *request)
{
	explain_delay(comm, request);
	return ws_fail(ETIMEDOUT, "timed out %s; the timeout is %g s", ws_error(),
		       (double)(request->deadline_ns - request->started_ns) / WS_SECOND);
}

void ws_inquest_step(struct wiresum_comm *comm)
{
	const struct wiresum_request *first = STAILQ_FIRST(&comm->stream.requests);
	const struct ws_inquest *inquest = &comm->inquest;

	if (first && comm->stream.now_ns >= first->deadline_ns)
		ws_inquest_open(comm, -ETIMEDOUT);
	if (!first || !inquest->cause ||
	    (inquest->answered.count < comm->crew.ranks && comm->stream.now_ns < inquest->ends_ns))
		return;
	if (inquest->cause == -EBADMSG)
		explain_mismatch(comm, first);
	else
		ws_comm_fail(comm, explain_timeout(comm, first));
}
