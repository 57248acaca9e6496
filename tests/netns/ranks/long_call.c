/* One call of more than 2^32 elements, on two ranks. */
#include <stdio.h>
#include <stdlib.h>
#include <wiresum.h>

#define COUNT ((1ULL << 32) + 5000)
#define STEP 4093

static uint8_t mark_at(size_t i)
{
	return i % 251 + (i >> 32);
}

int main(void)
{
	uint8_t *values = calloc(COUNT, 1);
	wiresum_comm *comm = NULL;
	size_t wrong = 0;
	int status = values ? wiresum_join(NULL, &comm) : -1;

	for (size_t i = 0; !status && i < COUNT; i += STEP)
		values[i] = mark_at(i);
	status = status ?:
			  wiresum_allreduce(comm, values, values, COUNT, WIRESUM_UINT8, WIRESUM_SUM);
	for (size_t i = 0; !status && i < COUNT; i += STEP)
		wrong += values[i] != (uint8_t)(2 * mark_at(i)) || (i && values[i - 1]);
	printf("%zu wrong%s\n", wrong, status ? wiresum_last_error() : "");
	wiresum_leave(comm);
	free(values);
	return status != 0;
}
