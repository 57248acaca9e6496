/* How long a job takes to join, once all its ranks run, and its share of a core while idle. */
#include <stdio.h>
#include <unistd.h>
#include <wiresum.h>

#include "user/base/base.h"

#define IDLE_SECONDS 10

static double on_cores_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(void)
{
	wiresum_comm *first = NULL;
	wiresum_comm *comm = NULL;
	int status = wiresum_join(NULL, &first) ?: wiresum_barrier(first);
	int64_t start_ns = ws_now_ns();

	status = status ?: wiresum_join(NULL, &comm) ?: wiresum_barrier(comm);

	double join_seconds = (double)(ws_now_ns() - start_ns) / WS_SECOND;

	wiresum_leave(first);
	sleep(1);

	double used = -on_cores_seconds();

	sleep(IDLE_SECONDS);
	used += on_cores_seconds();
	status = status ?: wiresum_allreduce(comm, &used, &used, 1, WIRESUM_FLOAT64, WIRESUM_SUM);
	if (status)
		fprintf(stderr, "%s\n", wiresum_last_error());
	else if (!wiresum_rank(comm))
		printf("{\"join_seconds\": %f, \"idle\": %f}\n", join_seconds, used / IDLE_SECONDS);
	wiresum_leave(comm);
	return status != 0;
}
