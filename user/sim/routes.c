/* `wiresum sim routes` */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/hostlist.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/sim/churn.h"
#include "user/sim/sim.h"
#include "user/topology/presets.h"

enum option_key { ROUTING = 256, PATTERN, JOB, JOB_HOSTS, TRACE, DOWN, SEED };

static const struct argp_option options[] = {
	{ "routing", ROUTING, "LIST", 0, "Those to compare (all)", 0 },
	{ "pattern", PATTERN, "NAME", 0, "ring or halving-doubling (ring)", 0 },
	{ "down", DOWN, "NODE,NODE", 0, "A link that has failed; it may be repeated", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each routing", 0 },
	{ NULL, 0, NULL, 0, "Jobs (on random hosts, until none is free):", 1 },
	{ "job-hosts", JOB_HOSTS, "N", 0, "How many hosts each of those has (4)", 1 },
	{ "job", JOB, "HOSTS", 0, "Instead: one on these, such as h0,h5,h2; it may be repeated",
	  1 },
	{ "trace", TRACE, "FILE", 0, "Instead: those of a file, as for `wiresum sim slots`", 1 },
	{ "seed", SEED, "N", 0, "For the hosts, and for ECMP's hash (1)", 1 },
	{},
};

struct request {
	struct ws_recipe recipe;
	struct sim_churn churn;
	char *routings;
	const char *trace;
	long job_hosts;
	char **lists[2]; /* of --job and of --down, which wait until there is a fabric */
	int list_counts[2];
	bool json;
};

static int parse_pattern(const char *name, enum ws_pattern *pattern)
{
	int number = ws_find_name("pattern", name, ws_pattern_names, sizeof(*ws_pattern_names));

	*pattern = MAX(number, 0);
	return number == WS_OBSERVED ? ws_fail(EINVAL, "there are no packets here to observe") :
				       MIN(number, 0);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->recipe;
		return 0;
	case ROUTING:
		request->routings = value;
		return 0;
	case PATTERN:
		return -parse_pattern(value, &request->churn.pattern);
	case JOB:
	case DOWN:
		WS_APPEND(request->lists[key == DOWN], request->list_counts[key == DOWN], value);
		return 0;
	case JOB_HOSTS:
		return -ws_parse_count("--job-hosts", value, 2, WS_MOST_LISTED_RANKS,
				       &request->job_hosts);
	case TRACE:
		request->trace = value;
		return 0;
	case SEED:
		return -ws_parse_count("--seed", value, 0, INT32_MAX, &request->churn.seed);
	case 'j':
		request->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int read_failure(struct sim_churn *churn, const char *text)
{
	int before = churn->down_count;
	int *nodes;
	int count = sim_find_nodes(&churn->fabric, text, &nodes);

	for (int link = 0; count == 2 && link < churn->fabric.link_count; link++) {
		const int *ends = churn->fabric.links[link].nodes;

		if ((ends[0] == nodes[0] && ends[1] == nodes[1]) ||
		    (ends[0] == nodes[1] && ends[1] == nodes[0]))
			WS_APPEND(churn->down_links, churn->down_count, link);
	}
	free(nodes);
	return count < 0 || churn->down_count > before ?
		       MIN(count, 0) :
		       ws_fail(ENOENT, "--down is '%.130s', not two nodes that a link joins", text);
}

static int read_job(struct sim_churn *churn, const char *text)
{
	struct sim_visit job = { .seconds = SIM_FOR_EVER };

	job.ranks = sim_find_nodes(&churn->fabric, text, &job.hosts);
	WS_APPEND(churn->jobs, churn->job_count, job);
	return job.ranks ? MIN(job.ranks, 0) : ws_fail(EINVAL, "--job names no host");
}

static int read_trace(struct sim_churn *churn, const char *path, double rate_bps)
{
	struct ws_table table;
	int status = sim_read_trace(path, rate_bps, &table);

	for (int i = 0; i < table.rows && !status; i++) {
		const double *row = &table.cells[i * SIM_COLUMNS];

		WS_APPEND(churn->jobs, churn->job_count,
			  (struct sim_visit){ .arrival_seconds = row[SIM_ARRIVAL],
					      .seconds = sim_job_seconds(row, rate_bps),
					      .ranks = (int)row[SIM_HOSTS] });
	}
	free(table.cells);
	return status;
}

static int fill_in(struct request *request)
{
	struct sim_churn *churn = &request->churn;
	int status = ws_make_fabric(&request->recipe, &churn->fabric);
	double rate_bps = WS_BOUNDLESS_BPS;
	long hosts = 0;

	if (!status && request->trace && request->list_counts[0])
		return ws_fail(EINVAL, "give either --job or --trace");
	for (int node = 0; node < churn->fabric.node_count; node++) {
		if (churn->fabric.nodes[node].kind == WS_HOST) {
			rate_bps = MIN(rate_bps, ws_host_bps(&churn->fabric, node));
			hosts++;
		}
	}
	for (int i = 0; i < request->list_counts[0] && !status; i++)
		status = read_job(churn, request->lists[0][i]);
	for (int i = 0; i < request->list_counts[1] && !status; i++)
		status = read_failure(churn, request->lists[1][i]);
	if (request->trace)
		status = status ?: read_trace(churn, request->trace, rate_bps);
	for (long i = churn->job_count ? 0 : MAX(hosts / request->job_hosts, 1); i > 0; i--)
		WS_APPEND(churn->jobs, churn->job_count,
			  (struct sim_visit){ .seconds = SIM_FOR_EVER,
					      .ranks = (int)request->job_hosts });
	return status;
}

static int print_run(const struct request *request, const struct ws_routing *routing)
{
	struct sim_routed seen;
	int status = sim_route(&request->churn, routing, &seen);

	if (status)
		return status;
	if (request->json)
		printf("{\"routing\": \"%s\", \"highest\": %.6f, \"slowdown\": %.6f, \"flows\": %ld, "
		       "\"unrouted\": %ld, \"most_hosts\": %d, \"moved\": %.4f, \"most_moved\": %d, "
		       "\"moved_on_leaving\": %.4f, \"seconds\": %.9f, \"most_seconds\": %.9f}\n",
		       routing->name, seen.highest, seen.slowdown, seen.flows, seen.unrouted,
		       seen.most_hosts, seen.moved, seen.most_moved, seen.moved_on_leaving,
		       seen.seconds, seen.most_seconds);
	else
		printf("%-10s %12.0f%% %9.3f %9ld %8.2f %8d %12.3f %8.3f\n", routing->name,
		       100 * seen.highest, seen.slowdown, seen.unrouted, seen.moved,
		       seen.most_moved, seen.seconds * 1e3, seen.most_seconds * 1e3);
	return 0;
}

static int print_runs(const struct request *request)
{
	const struct ws_routing *routing = ws_routings;
	char *list = request->routings;
	int status = 0;

	if (!request->json)
		printf("%-10s %13s %9s %9s %8s %8s %12s %8s\n", "routing", "highest link",
		       "slowdown", "unrouted", "moved", "at most", "arrival, ms", "at most");
	for (; !list && routing->name && !status; routing++)
		status = print_run(request, routing);
	while (list && !status)
		status = ws_routing_named(strsep(&list, ","), &routing) ?:
									  print_run(request, routing);
	return status;
}

int sim_routes_command(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_recipe_options,
		.args_doc = "leaf-spine | FILE",
		.doc = "Routes jobs' flows as `wiresum route` would, one job after the other, and prints "
		       "how they collide, how many move when a job arrives, and how long that takes.",
	};
	struct request request = { .churn.seed = 1, .job_hosts = 4 };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &request);

	status = status ?: fill_in(&request) ?: print_runs(&request);
	while (request.churn.job_count)
		free(request.churn.jobs[--request.churn.job_count].hosts);
	free(request.churn.jobs);
	free(request.churn.down_links);
	free(request.lists[0]);
	free(request.lists[1]);
	ws_fabric_free(&request.churn.fabric);
	return status;
}
