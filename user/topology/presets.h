/* The fabrics that the testbed and the simulator know by name, and the options that size them. */
#pragma once

#include <argp.h>

#include "user/plan/fabric.h"

/* Counts of 0 are the preset's own. */
struct ws_recipe {
	const char *name; /* a preset's, or else a file's */
	long hosts;
	long leaves;
	long spines;
	struct ws_cable link;
	const char *sidecar_rate;
};

#define WS_RECIPE_USAGE "router | sidecar | lan | leaf-spine | edge | FILE"

/* For a parser's children. Its input is a recipe, which it starts, and it takes one argument. */
extern const struct argp_child ws_recipe_options[];

int ws_make_fabric(const struct ws_recipe *recipe, struct ws_fabric *fabric);
