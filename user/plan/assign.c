#include "user/plan/assign.h"

#include <math.h>

#include "user/base/base.h"
#include "user/plan/program.h"

/* A flow of least cost, over the pairs that take no longer than the threshold. */
static bool assign_within(const struct ws_assignment *problem, double threshold, int *places)
{
	int pairs = problem->workers * problem->places;
	struct ws_program program = {};

	for (int worker = 0; worker < problem->workers; worker++)
		ws_program_add_row(&program, 1, 1);
	for (int place = 0; place < problem->places; place++)
		ws_program_add_row(&program, 0, problem->capacity);
	for (int pair = 0; pair < pairs; pair++) {
		if (problem->seconds[pair] > threshold)
			continue;
		ws_program_add_column(&program,
				      problem->seconds[pair] / threshold + problem->charges[pair]);
		ws_program_add_entry(&program, pair / problem->places, 1);
		ws_program_add_entry(&program, problem->workers + pair % problem->places, 1);
	}

	bool is_solved = ws_program_solve(&program);

	for (int pair = 0, column = 0; is_solved && pair < pairs; pair++) {
		if (problem->seconds[pair] <= threshold && program.values[column++] > 0.5)
			places[pair / problem->places] = pair % problem->places;
	}
	ws_program_free(&program);
	return is_solved;
}

static int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* No threshold below the slowest worker's quickest place will do. */
static double least_threshold(const struct ws_assignment *problem)
{
	double least = 0;

	for (int worker = 0; worker < problem->workers; worker++) {
		double quickest = INFINITY;

		for (int place = 0; place < problem->places; place++)
			quickest = MIN(quickest,
				       problem->seconds[worker * problem->places + place]);
		least = MAX(least, quickest);
	}
	return least;
}

bool ws_assign(const struct ws_assignment *problem, int *places)
{
	int pairs = problem->workers * problem->places;
	double *thresholds = ws_zeros(pairs, sizeof(*thresholds));
	double least = least_threshold(problem);
	int count = 0;

	for (int pair = 0; pair < pairs; pair++) {
		if (problem->seconds[pair] >= least && problem->seconds[pair] < INFINITY)
			thresholds[count++] = problem->seconds[pair];
	}
	qsort(thresholds, count, sizeof(*thresholds), by_size);

	int enough = count;

	/* The least is tried first, since places are seldom full. */
	for (int low = 0, next = 0; low < enough; next = (low + enough) / 2) {
		if (assign_within(problem, thresholds[next], places))
			enough = next;
		else
			low = next + 1;
	}
	free(thresholds);
	return enough < count;
}
