#include "user/sim/bandit.h"

#include <math.h>

#include "user/base/base.h"

#define KINDS 8
#define SERVERS 40
#define ARRIVAL_CHANCE 0.9
#define EDGE_CHANCE 0.1
#define COST_SCALE 0.1 /* the paper gives none */
#define REPEATS 32     /* of a decision that is timed, since reading the clock takes as long */
#define TIMED_EVERY 64

struct edge {
	int kind;
	double speed; /* its mean, before the cost and the limits of 0 and 1 */
	struct ws_belief learnt;
	struct ws_belief truth;
};

struct world {
	const struct sim_bandit *bandit;
	struct ws_dice dice; /* which no learner's choice changes */
	struct edge *edges;
	int count;
	struct ws_arm *arms;
	struct ws_lore lore;
	struct ws_round round;
	double waits[KINDS];
	int *chosen;
};

static double roll_normal(struct ws_dice *dice)
{
	double radius = sqrt(-2 * log(ws_roll_fraction(dice)));

	return radius * cos(2 * M_PI * ws_roll_fraction(dice));
}

/* The mean of a normal number's excess over 0. */
static double mean_excess(double mean, double deviation)
{
	double z = mean / deviation;

	return mean * erfc(-z / M_SQRT2) / 2 + deviation * exp(-z * z / 2) / sqrt(2 * M_PI);
}

static void add_edge(struct world *world, int kind, const double *prices)
{
	struct edge edge = { kind, .speed = 0.1 + 0.9 * ws_roll_fraction(&world->dice) };
	struct ws_arm arm = {};

	for (int k = 0; k < WS_RESOURCES; k++) {
		arm.sizes[k] = 1 + (int)(ws_roll(&world->dice) % 2);
		arm.cost += COST_SCALE * prices[k] * arm.sizes[k] / WS_RESOURCES;
	}
	edge.truth.mean = mean_excess(edge.speed - arm.cost, edge.speed / 2) -
			  mean_excess(edge.speed - arm.cost - 1, edge.speed / 2);
	WS_APPEND(world->arms, (int){ world->count }, arm);
	WS_APPEND(world->edges, world->count, edge);
}

static void draw_papers_world(struct world *world)
{
	double prices[WS_RESOURCES];

	for (int k = 0; k < WS_RESOURCES; k++) {
		int drawn = 1 + (int)(ws_roll(&world->dice) % 2);

		world->round.capacities[k] = (int)world->bandit->capacity ?: drawn;
		prices[k] = 0.5 + 0.1 * roll_normal(&world->dice);
	}
	for (int i = 0; i < KINDS * SERVERS; i++) {
		if (ws_roll_fraction(&world->dice) < EDGE_CHANCE)
			add_edge(world, i / SERVERS, prices);
	}
}

/* Hosts are offered in an order that the seed shuffles. An edge's kind is its column. */
static void draw_hosts(struct world *world)
{
	world->count = world->bandit->times.columns;
	world->round.capacities[0] = (int)world->bandit->job_hosts;
	world->edges = ws_zeros(world->count, sizeof(*world->edges));
	world->arms = ws_zeros(world->count, sizeof(*world->arms));
	for (int i = 0; i < world->count; i++) {
		struct edge *other = &world->edges[ws_roll(&world->dice) % (i + 1)];

		world->edges[i].kind = other->kind;
		other->kind = i;
		world->arms[i] = (struct ws_arm){ .sizes = { 1 }, .has_job = true };
	}
}

static int choose(struct world *world, const struct ws_learner *learner)
{
	for (int i = 0; i < world->count; i++)
		world->arms[i].belief = learner == &ws_all_knowing ? &world->edges[i].truth :
								     &world->edges[i].learnt;
	return learner->choose(learner, &world->round, world->chosen);
}

static int count_most(struct world *world)
{
	struct ws_belief one = { .mean = 1 };

	for (int i = 0; i < world->count; i++) {
		world->arms[i].belief = &one;
		world->arms[i].has_job = true;
	}
	return ws_all_knowing.choose(&ws_all_knowing, &world->round, world->chosen);
}

