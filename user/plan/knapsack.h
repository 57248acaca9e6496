/*
 * The items of most worth that fit several capacities, for each least sum of their levels. That is
 * ESDP's dynamic program, and with no levels a plain knapsack. Pure: no I/O.
 */
#pragma once

#include <stdbool.h>

#define WS_RESOURCES 3

struct ws_item {
	int sizes[WS_RESOURCES]; /* not all 0, and within the capacities */
	int level;
	double worth;
};

/* The caller fills in the first four. */
struct ws_knapsack {
	const struct ws_item *items;
	int count;
	const int *capacities;
	int top_level;

	int states;
	double *worths; /* by what is left of the capacities, and by level */
	bool *is_taken; /* by item, and then likewise */
};

/* Fails if the table would be too large. Free it either way. */
int ws_knapsack_solve(struct ws_knapsack *sack);
/* -INFINITY if no items reach the level. */
double ws_knapsack_worth(const struct ws_knapsack *sack, int level);
/* Lists the items that have that worth, and returns how many. */
int ws_knapsack_pick(const struct ws_knapsack *sack, int level, int *picked);
void ws_knapsack_free(struct ws_knapsack *sack);
