/*
 * A tree's middle level, where that need not lie on the shortest ways: a leaf with good links can
 * sum for others. Choosing it is facility location, and is done greedily. Pure: no I/O.
 */
#pragma once

#include "user/plan/guide.h"

/* Replaces each member's first agent's node by that of the one that it should send to. */
void ws_choose_relays(struct ws_guide *guide, int root, const int *relays, int relay_count,
		      int *nodes);
