/* Rank 0's side of forming a crew. */
#pragma once

#include "user/client/crew.h"

/*
 * Takes claims on the listening socket until every rank has made one. Each claim is acknowledged
 * at once, and then all get the verdict: the job's id and every rank's introduction, or why there
 * is no job. A claim with another password is turned away and harms nothing.
 * `introductions` comes with rank 0's, and gets the rest.
 */
int ws_hub_admit(struct ws_crew *crew, int listener, uint64_t password, int64_t deadline_ns,
		 json_t *introductions);
