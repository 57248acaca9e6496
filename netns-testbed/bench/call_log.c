/* Usage: call_log BYTES SECONDS. Sums int32 for so long, and rank 0 prints when each call ended. */
#include <stdio.h>
#include <string.h>
#include <wiresum.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/cli/sweep.h"

/* One more element says that the time is up. The first sum is checked, and the rest against it. */
static int run(wiresum_comm *comm, size_t count, int64_t duration_ns, int32_t *memory)
{
	int32_t *input = memory;
	int32_t *first = input + count + 1;
	int32_t *output = first + count + 1;

	ws_sweep_fill(WS_INT32, wiresum_rank(comm), input, count);

	int status = wiresum_allreduce(comm, input, first, count, WIRESUM_INT32, WIRESUM_SUM);

	if (!status && ws_sweep_count_wrong(WS_INT32, wiresum_ranks(comm), 1, first, count))
		return ws_fail(EDOM, "the first sum is wrong");
	for (int64_t end_ns = ws_deadline(duration_ns); !status && !output[count];) {
		memset(output, 0, count * sizeof(*output));
		input[count] = ws_now_ns() > end_ns;
		status = wiresum_allreduce(comm, input, output, count + 1, WIRESUM_INT32,
					   WIRESUM_SUM);
		if (!status && memcmp(output, first, count * sizeof(*output)) != 0)
			return ws_fail(EDOM, "a sum is wrong");
		if (!status && !wiresum_rank(comm))
			printf("{\"end\": %.6f}\n", (double)ws_now_ns() / WS_SECOND);
		fflush(stdout);
	}
	return status ? ws_fail(-status, "%s", wiresum_last_error()) : 0;
}

int main(int argc, char **argv)
{
	const struct wiresum_options options = { .size = sizeof(options), .name = "call log" };
	wiresum_comm *comm;
	int64_t duration_ns;
	uint64_t bytes;

	if (argc != 3 || ws_parse_bytes("BYTES", argv[1], &bytes) ||
	    ws_parse_duration("SECONDS", argv[2], &duration_ns))
		return ws_exit_status(ws_fail(EINVAL, "usage: call_log BYTES SECONDS"));
	if (wiresum_join(&options, &comm))
		return ws_exit_status(ws_fail(EIO, "%s", wiresum_last_error()));

	size_t count = bytes / sizeof(int32_t);
	int32_t *memory = ws_zeros(3 * (count + 1), sizeof(*memory));
	int status = run(comm, count, duration_ns, memory);

	free(memory);
	wiresum_leave(comm);
	return ws_exit_status(status);
}
