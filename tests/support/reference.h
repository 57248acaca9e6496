/* What a reduction should give, from MPFR and C's own integers. Shares no code with bpf/. */
#pragma once

#include <stdint.h>

struct layout {
	int bits;
	int fraction_bits; /* 0 for an integer */
};

struct layout layout_of(int type);
uint64_t get_element(int type, const void *values, uint32_t i);
void put_element(int type, void *values, uint32_t i, uint64_t bits);

uint64_t reference_from_double(int type, double value);
uint64_t reference_reduce(int type, int op, const uint64_t *values, uint32_t count);
/* Whether a finite float64 sum is within (n - 1) * u * sum(|x|) of the exact one. */
int reference_within_bound(uint64_t sum, const uint64_t *values, uint32_t count);
