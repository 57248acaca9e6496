#include "user/plan/stripe.h"

#include <coin/Clp_C_Interface.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/plan/candidates.h"

#define UNIT_BPS 1e8	  /* keeps the solver's numbers near 1 */
#define FASTEST_BPS 1e12  /* bounds a fabric that has no limits */
#define LEAST_SHARE 0.002 /* a tree with less is not worth its slots */

struct choice {
	struct ws_candidate candidate;
	double cost;
	double rate;
};

/*
 * Among plans of one rate, prefers XDP, then agents, then less traffic and fewer roundings. It is
 * small enough to cost under 1% of the rate.
 */
static double cost_of(const struct ws_scene *scene, const struct ws_tree *tree, const double *loads)
{
	double traffic = 0;
	int kind = 0;

	for (int link = 0; link < scene->fabric->link_count; link++)
		traffic += loads[link];
	for (int site = 0; site < tree->site_count; site++)
		kind = MAX(kind, (int)tree->sites[site].kind);
	return 2e-3 * kind + 1e-4 * traffic / scene->demand->member_count +
	       1e-5 * ws_site_standing(tree, scene->demand, 0).level;
}

/* Row i is link i, and the last row is the sum of all the rates. */
static void add_column(Clp_Simplex *model, const struct ws_fabric *fabric, const double *loads,
		       double cost)
{
	int *rows = ws_zeros(fabric->link_count + 1, sizeof(*rows));
	double *values = ws_zeros(fabric->link_count + 1, sizeof(*values));
	CoinBigIndex starts[2] = {};

	for (int row = 0; row <= fabric->link_count; row++) {
		rows[starts[1]] = row;
		values[starts[1]] = row < fabric->link_count ? loads[row] : 1;
		starts[1] += values[starts[1]] > 0;
	}
	Clp_addColumns(model, 1, NULL, NULL, &(double){ cost - 1 }, starts, rows, values);
	free(rows);
	free(values);
}

static Clp_Simplex *new_model(const struct ws_fabric *fabric)
{
	double *limits = ws_zeros(fabric->link_count + 1, sizeof(*limits));
	Clp_Simplex *model = Clp_newModel();

	for (int link = 0; link < fabric->link_count; link++)
		limits[link] = (fabric->links[link].rate_bps ?
					(double)fabric->links[link].rate_bps :
					WS_MAX_RANKS * FASTEST_BPS) /
			       UNIT_BPS;
	limits[fabric->link_count] = FASTEST_BPS / UNIT_BPS;
	Clp_setLogLevel(model, 0);
	Clp_loadProblem(model, 0, fabric->link_count + 1, &(CoinBigIndex){ 0 }, NULL, NULL, NULL,
			NULL, NULL, NULL, limits);
	free(limits);
	return model;
}

/* Returns how many trees there are to choose from, each with its rate. */
static int solve(const struct ws_scene *scene, struct ws_tree *tree, double *loads,
		 struct choice **choices)
{
	Clp_Simplex *model = new_model(scene->fabric);
	struct ws_candidate *candidates;
	int total = ws_list_candidates(scene, &candidates);
	int count = 0;

	*choices = ws_zeros(total, sizeof(**choices));
	for (int i = 0; i < total; i++) {
		if (!ws_build_candidate(scene, candidates[i], tree, loads))
			continue;
		(*choices)[count] = (struct choice){ candidates[i], cost_of(scene, tree, loads),
						     0 };
		add_column(model, scene->fabric, loads, (*choices)[count++].cost);
	}
	if (count && Clp_primal(model, 0))
		count = 0;
	for (int i = 0; i < count; i++)
		(*choices)[i].rate = Clp_primalColumnSolution(model)[i];
	Clp_deleteModel(model);
	free(candidates);
	return count;
}

static int by_falling_rate(const void *a, const void *b)
{
	const struct choice *one = a;
	const struct choice *other = b;

	return (one->rate < other->rate) - (one->rate > other->rate);
}

static int by_cost(const void *a, const void *b)
{
	const struct choice *one = a;
	const struct choice *other = b;

	return (one->cost > other->cost) - (one->cost < other->cost) ?:
		       one->candidate.root - other->candidate.root;
}

/* Keeps those that matter, the best for a short call first. */
static int shortlist(struct choice *choices, int count, double *rate)
{
	int kept = 0;

	qsort(choices, count, sizeof(*choices), by_falling_rate);
	for (*rate = 0;
	     kept < MIN(count, WS_MAX_TREES) && choices[kept].rate > LEAST_SHARE * *rate;)
		*rate += choices[kept++].rate;
	qsort(choices, kept, sizeof(*choices), by_cost);
	return kept;
}

static void note_mtu(const struct ws_fabric *fabric, const double *loads, struct ws_plan *plan)
{
	for (int link = 0; link < fabric->link_count; link++) {
		int mtu = fabric->links[link].mtu;

		if (loads[link] > 0 && mtu && (!plan->mtu || mtu < plan->mtu))
			plan->mtu = mtu;
	}
}

int ws_plan_stripes(const struct ws_scene *scene, struct ws_plan *plan)
{
	double *loads = ws_zeros(scene->fabric->link_count, sizeof(*loads));
	struct choice *choices;
	int count = solve(scene, &plan->trees[0], loads, &choices);
	double rate;

	plan->tree_count = shortlist(choices, count, &rate);
	plan->rate_bps = (uint64_t)(rate * UNIT_BPS + 0.5);
	plan->mtu = 0;
	for (int i = 0; i < plan->tree_count; i++) {
		ws_build_candidate(scene, choices[i].candidate, &plan->trees[i], loads);
		plan->trees[i].weight = (uint32_t)(WS_WHOLE_WEIGHT * choices[i].rate / rate + 0.5);
		note_mtu(scene->fabric, loads, plan);
	}
	ws_plan_size_windows(plan, plan->rate_bps, scene->demand->round_trip_ns);
	free(choices);
	free(loads);
	if (!plan->tree_count)
		return ws_fail(EHOSTUNREACH, "no %s can serve all of the job's hosts",
			       scene->demand->only_xdp ? "XDP aggregator" : "aggregator or host");
	return 0;
}
