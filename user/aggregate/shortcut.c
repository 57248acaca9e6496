#include "user/aggregate/shortcut.h"

#include <float.h>
#include <math.h>

#include "maps/wire.h"
#include "user/base/base.h"

#define MOST_VALUES (2 * WS_MAX_WORDS)
#define WIDEST_SPAN 0x1p200 /* the stages leave out an addend that is much further below */

#if FLT_EVAL_METHOD || defined(__FAST_MATH__)
#define IS_IEEE false
#else
#define IS_IEEE true
#endif

typedef float __attribute__((aligned(1))) loose_float;
typedef double __attribute__((aligned(1))) loose_double;

/* What rounding took from sum = a + b, exactly. NaN if any is not finite. */
static inline double error_of(double sum, double a, double b)
{
	double from_b = sum - a;

	return (a - (sum - from_b)) + (b - from_b);
}

WS_VECTORISED static bool sum_floats(const struct ws_stack *stack, size_t count,
				     loose_float *output)
{
	double sums[MOST_VALUES];
	int64_t lost = 0;

	for (size_t i = 0; i < count; i++)
		sums[i] = ((const loose_float *)stack->values)[i];
	for (int rank = 1; rank < stack->ranks; rank++) {
		const loose_float *row = (const void *)(stack->values + rank * stack->stride);

		for (size_t i = 0; i < count; i++) {
			double sum = sums[i] + row[i];

			lost |= -(int64_t)(error_of(sum, sums[i], row[i]) != 0);
			sums[i] = sum;
		}
	}
	for (size_t i = 0; i < (lost ? 0 : count); i++)
		output[i] = (float)sums[i];
	return !lost;
}

/* Each sum is a pair of doubles. */
WS_VECTORISED static bool sum_doubles(const struct ws_stack *stack, size_t count,
				      loose_double *output)
{
	double highs[WS_MAX_WORDS];
	double lows[WS_MAX_WORDS];
	double least[WS_MAX_WORDS];
	double most[WS_MAX_WORDS];
	int64_t lost = 0;

	for (size_t i = 0; i < count; i++) {
		highs[i] = -0.0;
		lows[i] = most[i] = 0;
		least[i] = INFINITY;
	}
	for (int rank = 0; rank < stack->ranks; rank++) {
		const loose_double *row = (const void *)(stack->values + rank * stack->stride);

		for (size_t i = 0; i < count; i++) {
			double high = highs[i] + row[i];
			double error = error_of(high, highs[i], row[i]);
			double low = lows[i] + error;
			double size = fabs(row[i]);
			double nonzero = size > 0 ? size : INFINITY;

			lost |= -(int64_t)(error_of(low, lows[i], error) != 0);
			highs[i] = high;
			lows[i] = low;
			most[i] = size > most[i] ? size : most[i];
			least[i] = nonzero < least[i] ? nonzero : least[i];
		}
	}
	for (size_t i = 0; i < count; i++)
		lost |= -(int64_t)(most[i] > least[i] * WIDEST_SPAN);
	for (size_t i = 0; i < (lost ? 0 : count); i++)
		output[i] = highs[i] - (0 - lows[i]); /* which keeps a sum of -0 */
	return !lost;
}

bool ws_shortcut_sum(const struct ws_stack *stack, void *output)
{
	if (stack->op != WS_SUM || stack->ranks > WS_MAX_CHILDREN || !IS_IEEE)
		return false;
	if (stack->type == WS_FLOAT32)
		return sum_floats(stack, stack->bytes / sizeof(float), output);
	return stack->type == WS_FLOAT64 &&
	       sum_doubles(stack, stack->bytes / sizeof(double), output);
}
