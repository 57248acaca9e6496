#include "user/plan/learners.h"

#include <math.h>

#include "user/base/base.h"
#include "user/base/text.h"

#define LEAST_WORTH 1e-9 /* any job is better run than not */
#define UNPLAYED_WORTH 1e12

static bool fits(const int *sizes, const int *room)
{
	return (sizes[0] <= room[0]) & (sizes[1] <= room[1]) & (sizes[2] <= room[2]);
}

/* Makes an item of each arm that could be played. */
static struct ws_knapsack list_items(const struct ws_round *round, bool needs_job)
{
	int count = 0;

	for (int i = 0; i < round->count; i++) {
		const struct ws_arm *arm = &round->arms[i];

		round->listed[count] = i;
		count += (arm->has_job | !needs_job) & fits(arm->sizes, round->capacities);
	}
	for (int i = 0; i < count; i++) {
		memcpy(round->items[i].sizes, round->arms[round->listed[i]].sizes,
		       sizeof(round->items[i].sizes));
		round->items[i].level = 0;
	}
	return (struct ws_knapsack){ round->items, count, .capacities = round->capacities };
}

/* Solves, and plays the level s for which s and the root of its worth come to most. */
static int play(const struct ws_round *round, struct ws_knapsack *sack, int *chosen)
{
	int status = ws_knapsack_solve(sack);
	double most = -1;
	int best = 0;
	int count = 0;

	for (int level = 0;
	     !status && level <= sack->top_level && ws_knapsack_worth(sack, level) >= 0; level++) {
		double value = level + sqrt(ws_knapsack_worth(sack, level));

		best = value > most ? level : best;
		most = MAX(most, value);
	}
	for (int i = 0, picked = status ? 0 : ws_knapsack_pick(sack, best, chosen); i < picked;
	     i++) {
		chosen[count] = round->listed[chosen[i]];
		count += round->arms[chosen[count]].has_job;
	}
	ws_knapsack_free(sack);
	return status ?: count;
}

static int choose_by_esdp(const struct ws_learner *learner, const struct ws_round *round,
			  int *chosen)
{
	struct ws_knapsack sack = list_items(round, learner->drops_first);
	double ln = log((double)round->lore->round + 2); /* the paper's t is 1 in the first round */
	double g = ln + (learner->is_lean ? 0 : 4 * round->most * log(ln + 1));
	double xi = ceil(round->most * (log(ln + 1) + 1));

	sack.top_level = (int)xi * round->most;
	for (int i = 0; i < sack.count; i++) {
		const struct ws_belief *belief = round->arms[round->listed[i]].belief;

		round->items[i].level = (int)ceil(xi * MIN(belief->mean, 1));
		round->items[i].worth = belief->plays > 0 ?
						ceil(xi * xi * g / (2 * belief->plays)) :
						UNPLAYED_WORTH;
	}
	return play(round, &sack, chosen);
}

static int play_one(const struct ws_learner *learner, const struct ws_round *round, int *chosen)
{
	double most = -INFINITY;

	for (int i = 0; i < round->count; i++) {
		const struct ws_arm *arm = &round->arms[i];
		double rank = (arm->has_job & fits(arm->sizes, round->capacities)) ?
				      learner->rank(round, arm) :
				      -INFINITY;

		*chosen = rank > most ? i : *chosen;
		most = MAX(most, rank);
	}
	return most > -INFINITY;
}

static int choose_exactly(const struct ws_learner *learner, const struct ws_round *round,
			  int *chosen)
{
	if (round->most == 1)
		return play_one(learner, round, chosen);

	struct ws_knapsack sack = list_items(round, true);

	for (int i = 0; i < sack.count; i++) {
		double rank = learner->rank(round, &round->arms[round->listed[i]]);

		round->items[i].worth = MAX(rank, LEAST_WORTH);
	}
	return play(round, &sack, chosen);
}

static int by_worth(const void *a, const void *b)
{
	const struct ws_item *one = a;
	const struct ws_item *other = b;

	return (one->worth < other->worth) - (one->worth > other->worth) ?:
									   one->level - other->level;
}

static int choose_greedily(const struct ws_learner *learner, const struct ws_round *round,
			   int *chosen)
{
	struct ws_knapsack sack = list_items(round, true);
	int room[WS_RESOURCES];
	int count = 0;

	memcpy(room, round->capacities, sizeof(room));
	for (int i = 0; i < sack.count; i++) {
		round->items[i].level = round->listed[i];
		round->items[i].worth = learner->rank(round, &round->arms[round->listed[i]]);
	}
	qsort(round->items, sack.count, sizeof(*round->items), by_worth);
	for (const struct ws_item *item = sack.items; item < sack.items + sack.count; item++) {
		if (!fits(item->sizes, room))
			continue;
		chosen[count++] = item->level;
		for (int k = 0; k < WS_RESOURCES; k++)
			room[k] -= item->sizes[k];
	}
	return count;
}

static double by_draw(const struct ws_round *round, const struct ws_arm *arm)
{
	return ws_draw_mean(round->lore, arm->belief, round->dice);
}

static double by_mean(const struct ws_round *round, const struct ws_arm *arm)
{
	(void)round;
	return arm->belief->mean;
}

static double by_wait(const struct ws_round *round, const struct ws_arm *arm)
{
	(void)round;
	return arm->waited;
}

static double by_cost(const struct ws_round *round, const struct ws_arm *arm)
{
	(void)round;
	return -arm->cost;
}

static double by_lot(const struct ws_round *round, const struct ws_arm *arm)
{
	(void)arm;
	return ws_roll_fraction(round->dice);
}

const struct ws_learner ws_learners[] = {
	{ "thompson", choose_exactly, by_draw, .forgets = true },
	{ "esdp", .choose = choose_by_esdp },
	{ "esdp-lean", choose_by_esdp, .is_lean = true },
	{ "esdp-first", choose_by_esdp, .drops_first = true },
	{ "esdp-first-lean", choose_by_esdp, .drops_first = true, .is_lean = true },
	{ "longest-wait", choose_greedily, .rank = by_wait },
	{ "highest-utility", choose_greedily, .rank = by_mean },
	{ "lowest-cost", choose_greedily, .rank = by_cost },
	{ "random", choose_greedily, .rank = by_lot },
	{},
};

const struct ws_learner ws_all_knowing = { "oracle", choose_exactly, .rank = by_mean };

int ws_learner_named(const char *name, const struct ws_learner **learner)
{
	int number = ws_find_name("learner", name, ws_learners, sizeof(*ws_learners));

	if (number >= 0)
		*learner = &ws_learners[number];
	return MIN(number, 0);
}
