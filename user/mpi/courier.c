#include <string.h>

#include "maps/wire.h"
#include "user/aggregate/stack.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/mpi/shim.h"
#include "user/proto/networks.h"

#define MOST_GATHERED (16 << 10) /* beyond this, the ranks share the sums out */
#define SEGMENT_BYTES (1 << 20)
#define LEAST_SHARE (16 << 10)

/* What each rank says. It has one length, so that unequal calls still meet. */
struct ballot {
	uint64_t host;
	struct ws_signature call;
	enum ws_vote vote;
	char values[100]; /* of a call that is no longer */
};

static int tally(const struct ballot *ballots, int ranks, enum ws_vote *vote)
{
	bool on_one_host = true;

	for (int rank = 0; rank < ranks; rank++) {
		const struct ballot *one = &ballots[rank];

		if (ws_compare_calls(0, ballots->call, rank, one->call))
			return -EBADMSG;
		on_one_host &= one->host == ballots->host;
		*vote = MAX(*vote, one->vote);
	}
	if (on_one_host) /* MPI has shared memory there */
		*vote = MAX(*vote, WS_VOTE_NOT_NOW);
	return 0;
}

static int gather_and_sum(MPI_Comm comm, const struct ws_mpi_call *call, struct ws_stack stack)
{
	char all[MOST_GATHERED];
	int status = ws_mpi_allgather(&comm, call->input, all, call->bytes);

	stack.values = all;
	stack.stride = call->bytes;
	if (!status)
		ws_stack_reduce(&stack, call->output);
	return status;
}

/* Each rank sums a share of each segment. That is as many bytes on each link as a ring has. */
static int share_out(MPI_Comm comm, const struct ws_mpi_call *call, struct ws_stack stack)
{
	size_t ranks = stack.ranks;
	size_t segment = MIN(MAX(SEGMENT_BYTES, ranks * LEAST_SHARE), call->bytes);
	size_t share = roundup(howmany(segment, ranks), WS_WORD_BYTES);
	int(*lists)[stack.ranks] = ws_zeros(3, sizeof(*lists));
	int *lengths = lists[0];
	int *starts = lists[1];
	int *mine = lists[2];
	char *shares = malloc(ranks * share);
	int code = shares ? MPI_SUCCESS : MPI_ERR_NO_MEM;
	int rank;

	PMPI_Comm_rank(comm, &rank);
	stack.values = shares;
	stack.stride = share;
	for (size_t at = 0; at < call->bytes && code == MPI_SUCCESS; at += ranks * share) {
		for (size_t i = 0; i < ranks; i++) {
			starts[i] = (int)(i * share);
			lengths[i] = (int)MIN(share,
					      call->bytes - MIN(at + i * share, call->bytes));
		}
		for (size_t i = 0; i < ranks; i++)
			mine[i] = lengths[rank];
		code = PMPI_Alltoallv((const char *)call->input + at, lengths, starts, MPI_BYTE,
				      shares, mine, starts, MPI_BYTE, comm);
		if (code != MPI_SUCCESS)
			break;
		stack.bytes = lengths[rank];
		if (stack.bytes)
			ws_stack_reduce(&stack, (char *)call->output + at + starts[rank]);
		code = PMPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, (char *)call->output + at,
				       lengths, starts, MPI_BYTE, comm);
	}
	free(shares);
	free(lists);
	return ws_mpi_status(code);
}

static int carry(MPI_Comm comm, const struct ws_mpi_call *call, const struct ballot *ballots,
		 int ranks)
{
	struct ws_stack stack = { ballots->values, sizeof(*ballots), call->bytes,
				  ranks,	   call->type,	     call->op };

	if (call->bytes > sizeof(ballots->values))
		return call->bytes <= (size_t)MOST_GATHERED / ranks ?
			       gather_and_sum(comm, call, stack) :
			       share_out(comm, call, stack);
	if (call->bytes)
		ws_stack_reduce(&stack, call->output);
	return 0;
}

int ws_courier_call(MPI_Comm comm, const struct ws_mpi_call *call, enum ws_vote *vote)
{
	static _Atomic uint64_t host;
	int ranks;

	if (!host)
		host = ws_host_id();
	PMPI_Comm_size(comm, &ranks);

	struct ballot mine = { host, { call->count, call->type, call->op }, *vote, "" };
	struct ballot *ballots = ws_zeros(ranks, sizeof(*ballots));

	if (call->bytes && call->bytes <= sizeof(mine.values))
		memcpy(mine.values, call->input, call->bytes);

	int status = ws_mpi_allgather(&comm, &mine, ballots, sizeof(mine)) ?:
			     tally(ballots, ranks, vote);

	if (!status && *vote == WS_VOTE_NOT_NOW)
		status = carry(comm, call, ballots, ranks);
	free(ballots);
	return status;
}
