/* A stack's sum in the CPU's own floating point, wherever that can be shown to lose nothing. */
#pragma once

#include <stdbool.h>

#include "user/aggregate/stack.h"

/*
 * For up to a chunk, in the default floating-point environment. Returns false, with the output
 * untouched, unless it has the very bits that stages would give.
 */
bool ws_shortcut_sum(const struct ws_stack *stack, void *output);
