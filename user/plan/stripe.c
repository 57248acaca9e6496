/*
 * Stripes a job over trees at the highest rate that links and cores allow. A linear program shares
 * it out. Its prices for the links are then the tolls by which further trees find their ways.
 */
#include "user/base/base.h"
#include "user/plan/planners.h"
#include "user/plan/program.h"

#define UNIT_BPS 1e8	  /* keeps the solver's numbers near 1 */
#define LEAST_SHARE 0.002 /* a tree with less is not worth its slots */
#define LEAST_GAIN 1e-5	  /* for a further tree */
#define MOST_ROUNDS 24

struct choice {
	struct ws_candidate candidate;
	const double *tolls;
	int number;
	double cost;
	double rate;
};

struct search {
	struct ws_guide *guide;
	struct ws_tree *tree; /* to try candidates in */
	int roots[WS_MOST_ROOTS];
	int root_count;
	struct ws_candidate candidates[WS_MOST_CANDIDATES];
	int candidate_count;
	struct choice *choices;
	int choice_count;
	struct ws_program program; /* row 0 is the sum of all the rates */
	int *rows;		   /* by link and then by worker; 0 until a tree has loaded it */
	int priced_rows;
	double *tolls[MOST_ROUNDS];
};

static void open_search(struct search *search, struct ws_guide *guide, struct ws_plan *plan)
{
	const struct ws_fabric *fabric = guide->scene->fabric;
	int resources = fabric->link_count + fabric->node_count +
			guide->scene->demand->member_count;

	*search = (struct search){ .guide = guide,
				   .tree = &plan->trees[0],
				   .rows = ws_zeros(resources, sizeof(int)) };
	search->root_count = ws_list_roots(guide, search->roots);
	search->candidate_count = ws_list_candidates(guide->scene->demand, search->roots,
						     search->root_count, search->candidates);
	ws_program_add_row(&search->program, 0, WS_FASTEST_BPS / UNIT_BPS);
}

static double price_of(const struct search *search, int row)
{
	return row < search->priced_rows ? MAX(search->program.prices[row], 0) : 0;
}

static double toll_of(const struct search *search, int resource)
{
	return search->rows[resource] ? price_of(search, search->rows[resource]) : 0;
}

/* What a tree takes of a link, or of a worker's cores. */
struct draw {
	int resource;
	double load;
	double spare_bps;
};

static int draw_count(const struct ws_footprint *footprint)
{
	return footprint->use_count + footprint->chore_count;
}

static struct draw draw_at(const struct ws_scene *scene, const struct ws_footprint *footprint,
			   int i)
{
	if (i < footprint->use_count) {
		const struct ws_use *use = &footprint->uses[i];

		return (struct draw){ use->link, use->load, ws_spare_bps(scene, use->link) };
	}

	const struct ws_chore *chore = &footprint->chores[i - footprint->use_count];

	return (struct draw){ scene->fabric->link_count + chore->worker, chore->load,
			      chore->capacity_bps };
}

static void add_column(struct search *search, const struct ws_footprint *footprint, double cost)
{
	ws_program_add_column(&search->program, cost - 1);
	ws_program_add_entry(&search->program, 0, 1);
	for (int i = 0; i < draw_count(footprint); i++) {
		struct draw draw = draw_at(search->guide->scene, footprint, i);
		int *row = &search->rows[draw.resource];

		*row = *row ?: ws_program_add_row(&search->program, 0, draw.spare_bps / UNIT_BPS);
		ws_program_add_entry(&search->program, *row, draw.load);
	}
}

/* Takes it if it is worth more than its tolls. Its rate is then what it could have alone. */
static void consider(struct search *search, struct ws_candidate candidate)
{
	const struct ws_scene *scene = search->guide->scene;
	struct choice choice = { candidate, search->guide->tolls, search->choice_count, 0,
				 WS_FASTEST_BPS };
	struct ws_footprint footprint = {};
	double gain = 0;

	if (ws_build_candidate(search->guide, candidate, search->tree, &footprint)) {
		choice.cost = ws_cost_of(scene, search->tree, &footprint);
		gain = 1 - choice.cost - price_of(search, 0);
	}
	for (int i = 0; i < draw_count(&footprint); i++) {
		struct draw draw = draw_at(scene, &footprint, i);

		gain -= toll_of(search, draw.resource) * draw.load;
		choice.rate = MIN(choice.rate, draw.spare_bps / draw.load);
	}
	if (gain > LEAST_GAIN) {
		add_column(search, &footprint, choice.cost);
		WS_APPEND(search->choices, search->choice_count, choice);
	}
	ws_footprint_free(&footprint);
}

