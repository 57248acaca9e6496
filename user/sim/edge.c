/* `wiresum sim edge` */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/units.h"
#include "user/sim/admission.h"
#include "user/topology/presets.h"

enum option_key {
	EMBEDDER = 256,
	WIRED,
	LOG,
	REQUESTS,
	LOAD,
	JOB_HOSTS,
	JOB_COMPUTE,
	JOB_RATE,
	SEEDS
};

static const struct argp_option options[] = {
	{ "embedder", EMBEDDER, "LIST", 0, "Those to compare (all)", 0 },
	{ "wired", WIRED, NULL, 0,
	  "Those that switch no links get some wired for good, instead of wider fixed ones", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each embedder", 0 },
	{ "log", LOG, NULL, 0, "And before that, one for each request", 0 },
	{ NULL, 0, NULL, 0, "Requests:", 1 },
	{ "requests", REQUESTS, "N", 0, "(1000)", 1 },
	{ "load", LOAD, "N", 0, "Jobs that would run at once, if none were refused (20)", 1 },
	{ "job-hosts", JOB_HOSTS, "N", 0, "The most that a job asks for (10)", 1 },
	{ "job-compute", JOB_COMPUTE, "N", 0, "Likewise, on each host (20)", 1 },
	{ "job-rate", JOB_RATE, "RATE", 0, "Likewise (50mbit)", 1 },
	{ "seeds", SEEDS, "N", 0, "To average over (1)", 1 },
	{},
};

struct request {
	struct ws_recipe recipe;
	struct sim_requests requests;
	char *embedders;
	long load;
	long seeds;
	bool wired;
	bool json;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct sim_requests *requests = &request->requests;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->recipe;
		return 0;
	case EMBEDDER:
		request->embedders = value;
		return 0;
	case WIRED:
		request->wired = true;
		return 0;
	case LOG:
		requests->logs = request->json = true;
		return 0;
	case 'j':
		request->json = true;
		return 0;
	case REQUESTS:
		return -ws_parse_count("--requests", value, 1, 1000000, &requests->count);
	case LOAD:
		return -ws_parse_count("--load", value, 1, 10000, &request->load);
	case JOB_HOSTS:
		return -ws_parse_count("--job-hosts", value, 2, WS_MOST_JOINED_HOSTS,
				       &requests->most_hosts);
	case JOB_COMPUTE:
		return -ws_parse_count("--job-compute", value, 1, WS_MOST_COMPUTE,
				       &requests->most_compute);
	case JOB_RATE:
		return -ws_parse_rate("--job-rate", value, &requests->most_bps);
	case SEEDS:
		return -ws_parse_count("--seeds", value, 1, 1000, &request->seeds);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void print_run(const struct request *request, const struct ws_fabric *fabric,
		      const struct ws_embedder *embedder)
{
	struct ws_fabric twin = sim_fixed_twin(fabric, request->wired);
	double seeds = (double)request->seeds;
	struct sim_admitted mean = {};

	for (long seed = 1; seed <= request->seeds; seed++) {
		struct sim_admitted one = sim_admit(embedder->switches ? fabric : &twin,
						    &request->requests, embedder, seed);

		mean.accepted += one.accepted / seeds;
		mean.short_of_compute += one.short_of_compute / seeds;
		mean.switched += one.switched / seeds;
		mean.seconds += one.seconds / seeds;
		mean.most_seconds = MAX(mean.most_seconds, one.most_seconds);
		for (int i = 0; i < SIM_ADMISSION_POINTS; i++)
			mean.by_then[i] += one.by_then[i] / seeds;
	}
	ws_fabric_free(&twin);
	if (!request->json) {
		printf("%-12s %8.1f%% %16.1f%% %9.2f %14.3f %8.3f\n", embedder->name,
		       100 * mean.accepted, 100 * mean.short_of_compute, mean.switched,
		       mean.seconds * 1e3, mean.most_seconds * 1e3);
		return;
	}
	printf("{\"embedder\": \"%s\", \"accepted\": %.5f, \"short_of_compute\": %.5f, "
	       "\"switched\": %.3f, \"seconds\": %.7f, \"most_seconds\": %.7f, \"by_then\": [",
	       embedder->name, mean.accepted, mean.short_of_compute, mean.switched, mean.seconds,
	       mean.most_seconds);
	for (int i = 0; i < SIM_ADMISSION_POINTS; i++)
		printf("%s%.4f", i ? ", " : "", mean.by_then[i]);
	puts("]}");
}

int sim_edge_command(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_recipe_options,
		.args_doc = "edge | FILE",
		.doc = "Admits random jobs as `wiresum place --rate` would, and prints how many each "
		       "embedder accepts, the links that it switches for one, and its time.",
	};
	struct request request = { .requests = { .count = 1000,
						 .most_hosts = 10,
						 .most_compute = 20,
						 .most_bps = 50000000 },
				   .load = 20,
				   .seeds = 1 };
	const struct ws_embedder *embedder = ws_embedders;
	struct ws_fabric fabric = {};
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &request) ?:
			     ws_make_fabric(&request.recipe, &fabric);
	char *list = request.embedders;

	request.requests.load = (double)request.load;
	if (!status && !request.json)
		printf("%-12s %9s %17s %9s %14s %8s\n", "embedder", "accepted", "short of compute",
		       "switched", "a request, ms", "at most");
	for (; !list && embedder->name && !status; embedder++)
		print_run(&request, &fabric, embedder);
	while (list && !status) {
		status = ws_embedder_named(strsep(&list, ","), &embedder);
		if (!status)
			print_run(&request, &fabric, embedder);
	}
	ws_fabric_free(&fabric);
	return status;
}
