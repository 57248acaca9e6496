/* cmocka, with what it needs included first, and seeded random numbers. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "user/base/base.h"
#include "user/base/error.h"

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		if (call)                                                                          \
			fail_msg("%s: %s", #call, ws_error());                                     \
	} while (0)

/* cmocka's own passes an infinity or a NaN. */
#define assert_near(value, wanted, margin) assert_true(fabs((double)(value) - (wanted)) <= (margin))

static inline uint64_t random_bits(void)
{
	return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static inline uint32_t random_below(uint32_t limit)
{
	return lrand48() % limit;
}