/* Returns whether there are new choices. Trees with relays, which cost more to find, come last. */
static bool widen(struct search *search)
{
	int before = search->choice_count;

	for (int i = 0; i < search->candidate_count; i++)
		consider(search, search->candidates[i]);
	if (search->choice_count > before || search->guide->scene->demand->flat)
		return search->choice_count > before;
	for (int i = 0; i < search->root_count; i++)
		consider(search, (struct ws_candidate){ .root = search->roots[i],
							.depth = WS_MAX_LEVELS - 1,
							.relays = search->roots,
							.relay_count = search->root_count });
	return search->choice_count > before;
}

/* The plain tolls only settle ties. */
static const double *set_tolls(struct search *search, int round)
{
	const struct ws_guide *guide = search->guide;
	int links = guide->scene->fabric->link_count;
	double *tolls = search->tolls[round] = ws_zeros(links, sizeof(*tolls));
	double dearest = 0;

	search->priced_rows = search->program.row_count;
	for (int link = 0; link < links; link++)
		dearest = MAX(dearest, guide->plain_tolls[link]);
	for (int link = 0; link < links; link++)
		tolls[link] = toll_of(search, link) +
			      LEAST_GAIN * guide->plain_tolls[link] / dearest;
	return tolls;
}

/* Whether a link that holds the job back carries its chunks more than once. */
static bool may_gain_by_relays(const struct search *search)
{
	const struct ws_scene *scene = search->guide->scene;
	double rate_bps = 0;

	for (int i = 0; i < search->choice_count; i++)
		rate_bps += search->choices[i].rate * UNIT_BPS;
	for (int link = 0; search->root_count > 2 && link < scene->fabric->link_count; link++) {
		int row = search->rows[link];

		if (row && search->program.prices[row] > 0 &&
		    ws_spare_bps(scene, link) > (1 + LEAST_GAIN) * rate_bps)
			return true;
	}
	return false;
}

static int by_falling_rate(const void *a, const void *b)
{
	const struct choice *one = a;
	const struct choice *other = b;

	return (one->rate < other->rate) - (one->rate > other->rate) ?: one->number - other->number;
}

static int by_cost(const void *a, const void *b)
{
	const struct choice *one = a;
	const struct choice *other = b;

	return (one->cost > other->cost) - (one->cost < other->cost) ?: one->number - other->number;
}

/* Builds the choices that matter, the best for a short call first, and ends the search. */
static bool settle(struct search *search, struct ws_plan *plan, struct ws_footprint *footprint)
{
	struct choice *choices = search->choices;
	double rate = 0;
	int kept = 0;

	if (choices) {
		qsort(choices, search->choice_count, sizeof(*choices), by_falling_rate);
		while (kept < MIN(search->choice_count, WS_MAX_TREES) &&
		       choices[kept].rate > LEAST_SHARE * rate)
			rate += choices[kept++].rate;
		qsort(choices, kept, sizeof(*choices), by_cost);
	}
	for (int i = 0; i < kept; i++) {
		ws_guide_set_tolls(search->guide, choices[i].tolls);
		ws_build_candidate(search->guide, choices[i].candidate, &plan->trees[i], footprint);
		footprint->shares[i] = choices[i].rate / rate;
	}
	ws_guide_set_tolls(search->guide, NULL);
	for (int round = 0; round < MOST_ROUNDS; round++)
		free(search->tolls[round]);
	ws_program_free(&search->program);
	free(search->choices);
	free(search->rows);
	return kept > 0;
}

bool ws_choose_stripes(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	struct search search;

	open_search(&search, guide, plan);
	for (int round = 0; round < MOST_ROUNDS && widen(&search); round++) {
		bool is_solved = ws_program_solve(&search.program);

		for (int i = 0; i < search.choice_count; i++)
			search.choices[i].rate = is_solved ? search.program.values[i] : 0;
		/* Tolls can lead a tree another way, or through a third agent. */
		if (!is_solved || !(guide->met_fork || may_gain_by_relays(&search)))
			break;
		ws_guide_set_tolls(guide, set_tolls(&search, round));
	}
	return settle(&search, plan, footprint);
}

/* Equal shares for the trees that are each the best alone. */
bool ws_choose_even(struct ws_guide *guide, struct ws_plan *plan, struct ws_footprint *footprint)
{
	struct search search;
	double best = 0;

	guide->steers = false;
	open_search(&search, guide, plan);
	widen(&search);
	for (int i = 0; i < search.choice_count; i++) {
		search.choices[i].rate *= 1 - search.choices[i].cost;
		best = MAX(best, search.choices[i].rate);
	}
	for (int i = 0; i < search.choice_count; i++)
		search.choices[i].rate = search.choices[i].rate > best * (1 - 1e-9);
	return settle(&search, plan, footprint);
}
