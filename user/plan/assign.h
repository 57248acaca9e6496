/* AGG's assignment, whose constraints are totally unimodular: an LP's corner is whole. */
#pragma once

#include <stdbool.h>

struct ws_assignment {
	int workers;
	int places;
	int capacity;	       /* of each place, in workers */
	const double *seconds; /* by worker and then place; INFINITY rules a pair out */
	const double *charges; /* likewise, as parts of the longest time */
};

/*
 * Gives each worker a place so that the longest time is least, and among such ways the sum of the
 * times and the charges. Returns false if there is no way.
 */
bool ws_assign(const struct ws_assignment *problem, int *places);
