/* AGG's assignment, against every way to make one. */
#include <math.h>

#include "tests/support/check.h"
#include "user/plan/assign.h"

#define WORKERS 6
#define PLACES 4

struct score {
	double longest;
	double total; /* of the times and the charges, in seconds */
};

static struct score score_of(const struct ws_assignment *problem, const int *places)
{
	struct score score = {};
	int taken[PLACES] = {};
	double charges = 0;

	for (int worker = 0; worker < WORKERS; worker++) {
		int pair = worker * PLACES + places[worker];

		if (++taken[places[worker]] > problem->capacity)
			return (struct score){ INFINITY, INFINITY };
		score.longest = MAX(score.longest, problem->seconds[pair]);
		score.total += problem->seconds[pair];
		charges += problem->charges[pair];
	}
	score.total += charges * score.longest;
	return score;
}

static struct score best_of_all(const struct ws_assignment *problem)
{
	struct score best = { INFINITY, INFINITY };

	for (int way = 0; way < (int)pow(PLACES, WORKERS); way++) {
		int places[WORKERS];

		for (int worker = 0, rest = way; worker < WORKERS; worker++, rest /= PLACES)
			places[worker] = rest % PLACES;

		struct score score = score_of(problem, places);

		if (score.longest < best.longest ||
		    (score.longest == best.longest && score.total < best.total))
			best = score;
	}
	return best;
}

static void it_equals_brute_force(void **state)
{
	double seconds[WORKERS * PLACES];
	double charges[WORKERS * PLACES];
	int outcomes[2] = {};

	(void)state;
	for (int round = 0; round < 500; round++) {
		struct ws_assignment problem = { WORKERS, PLACES, 1 + round % 4, seconds, charges };
		int places[WORKERS];

		for (int pair = 0; pair < WORKERS * PLACES; pair++) {
			seconds[pair] = drand48() < 0.2 ? INFINITY : 1 + floor(9 * drand48());
			charges[pair] = drand48() / 10;
		}

		struct score best = best_of_all(&problem);
		bool is_assigned = ws_assign(&problem, places);

		assert_int_equal(is_assigned, best.longest < INFINITY);
		outcomes[is_assigned]++;
		if (is_assigned) {
			assert_near(score_of(&problem, places).longest, best.longest, 0);
			assert_near(score_of(&problem, places).total, best.total, 1e-4);
		}
	}
	assert_true(outcomes[false] > 100 && outcomes[true] > 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(it_equals_brute_force) };

	return cmocka_run_group_tests_name("assignment", tests, NULL, NULL);
}
