/* Makes a scenario from the command line. */
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/hostlist.h"
#include "user/base/units.h"
#include "user/sim/sim.h"
#include "user/topology/presets.h"

#define MOST_JOBS 10000
#define LONGEST_NS (86400 * WS_SECOND)

enum option_key {
	PLANNER = 256,
	JOB,
	JOBS,
	JOB_HOSTS,
	SIZE,
	DURATION,
	SEED,
	BUSY,
	LOAD,
	EVERY,
	SLOW
};

static const struct argp_option options[] = {
	{ "planner", PLANNER, "LIST", 0, "Those to compare, or told for one that knows all (all)",
	  0 },
	{ "duration", DURATION, "TIME", 0, "Of the run (20s)", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each planner", 0 },
	{ NULL, 0, NULL, 0, "Jobs (one, on every host):", 1 },
	{ "job", JOB, "HOSTS", 0, "One on these hosts, such as h0,h5,h2; it may be repeated", 1 },
	{ "jobs", JOBS, "N", 0, "So many on random hosts, which they share once all are taken", 1 },
	{ "job-hosts", JOB_HOSTS, "N[-N]", 0, "How many hosts each of those has (2-16)", 1 },
	{ "seed", SEED, "N", 0, "(1)", 1 },
	{ "size", SIZE, "BYTES", 0, "Of each call (8MiB)", 1 },
	{ NULL, 0, NULL, 0, "What the planners have to find out:", 2 },
	{ "busy", BUSY, "NODES", 0, "Other traffic is on all the links of each of these in turn",
	  2 },
	{ "load", LOAD, "P%", 0, "The part of a link that it takes (80%)", 2 },
	{ "every", EVERY, "TIME", 0, "How long each turn is (5s)", 2 },
	{ "slow", SLOW, "NODE,NODE,RATE[,TIME]", 0,
	  "A link slows down, at the start or then; it may be repeated", 2 },
	{},
};

/* Options that name nodes wait until there is a fabric. */
struct reading {
	struct sim_request *request;
	struct ws_recipe recipe;
	long random_jobs;
	long job_hosts[2];
	struct later {
		int key;
		char *value;
	} * later;
	int later_count;
};

static int parse_range(char *text, long range[2])
{
	const char *least = strsep(&text, "-");

	return ws_parse_count("--job-hosts", least, 1, WS_MAX_RANKS, &range[0]) ?:
		       ws_parse_count("--job-hosts", text ?: least, range[0], WS_MAX_RANKS,
				      &range[1]);
}

static int parse_time(const char *what, const char *text, int64_t *ns)
{
	if (ws_parse_duration(what, text, ns) || *ns < WS_MS || *ns > LONGEST_NS)
		return ws_fail(EINVAL, "%s is '%.40s', not a time from 1ms to 24h", what, text);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct reading *reading = state->input;
	struct sim_scenario *scenario = &reading->request->scenario;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &reading->recipe;
		return 0;
	case PLANNER:
		reading->request->planners = value;
		return 0;
	case DURATION:
		return -parse_time("--duration", value, &scenario->duration_ns);
	case 'j':
		reading->request->json = true;
		return 0;
	case JOBS:
		return -ws_parse_count("--jobs", value, 1, MOST_JOBS, &reading->random_jobs);
	case JOB_HOSTS:
		reading->random_jobs = reading->random_jobs ?: 1;
		return -parse_range(value, reading->job_hosts);
	case SEED:
		return -ws_parse_count("--seed", value, 0, INT32_MAX, &scenario->seed);
	case SIZE:
		return -ws_parse_bytes("--size", value, &scenario->call_bytes);
	case LOAD:
		return -ws_parse_percent("--load", value, &scenario->busy_part);
	case EVERY:
		return -parse_time("--every", value, &scenario->turn_ns);
	case JOB:
	case BUSY:
	case SLOW:
		WS_APPEND(reading->later, reading->later_count, (struct later){ key, value });
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int sim_find_nodes(const struct ws_fabric *fabric, const char *text, int **nodes)
{
	struct ws_hostlist list = {};
	int status = ws_hostlist_parse(&list, text, 1);
	int count = list.count;

	*nodes = ws_zeros(count, sizeof(**nodes));
	for (int i = 0; i < count && !status; i++) {
		(*nodes)[i] = ws_fabric_node_named(fabric, list.names[i]);
		if ((*nodes)[i] < 0)
			status = ws_fail(ENOENT, "there is no node '%.64s'", list.names[i]);
	}
	ws_hostlist_free(&list);
	return status ?: count;
}

/* Takes the list's first name. */
static int take_node(const struct ws_fabric *fabric, char **list)
{
	const char *name = strsep(list, ",") ?: "";
	int node = ws_fabric_node_named(fabric, name);

	return node < 0 ? ws_fail(ENOENT, "there is no node '%.64s'", name) : node;
}

static struct sim_job *add_job(struct sim_scenario *scenario)
{
	WS_APPEND(scenario->jobs, scenario->job_count, (struct sim_job){});
	return &scenario->jobs[scenario->job_count - 1];
}

static int add_host(const struct ws_fabric *fabric, struct sim_job *job, int node)
{
	if (fabric->nodes[node].kind != WS_HOST)
		return ws_fail(EINVAL, "%s is not a host", fabric->nodes[node].name);
	if (job->host_count == WS_MAX_RANKS)
		return ws_fail(E2BIG, "a job has at most %d hosts: try --jobs", WS_MAX_RANKS);
	job->hosts[job->host_count++] = node;
	return 0;
}

static int read_job(struct sim_scenario *scenario, char *list)
{
	struct sim_job *job = add_job(scenario);
	int *nodes;
	int count = sim_find_nodes(&scenario->fabric, list, &nodes);
	int status = count ? MIN(count, 0) : ws_fail(EINVAL, "--job names no host");

	for (int i = 0; i < count && !status; i++)
		status = add_host(&scenario->fabric, job, nodes[i]);
	free(nodes);
	return status;
}

static int read_busy(struct sim_scenario *scenario, char *list)
{
	int *nodes;
	int count = sim_find_nodes(&scenario->fabric, list, &nodes);

	for (int i = 0; i < count; i++)
		WS_APPEND(scenario->busy_nodes, scenario->busy_count, nodes[i]);
	free(nodes);
	return MIN(count, 0);
}

static int read_slowdown(struct sim_scenario *scenario, char *list)
{
	const struct ws_fabric *fabric = &scenario->fabric;
	int one = take_node(fabric, &list);
	int other = one < 0 ? one : take_node(fabric, &list);
	struct sim_slowdown slowdown = {};
	int before = scenario->slowdown_count;

	if (other < 0)
		return other;
	if (ws_parse_rate("--slow's rate", strsep(&list, ",") ?: "", &slowdown.rate_bps) ||
	    (list && ws_parse_duration("--slow's time", list, &slowdown.start_ns)))
		return -EINVAL;
	if (!slowdown.rate_bps)
		return ws_fail(EINVAL, "--slow's rate must be a limit, such as 20mbit");
	WS_EACH_END(end, fabric, one) {
		slowdown.link = end / 2;
		if (ws_node_across(fabric, end) == other)
			WS_APPEND(scenario->slowdowns, scenario->slowdown_count, slowdown);
	}
	return scenario->slowdown_count > before ?
		       0 :
		       ws_fail(ENOENT, "no link joins %s and %s", fabric->nodes[one].name,
			       fabric->nodes[other].name);
}

/* Hosts are dealt like cards, from a pack that is shuffled again when a job needs more than is
 * left. */
static int deal_jobs(struct sim_scenario *scenario, const struct reading *reading, int *hosts,
		     int count)
{
	const long *range = reading->job_hosts;
	unsigned state = scenario->seed;
	int left = count;

	if (reading->random_jobs && range[0] > count)
		return ws_fail(EINVAL, "a job needs %ld hosts, and there are %d", range[0], count);
	for (long i = 0; i < reading->random_jobs; i++) {
		struct sim_job *job = add_job(scenario);
		long wanted = range[0] + rand_r(&state) % (MIN(range[1], count) - range[0] + 1);

		for (left = left < wanted ? count : left; left && job->host_count < wanted;
		     left--) {
			int *drawn = &hosts[rand_r(&state) % left];

			job->hosts[job->host_count++] = *drawn;
			*drawn = hosts[left - 1];
			hosts[left - 1] = job->hosts[job->host_count - 1];
		}
	}
	return 0;
}

static int place_jobs(struct sim_scenario *scenario, const struct reading *reading)
{
	const struct ws_fabric *fabric = &scenario->fabric;
	int *hosts = NULL;
	int count = 0;

	for (int node = 0; node < fabric->node_count; node++) {
		if (fabric->nodes[node].kind == WS_HOST)
			WS_APPEND(hosts, count, node);
	}

	int status = count ? deal_jobs(scenario, reading, hosts, count) :
			     ws_fail(EINVAL, "the fabric has no host");
	struct sim_job *whole = scenario->job_count ? NULL : add_job(scenario);

	for (int i = 0; whole && i < count && !status; i++)
		status = add_host(fabric, whole, hosts[i]);
	free(hosts);
	return status;
}

static int fill_in(struct sim_scenario *scenario, const struct reading *reading)
{
	int status = ws_make_fabric(&reading->recipe, &scenario->fabric);

	for (int node = 0; node < scenario->fabric.node_count; node++)
		scenario->fabric.nodes[node].address = ws_ipv4(1 + node);
	for (int i = 0; i < reading->later_count && !status; i++) {
		const struct later *option = &reading->later[i];

		if (option->key == JOB)
			status = read_job(scenario, option->value);
		else if (option->key == BUSY)
			status = read_busy(scenario, option->value);
		else
			status = read_slowdown(scenario, option->value);
	}
	return status ?: place_jobs(scenario, reading);
}

int sim_parse(int argc, char **argv, struct sim_request *request)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_recipe_options,
		.args_doc = WS_RECIPE_USAGE,
		.doc = "Runs the controller's planners on a simulated network, and prints the time "
		       "that each would give a large all-reduce. Needs no root.\v"
		       "`wiresum sim slots` runs its schedulers, `routes` its routings, `hosts` its learners "
		       "and `edge` its embedders.",
	};
	struct reading reading = { .request = request, .job_hosts = { 2, 16 } };

	*request = (struct sim_request){ .scenario = { .call_bytes = 8 << 20,
						       .duration_ns = 20 * WS_SECOND,
						       .seed = 1,
						       .busy_part = 0.8,
						       .turn_ns = 5 * WS_SECOND } };

	int status = -argp_parse(&parser, argc, argv, 0, NULL, &reading) ?:
			     fill_in(&request->scenario, &reading);

	free(reading.later);
	return status;
}

void sim_scenario_free(struct sim_scenario *scenario)
{
	ws_fabric_free(&scenario->fabric);
	free(scenario->jobs);
	free(scenario->busy_nodes);
	free(scenario->slowdowns);
}
