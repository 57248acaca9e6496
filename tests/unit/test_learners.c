/* ESDP's dynamic program against brute force, and what the default learner makes of a change. */
#include <math.h>

#include "tests/support/check.h"
#include "user/plan/learners.h"

#define MOST_ITEMS 10
#define HOSTS 12
#define JOB_HOSTS 3

static double worth_of(const struct ws_knapsack *sack, unsigned set, int level)
{
	int sizes[WS_RESOURCES] = {};
	double worth = 0;

	for (int i = 0; i < sack->count; i++) {
		for (int k = 0; set >> i & 1 && k < WS_RESOURCES; k++) {
			sizes[k] += sack->items[i].sizes[k];
			if (sizes[k] > sack->capacities[k])
				return -INFINITY;
		}
		worth += (set >> i & 1) * sack->items[i].worth;
		level -= (int)(set >> i & 1) * sack->items[i].level;
	}
	return level > 0 ? -INFINITY : worth;
}

static void check_level(const struct ws_knapsack *sack, int level)
{
	int picked[MOST_ITEMS];
	double best = -INFINITY;
	unsigned ours = 0;

	for (unsigned set = 0; set < 1U << sack->count; set++)
		best = fmax(best, worth_of(sack, set, level));
	for (int i = ws_knapsack_pick(sack, level, picked); i > 0; i--)
		ours |= 1U << picked[i - 1];
	assert_true(ws_knapsack_worth(sack, level) == best);
	assert_true(best < 0 || worth_of(sack, ours, level) == best);
}

static void the_program_equals_brute_force(void **state)
{
	(void)state;
	for (int instance = 0; instance < 1000; instance++) {
		struct ws_item items[MOST_ITEMS];
		int capacities[WS_RESOURCES];
		struct ws_knapsack sack = { items, (int)random_below(MOST_ITEMS + 1), capacities,
					    .top_level = (int)random_below(16) };

		for (int k = 0; k < WS_RESOURCES; k++)
			capacities[k] = 2 + (int)random_below(4);
		for (int i = 0; i < sack.count; i++)
			items[i] = (struct ws_item){ { 1 + (int)random_below(2),
						       (int)random_below(3), (int)random_below(3) },
						     (int)random_below(6),
						     random_below(50) };
		assert_ok(ws_knapsack_solve(&sack));
		for (int level = 0; level <= sack.top_level; level++)
			check_level(&sack, level);
		ws_knapsack_free(&sack);
	}
}

struct cluster {
	struct ws_lore lore;
	struct ws_dice dice;
	struct ws_belief beliefs[HOSTS];
	double speeds[HOSTS];
};

/* Returns how many of the jobs had host 0. */
static int run_jobs(struct cluster *cluster, const struct ws_learner *learner, int jobs)
{
	struct ws_arm arms[HOSTS];
	struct ws_round round = { &cluster->lore,
				  arms,
				  HOSTS,
				  { JOB_HOSTS },
				  JOB_HOSTS,
				  &cluster->dice,
				  (struct ws_item[HOSTS]){},
				  (int[HOSTS]){} };
	int chosen[HOSTS];
	int count = 0;

	for (int i = 0; i < HOSTS; i++)
		arms[i] = (struct ws_arm){ &cluster->beliefs[i], { 1 }, .has_job = true };
	for (; jobs > 0; jobs--, cluster->lore.round++) {
		assert_int_equal(learner->choose(learner, &round, chosen), JOB_HOSTS);
		for (int i = 0; i < JOB_HOSTS; i++) {
			count += !chosen[i];
			ws_believe(&cluster->lore, &cluster->beliefs[chosen[i]],
				   cluster->speeds[chosen[i]] * (0.95 + 0.1 * drand48()),
				   learner->forgets);
		}
	}
	return count;
}

static struct cluster with_one_fast_host(void)
{
	struct cluster cluster = { .dice = { random_bits() } };

	for (int i = 0; i < HOSTS; i++)
		cluster.speeds[i] = i ? 0.5 : 0.7;
	return cluster;
}

static void every_learner_takes_as_many_hosts_as_the_job_needs(void **state)
{
	(void)state;
	for (const struct ws_learner *learner = ws_learners; learner->name; learner++) {
		struct cluster cluster = with_one_fast_host();

		assert_true(run_jobs(&cluster, learner, 100) > 0);
	}
}

static void a_host_is_left_when_it_slows_and_taken_again_when_it_recovers(void **state)
{
	(void)state;
	for (int seed = 0; seed < 100; seed++) {
		struct cluster cluster = with_one_fast_host();

		assert_true(run_jobs(&cluster, ws_learners, 1000) > 980);
		cluster.speeds[0] /= 2;
		assert_in_range(run_jobs(&cluster, ws_learners, 90), 1, 3);
		cluster.speeds[0] *= 2;
		run_jobs(&cluster, ws_learners, 1000);
		assert_true(run_jobs(&cluster, ws_learners, 100) > 95);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_program_equals_brute_force),
		cmocka_unit_test(every_learner_takes_as_many_hosts_as_the_job_needs),
		cmocka_unit_test(a_host_is_left_when_it_slows_and_taken_again_when_it_recovers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
