#include "user/plan/beliefs.h"

#include <math.h>

#include "user/base/base.h"

#define FIRST_NOISE (0.2 * 0.2)
#define LEAST_NOISE (0.005 * 0.005)
#define NOISE_MEMORY 200 /* samples */
#define PRIOR_PLAYS 2	 /* that the shared noise counts for, in a belief's own */

/* Of the two cumulative sums, in standard deviations. */
#define SLACK 1
#define ALARM 5

static double noise_of(const struct ws_lore *lore)
{
	return lore->samples > 0 ? MAX(lore->noise, LEAST_NOISE) : FIRST_NOISE;
}

static double variance_of(const struct ws_lore *lore, const struct ws_belief *belief)
{
	return (PRIOR_PLAYS * noise_of(lore) + belief->squares) / (PRIOR_PLAYS + belief->plays - 1);
}

/* Returns whether the mean has changed. */
static bool weigh_surprise(struct ws_lore *lore, struct ws_belief *belief, double reward)
{
	double error = (reward - belief->mean) / sqrt(1 + 1 / belief->plays);
	double surprise = error / sqrt(variance_of(lore, belief));
	double noise = noise_of(lore);

	lore->samples = MIN(lore->samples + 1, NOISE_MEMORY);
	lore->noise = noise + (MIN(error * error, 9 * noise) - noise) / (lore->samples + 1);
	belief->rise = MAX(belief->rise + surprise - SLACK, 0);
	belief->fall = MAX(belief->fall - surprise - SLACK, 0);
	return MAX(belief->rise, belief->fall) > ALARM;
}

void ws_believe(struct ws_lore *lore, struct ws_belief *belief, double reward, bool forgets)
{
	if (belief->plays > 0 && weigh_surprise(lore, belief, reward) && forgets)
		*belief = (struct ws_belief){};

	double error = reward - belief->mean;

	belief->plays++;
	belief->mean += error / belief->plays;
	belief->squares += error * (reward - belief->mean);
	belief->doubt = sqrt(variance_of(lore, belief) / belief->plays);
	belief->round = lore->round;
}
