/*
 * Leads a tree's hops over the fabric, and adds up their loads. Where shortest ways part, a hop
 * takes the one with the least tolls if routes can hold it there, and otherwise splits evenly.
 * Pure: no I/O.
 */
#pragma once

#include "user/plan/scene.h"

struct ws_guide {
	const struct ws_scene *scene;
	bool steers;			  /* it may ask for routes */
	bool met_fork;			  /* at which other tolls might have led elsewhere */
	const struct ws_agent **agent_at; /* by node: one that the job may use, or NULL */

	struct ws_chart *charts; /* by the node that they lead to */
	double *plain_tolls;
	const double *tolls;
	int toll_changes;
	double *sent;  /* by node */
	int *front;    /* the nodes at which a hop that has split is */
	double *loads; /* by link, of the hops that have not been handed over */
	int *loaded;
	int loaded_count;
};

/* A link's plain toll is the time that a large tensor would take to cross it, in seconds. */
void ws_guide_open(struct ws_guide *guide, const struct ws_scene *scene);
void ws_guide_close(struct ws_guide *guide);
/* By link, or NULL for the plain ones. They stay the caller's. */
void ws_guide_set_tolls(struct ws_guide *guide, const double *tolls);

/* Returns -1 if there is no way. */
int ws_guide_hops(struct ws_guide *guide, int from, int to);
/* The first agent after `from` on the cheapest way, or else the one at `to`. */
const struct ws_agent *ws_guide_next_agent(struct ws_guide *guide, int from, int to);
/* Along the cheapest way, or INFINITY if there is none. */
double ws_guide_toll(struct ws_guide *guide, int from, int to);
/* How long a large tensor takes along the cheapest ways through `via`, at their narrowest. */
double ws_guide_seconds(struct ws_guide *guide, int from, int via, int to);

/*
 * Loads the links from one node to another. If `dial` is not NULL the hop may be held to one way:
 * then that is set to the address to dial, and the footprint gets the routes.
 */
void ws_guide_hop(struct ws_guide *guide, int from, int to, struct ws_ip *dial,
		  struct ws_footprint *footprint);
/* Moves the loads so far into the footprint, as that tree's. */
void ws_guide_hand_over(struct ws_guide *guide, int tree, struct ws_footprint *footprint);
