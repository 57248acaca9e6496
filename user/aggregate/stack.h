/* Sums values that are in memory already, to the same bits as a reproducible job's stages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each rank's `bytes`, `stride` apart. */
struct ws_stack {
	const char *values;
	size_t stride;
	size_t bytes;
	int ranks;
	uint8_t type;
	uint8_t op; /* not AVG */
};

void ws_stack_reduce(const struct ws_stack *stack, void *output);
