/* Families of inputs that are hard to sum, and recorded gradients. */
#pragma once

#include "tests/support/rig.h"

enum family {
	RANDOM_BITS,
	CLOSE_EXPONENTS,
	CANCELLATION,
	TIES,
	SUBNORMALS,
	NEAR_OVERFLOW,
	SPECIALS,
	ZEROS,
	FAST_PATH_EDGE,
	FAMILIES
};

extern const char *const family_names[FAMILIES];

void fill_rows(enum family family, int type, rig_row *rows, uint32_t children);

#define GRADIENT_RANKS 8
typedef rig_row gradient_chunk[GRADIENT_RANKS];

/* Maps the file that record_gradients.py wrote. */
gradient_chunk *map_gradients(const char *path, size_t *chunks);
