/* Counts a job's ranks with libwiresum. */
#include <stdio.h>
#include <wiresum.h>

int main(void)
{
	float values[1000] = { 1 };
	wiresum_comm *comm;
	int status = wiresum_join(NULL, &comm);

	if (!status)
		status = wiresum_allreduce(comm, values, values, 1000, WIRESUM_FLOAT32,
					   WIRESUM_SUM);
	if (status)
		fprintf(stderr, "%s\n", wiresum_last_error());
	else if (wiresum_rank(comm) == 0)
		printf("%g ranks\n", values[0]);
	wiresum_leave(comm);
	return status != 0;
}
