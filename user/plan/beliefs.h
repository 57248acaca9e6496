/* What has been learnt of each choice from its rewards, which are about 0 to 1. Pure: no I/O. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "user/base/base.h"
#include "user/plan/dice.h"

/* It starts as zeros, as the lore does. */
struct ws_belief {
	double plays;
	double mean;
	double squares; /* of the rewards' distances from it */
	double rise;	/* the evidence that the mean has changed, each way */
	double fall;
	int64_t round; /* of the last play */
};

/* What the beliefs of one set of choices share. */
struct ws_lore {
	int64_t round;
	double noise; /* a reward's usual variance */
	double samples;
};

#define WS_UNTRIED 1e3 /* better than any reward */
#define WS_FIRST_NOISE (0.2 * 0.2)
#define WS_LEAST_NOISE (0.005 * 0.005)
#define WS_PRIOR_PLAYS 5 /* that the shared noise counts for, in a belief's own */

static inline double ws_noise_of(const struct ws_lore *lore)
{
	return lore->samples > 0 ? MAX(lore->noise, WS_LEAST_NOISE) : WS_FIRST_NOISE;
}

static inline double ws_variance_of(const struct ws_lore *lore, const struct ws_belief *belief)
{
	return (WS_PRIOR_PLAYS * ws_noise_of(lore) + belief->squares) /
	       (WS_PRIOR_PLAYS + belief->plays - 1);
}

/* With `forgets`, a belief starts again when its rewards have changed. */
void ws_believe(struct ws_lore *lore, struct ws_belief *belief, double reward, bool forgets);

/*
 * A draw from what the mean may be. A choice that looks bad is as good as untried again after a
 * time, which grows with its plays.
 */
static inline double ws_draw_mean(const struct ws_lore *lore, const struct ws_belief *belief,
				  struct ws_dice *dice)
{
	if ((double)(lore->round - belief->round) >= 100 * belief->plays * belief->plays)
		return WS_UNTRIED;
	return belief->mean +
	       sqrt(ws_variance_of(lore, belief) / belief->plays) * ws_roll_bell(dice);
}
