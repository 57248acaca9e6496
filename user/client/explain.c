/* The messages for calls that cannot finish. */
#include <string.h>

#include "user/base/base.h"
#include "user/base/names.h"
#include "user/client/ranks.h"
#include "user/client/stream.h"
#include "user/proto/net.h"

#define SILENT_QUERIES 4

struct call_text {
	char text[64];
};

static struct call_text call_text(struct ws_call call)
{
	struct call_text result = { "a barrier" };

	if (call.op != WS_BARRIER)
		snprintf(result.text, sizeof(result.text), "%s of %u %s",
			 ws_op_names[call.op % WS_OPS], call.remaining,
			 ws_type_names[call.type % WS_TYPES]);
	return result;
}

int ws_explain_mismatch(const struct ws_packet *mismatch)
{
	struct ws_call first = mismatch->header.call;
	struct ws_call other;

	memcpy(&other, mismatch->payload, sizeof(other));

	const char *what = first.op != other.op	    ? "op" :
			   first.type != other.type ? "type" :
						      "count";

	return ws_fail(EBADMSG, "the ranks disagree on the %s: rank 0 called %s, and rank %u %s",
		       what, call_text(first).text, mismatch->header.child, call_text(other).text);
}

int ws_explain_silence(const struct ws_plan *plan, uint32_t tree, const struct ws_udp *udp)
{
	struct ws_address_text address = ws_address_text(&plan->aggregators[tree]);

	if (plan->path == WIRESUM_PATH_XDP)
		ws_set_error("the aggregator does not answer on UDP %s", address.text);
	else
		ws_set_error("rank %u does not answer on UDP %s", tree, address.text);
	if (udp->send_error)
		ws_set_error("%s (sending: %s)", ws_error(), strerror(udp->send_error));
	return -EHOSTUNREACH;
}

int ws_explain_timeout(struct ws_stream *stream, uint64_t also_missing)
{
	const struct wiresum_request *request = STAILQ_FIRST(&stream->requests);
	double seconds = (double)(request->deadline_ns - request->started_ns) / WS_SECOND;
	uint64_t missing = also_missing;

	/* A silent tree holds up ranks that are not to blame, so it is named in their place. */
	for (uint32_t tree = 0; !missing && tree < stream->plan.trees; tree++) {
		if (stream->routes[tree].unanswered >= SILENT_QUERIES) {
			ws_explain_silence(&stream->plan, tree, &stream->udp);
			return ws_fail(ETIMEDOUT, "timed out after %g s: %s", seconds, ws_error());
		}
	}
	if (!missing && stream->head < stream->next)
		missing = ws_stream_chunk(stream, stream->head)->missing & ~(1ULL << stream->rank);
	if (missing)
		return ws_fail(ETIMEDOUT, "timed out after %g s waiting for %s", seconds,
			       ws_ranks_text(missing).text);
	return ws_fail(ETIMEDOUT, "timed out after %g s, too soon for a call of %zu bytes", seconds,
		       request->bytes);
}
