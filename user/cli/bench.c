/* `wiresum bench`: the sweep or a replay, through libwiresum's public calls. */
#include <wiresum.h>

#include "user/cli/commands.h"
#include "user/cli/replay.h"

static int allreduce(void *comm, const void *input, void *output, size_t count, enum ws_type type,
		     enum ws_op op)
{
	return wiresum_allreduce(comm, input, output, count, (enum wiresum_type)type,
				 (enum wiresum_op)op);
}

static int roundings(void *comm)
{
	struct wiresum_statistics seen;

	wiresum_statistics(comm, &seen, sizeof(seen));
	return (int)seen.levels;
}

int ws_bench(int argc, char **argv)
{
	const struct wiresum_options options = { .size = sizeof(options), .name = "wiresum bench" };
	struct ws_sweep sweep;
	wiresum_comm *comm = NULL;
	struct ws_replay replay = {};
	int status = ws_sweep_parse(argc, argv, ws_replay_options, &replay, &sweep) ?:
			     wiresum_join(&options, &comm);

	if (!status) {
		const struct ws_sweep_subject subject = { .rank = wiresum_rank(comm),
							  .ranks = wiresum_ranks(comm),
							  .roundings = roundings,
							  .context = comm,
							  .allreduce = allreduce };

		status = replay.profile.layers ? ws_replay_run(&replay, &sweep, comm) :
						 ws_sweep_run(&sweep, &subject);
		wiresum_leave(comm);
	}
	ws_replay_free(&replay);
	return status;
}
