/* The trees that a job could use, and what each would put on the links. Pure: no I/O. */
#pragma once

#include "user/plan/scene.h"

struct ws_candidate {
	int root;  /* an index into the scene's agents, or the number of a host tree */
	int depth; /* in sites, for an agent's tree; 0 for a host tree */
};

/* Returns how many there are; the caller frees the list. */
int ws_list_candidates(const struct ws_scene *scene, struct ws_candidate **list);
/*
 * Builds the tree, and sets each link's load: how many times the tree's share of a tensor crosses
 * it in each direction. Returns false if there is no such tree.
 */
bool ws_build_candidate(const struct ws_scene *scene, struct ws_candidate candidate,
			struct ws_tree *tree, double *loads);
