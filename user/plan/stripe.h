/* Stripes a job over the candidate trees at the highest rate that the links allow. Pure: no I/O. */
#pragma once

#include "user/plan/scene.h"

/* Fills in all of the plan but its key. */
int ws_plan_stripes(const struct ws_scene *scene, struct ws_plan *plan);
