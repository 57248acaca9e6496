/* `wiresum sim slots` */
#include <argp.h>
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/sim/workload.h"

enum option_key { SCHEDULER = 256, SLOTS, RATE, ROUND_TRIP, HANDOVER };

static const struct argp_option options[] = {
	{ "scheduler", SCHEDULER, "LIST", 0, "Those to compare (all)", 0 },
	{ "slots", SLOTS, "N", 0, "The router's (1024)", 0 },
	{ "rate", RATE, "RATE", 0, "Of each host's link (100gbit)", 0 },
	{ "round-trip", ROUND_TRIP, "TIME", 0, "From a host to the router (20us)", 0 },
	{ "handover", HANDOVER, "TIME", 0, "Until a job can use slots that it is given (20ms)", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each scheduler", 0 },
	{},
};

struct request {
	struct sim_workload workload;
	const char *path;
	char *schedulers;
	bool json;
};

static int parse_short_time(const char *what, const char *text, int64_t *ns)
{
	if (ws_parse_duration(what, text, ns) || *ns > 60 * WS_SECOND)
		return ws_fail(EINVAL, "%s is '%.40s', not a time of up to 60s", what, text);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct sim_workload *workload = &request->workload;

	switch (key) {
	case SCHEDULER:
		request->schedulers = value;
		return 0;
	case SLOTS:
		return -ws_parse_count("--slots", value, 1, INT32_MAX, &workload->slots);
	case RATE:
		if (ws_parse_rate("--rate", value, &workload->rate_bps) || !workload->rate_bps)
			return -ws_fail(EINVAL, "--rate is '%.40s', not a rate such as 25gbit",
					value);
		return 0;
	case ROUND_TRIP:
		return -parse_short_time("--round-trip", value, &workload->round_trip_ns);
	case HANDOVER:
		return -parse_short_time("--handover", value, &workload->handover_ns);
	case 'j':
		request->json = true;
		return 0;
	case ARGP_KEY_ARG:
		request->path = value;
		return state->arg_num ? -ws_fail(EINVAL, "name one file of jobs") : 0;
	case ARGP_KEY_NO_ARGS:
		return -ws_fail(EINVAL, "name a file of jobs");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void print_service(const struct request *request, const struct ws_scheduler *scheduler)
{
	struct sim_service seen = sim_serve(&request->workload, scheduler);

	if (request->json)
		printf("{\"scheduler\": \"%s\", \"seconds\": %.9g, \"slowdown\": %.6f, "
		       "\"worst_slowdown\": %.6f, \"utilisation\": %.6f, \"mean_need\": %.1f, "
		       "\"leases\": %ld}\n",
		       scheduler->name, seen.seconds, seen.slowdown, seen.worst_slowdown,
		       seen.utilisation, seen.mean_need, seen.leases);
	else
		printf("%-15s %12.3f %9.3f %9.3f %11.1f%% %9ld\n", scheduler->name, seen.seconds,
		       seen.slowdown, seen.worst_slowdown, 100 * seen.utilisation, seen.leases);
	fflush(stdout);
}

static int print_services(const struct request *request)
{
	const struct ws_scheduler *scheduler = ws_schedulers;
	char *list = request->schedulers;

	if (!request->json)
		printf("%-15s %12s %9s %9s %12s %9s\n", "scheduler", "a job, s", "slowdown",
		       "worst", "slots in use", "leases");
	for (; !list && scheduler->name; scheduler++)
		print_service(request, scheduler);
	while (list) {
		if (ws_scheduler_named(strsep(&list, ","), &scheduler))
			return -EINVAL;
		print_service(request, scheduler);
	}
	return 0;
}

int sim_slots_command(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "FILE",
		.doc = "Runs the controller's schedulers on jobs that share one router's slots. Each "
		       "line of the file is a job: its arrival in seconds, its hosts, a step's seconds "
		       "of computing and bytes, and its steps.",
	};
	struct request request = { .workload = { .rate_bps = 100000000000,
						 .round_trip_ns = 20 * WS_US,
						 .handover_ns = 20 * WS_MS,
						 .slots = 1024 } };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &request);

	status = status ?:
			  sim_read_trace(request.path, (double)request.workload.rate_bps,
					 &request.workload.jobs);
	status = status ?: print_services(&request);
	free(request.workload.jobs.cells);
	return status;
}
