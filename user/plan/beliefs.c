#include "user/plan/beliefs.h"

#define NOISE_MEMORY 400 /* samples */

/* Of the two cumulative sums, in standard deviations. */
#define SLACK 1
#define ALARM 5

/* Returns whether the mean has changed. */
static bool weigh_surprise(struct ws_lore *lore, struct ws_belief *belief, double reward)
{
	double error = (reward - belief->mean) / sqrt(1 + 1 / belief->plays);
	double surprise = error / sqrt(ws_variance_of(lore, belief));
	double noise = ws_noise_of(lore);

	lore->samples = MIN(lore->samples + 1, NOISE_MEMORY);
	/* Later samples weigh more, so that the first guess soon fades. */
	lore->noise = noise + (MIN(error * error, 9 * noise) - noise) * 2 / (lore->samples + 2);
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
	belief->round = lore->round;
}
