#include "user/client/mismatch.h"

#include <stdio.h>

#include "user/base/error.h"
#include "user/base/names.h"

struct call_text {
	char text[64];
};

static struct call_text text_of(struct ws_signature call)
{
	struct call_text result = { "a barrier" };

	if (call.op >= WS_OPS || call.type >= WS_TYPES)
		return (struct call_text){ "one that wiresum does not take" };
	if (call.op != WS_BARRIER)
		snprintf(result.text, sizeof(result.text), "%s of %ju %s", ws_op_names[call.op],
			 (uintmax_t)call.count, ws_type_names[call.type]);
	return result;
}

int ws_compare_calls(int rank, struct ws_signature call, int other_rank, struct ws_signature other)
{
	const char *field = call.type == other.type ? "count" : "type";

	if (call.op == other.op && call.type == other.type && call.count == other.count)
		return 0;
	return ws_fail(EBADMSG, "the ranks disagree on the %s: rank %d called %s, and rank %d %s",
		       call.op == other.op ? field : "op", rank, text_of(call).text, other_rank,
		       text_of(other).text);
}