static void start_papers_round(struct world *world)
{
	bool has_job[KINDS];

	for (int kind = 0; kind < KINDS; kind++) {
		has_job[kind] = ws_roll_fraction(&world->dice) < ARRIVAL_CHANCE;
		world->waits[kind]++;
	}
	for (int i = 0; i < world->count; i++) {
		world->arms[i].has_job = has_job[world->edges[i].kind];
		world->arms[i].waited = world->waits[world->edges[i].kind];
	}
}

/* A host's speed is a half where its time is the mean of the first row. */
static void start_recorded_round(struct world *world)
{
	const struct ws_table *times = &world->bandit->times;
	const double *row = &times->cells[world->lore.round % times->rows * times->columns];
	double usual = 0;

	for (int i = 0; i < world->count; i++)
		usual += times->cells[i] / world->count;
	for (int i = 0; i < world->count; i++) {
		world->edges[i].truth.mean = usual / row[world->edges[i].kind] / 2;
		world->arms[i].waited++;
	}
}

/* One job on several hosts runs at the pace of the slowest. */
static double worth_of(const struct world *world, int count)
{
	double least = INFINITY;
	double sum = 0;

	for (int i = 0; i < count; i++) {
		least = MIN(least, world->edges[world->chosen[i]].truth.mean);
		sum += world->edges[world->chosen[i]].truth.mean;
	}
	return world->bandit->times.rows ? least : sum;
}

static void reveal(struct world *world, const struct ws_learner *learner, int count)
{
	struct ws_dice luck = { ws_roll(&world->dice) };

	for (int i = 0; i < count; i++) {
		struct edge *edge = &world->edges[world->chosen[i]];
		struct ws_arm *arm = &world->arms[world->chosen[i]];
		double reward = edge->truth.mean;

		if (!world->bandit->times.rows) {
			reward = edge->speed * (1 + roll_normal(&luck) / 2) - arm->cost;
			reward = MIN(MAX(reward, 0), 1);
			world->waits[edge->kind] = 0;
		}
		arm->waited = 0;
		ws_believe(&world->lore, &edge->learnt, reward, learner->forgets);
	}
}

static double time_decision(const struct world *world, const struct ws_learner *learner)
{
	int64_t start_ns = ws_now_ns();

	for (int i = 0; i < REPEATS; i++)
		learner->choose(learner, &world->round, world->chosen);
	return (double)(ws_now_ns() - start_ns) / WS_SECOND / REPEATS;
}

static int play_rounds(struct world *world, const struct ws_learner *learner,
		       struct sim_learnt *learnt)
{
	long rounds = world->bandit->rounds;
	long timings = howmany(rounds, TIMED_EVERY);

	for (long round = 0, point = 0; round < rounds; world->lore.round = ++round) {
		(world->bandit->times.rows ? start_recorded_round : start_papers_round)(world);

		double best = worth_of(world, choose(world, &ws_all_knowing));
		int count = choose(world, learner);

		if (count < 0)
			return count;
		learnt->reward += worth_of(world, count);
		learnt->regret += best - worth_of(world, count);
		reveal(world, learner, count);
		if (round % TIMED_EVERY == 0)
			learnt->seconds += time_decision(world, learner) / (double)timings;
		while (point < (round + 1) * SIM_CURVE_POINTS / rounds)
			learnt->regrets[point++] = learnt->regret;
	}
	return 0;
}

int sim_learn(const struct sim_bandit *bandit, const struct ws_learner *learner, long seed,
	      struct sim_learnt *learnt)
{
	struct world world = { bandit, .dice = { seed } };
	struct ws_dice learners_dice = { ws_roll(&world.dice) };
	struct ws_round *round = &world.round;

	(bandit->times.rows ? draw_hosts : draw_papers_world)(&world);
	round->lore = &world.lore;
	round->arms = world.arms;
	round->count = world.count;
	round->dice = &learners_dice;
	round->items = ws_zeros(world.count, sizeof(*round->items));
	round->listed = ws_zeros(world.count, sizeof(*round->listed));
	world.chosen = ws_zeros(world.count, sizeof(*world.chosen));
	round->most = count_most(&world);
	*learnt = (struct sim_learnt){ .most = round->most };

	int status = MIN(round->most, 0) ?: play_rounds(&world, learner, learnt);

	free(round->items);
	free(round->listed);
	free(world.chosen);
	free(world.arms);
	free(world.edges);
	return status;
}
