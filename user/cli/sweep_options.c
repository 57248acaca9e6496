#include <argp.h>
#include <string.h>

#include "user/base/error.h"
#include "user/base/names.h"
#include "user/base/units.h"
#include "user/cli/sweep.h"

#define DEFAULT_SIZES "64,1K,16K,256K,4M"

static const struct argp_option options[] = {
	{ "sizes", 's', "LIST", 0, "Tensor sizes in bytes (" DEFAULT_SIZES ")", 0 },
	{ "type", 't', "TYPE", 0,
	  "float32 (the default), bfloat16, float16, float64, int8 to uint64", 0 },
	{ "iterations", 'i', "N", 0, "Calls in a round (as many as take 0.2 s)", 0 },
	{ "rounds", 'r', "N", 0, "Rounds, of which the median is shown (5)", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each size", 0 },
	{},
};

struct inputs {
	struct ws_sweep *sweep;
	void *more;
};

static int parse_sizes(char *list, struct ws_sweep *sweep)
{
	int status = 0;

	for (sweep->size_count = 0; list && !status; sweep->size_count++) {
		if (sweep->size_count == WS_MOST_SIZES)
			return ws_fail(E2BIG, "--sizes takes at most %d sizes", WS_MOST_SIZES);
		status = ws_parse_bytes("a size", strsep(&list, ","),
					&sweep->sizes[sweep->size_count]);
	}
	return status;
}

static int parse_type(const char *name, struct ws_sweep *sweep)
{
	for (sweep->type = 0; sweep->type < WS_TYPES; sweep->type++) {
		if (!strcmp(name, ws_type_names[sweep->type]))
			return 0;
	}
	return ws_fail(EINVAL, "--type is '%s', not a type such as float32 or int64", name);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	const struct inputs *inputs = state->input;
	struct ws_sweep *sweep = inputs->sweep;

	switch (key) {
	case ARGP_KEY_INIT:
		if (inputs->more)
			state->child_inputs[0] = inputs->more;
		return 0;
	case 's':
		return -parse_sizes(value, sweep);
	case 't':
		return -parse_type(value, sweep);
	case 'i':
		return -ws_parse_count("--iterations", value, 1, 1000000000, &sweep->iterations);
	case 'r':
		return -ws_parse_count("--rounds", value, 1, WS_MOST_ROUNDS, &sweep->rounds);
	case 'j':
		sweep->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int ws_sweep_parse(int argc, char **argv, const struct argp_child *more, void *its_input,
		   struct ws_sweep *sweep)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = more,
		.doc = "Times a sum of random values at each size, and checks the results. Run it on "
		       "every rank. algbw is size / time, and busbw is what a ring would have to carry.",
	};
	char sizes[] = DEFAULT_SIZES;

	*sweep = (struct ws_sweep){ .type = WS_FLOAT32, .rounds = 5 };
	return parse_sizes(sizes, sweep) ?:
					   -argp_parse(&parser, argc, argv, 0, NULL,
						       &(struct inputs){ sweep, its_input });
}
