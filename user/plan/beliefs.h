/* What has been learnt of each choice from its rewards, which are about 0 to 1. Pure: no I/O. */
#pragma once

#include <stdbool.h>

#include "user/plan/dice.h"

/* It starts as zeros, as the lore does. */
struct ws_belief {
	double plays;
	double mean;
	double squares; /* of the rewards' distances from it */
	double doubt;	/* the mean's standard error */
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
	return belief->mean + belief->doubt * ws_roll_bell(dice);
}
