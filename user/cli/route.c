/* `wiresum route`: holds a job's flows to spines, whichever library it uses. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/command.h"
#include "user/base/error.h"
#include "user/base/hostlist.h"
#include "user/base/units.h"
#include "user/cli/commands.h"
#include "user/cli/report.h"

enum option_key { HOSTS = 256, HOSTFILE, RANKS_PER_HOST, PATTERN, FOR };

struct request {
	const char *name;
	const char *hosts;
	const char *hostfile;
	long ranks_per_host;
	const char *pattern;
	int64_t term_ns;
	bool json;
};

static const struct argp_option options[] = {
	{ "hosts", HOSTS, "LIST", 0,
	  "In rank order, such as h0,h5,h2 or gpu[07-09,12] (SLURM_JOB_NODELIST)", 0 },
	{ "hostfile", HOSTFILE, "FILE", 0, "Instead: one of Open MPI's or MPICH's", 0 },
	{ "ranks-per-host", RANKS_PER_HOST, "K", 0, "Where the list or the file gives none (1)",
	  0 },
	{ "pattern", PATTERN, "NAME", 0, "ring, halving-doubling or observed (ring)", 0 },
	{ "for", FOR, "TIME", 0, "Delete it after so long (never)", 0 },
	{ "json", 'j', NULL, 0, "Print JSON", 0 },
	{},
};

static const struct argp_option *const output_options = &options[WS_COUNT_OF(options) - 2];

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case HOSTS:
		request->hosts = value;
		return 0;
	case HOSTFILE:
		request->hostfile = value;
		return 0;
	case RANKS_PER_HOST:
		return -ws_parse_count("--ranks-per-host", value, 1, 1024,
				       &request->ranks_per_host);
	case PATTERN:
		request->pattern = value;
		return 0;
	case FOR:
		return -ws_parse_term("--for", value, &request->term_ns);
	case 'j':
		request->json = true;
		return 0;
	case ARGP_KEY_ARG:
		request->name = value;
		return state->arg_num ? -ws_fail(EINVAL, "name one job") : 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int parse(int argc, char **argv, struct argp parser, struct request *request)
{
	*request = (struct request){ .ranks_per_host = 1, .pattern = "ring" };
	parser.parser = parse_option;
	parser.children = ws_report_options;

	int status = -argp_parse(&parser, argc, argv, 0, NULL, request);

	return status || request->name || *parser.args_doc == '[' ? status :
								    ws_fail(EINVAL, "name the job");
}

static void print_job(const json_t *job)
{
	const json_t *flow;
	size_t i;

	ws_print_routed(job);
	json_array_foreach(json_object_get(job, "flows"), i, flow) {
		printf("  ");
		ws_print_text(ws_text_in(flow, "from"));
		printf(" to ");
		ws_print_text(ws_text_in(flow, "to"));
		printf(" via ");
		ws_print_text(json_string_value(json_object_get(flow, "via")) ?:
				      "the leaf's own routes");
		printf(", %s Mbit/s\n", ws_cell_of(flow, "rate_bps", 1e-6, "%.0f").text);
	}
	if (!i && !*ws_text_in(job, "trouble"))
		puts(strcmp(ws_text_in(job, "pattern"), "observed") ?
			     "  no flow leaves its leaf" :
			     "  no flow has been seen to leave its leaf");
}

static int fetch_job(const char *name, json_t *jobs)
{
	json_t *job;
	int status = ws_ask("flows-of", json_pack("{so}", "name", ws_json_text(name)), false, &job);

	return status ?: json_array_append_new(jobs, job);
}

/* A report comes only once every agent has answered, and so has carried out its earlier orders. */
static int print_jobs(const struct request *request)
{
	json_t *jobs = json_array();
	json_t *report;
	json_t *job;
	size_t i;
	int status = ws_report_fetch(&report) ?: request->name ? fetch_job(request->name, jobs) : 0;

	json_array_foreach(request->name ? NULL : json_object_get(report, "routed"), i, job) {
		status = status ?: fetch_job(ws_text_in(job, "name"), jobs);
		status = status == -ENOENT ? 0 : status; /* it has just been deleted */
	}
	if (!status && request->json) {
		ws_print_json(json_pack("{sO sO}", "routing", json_object_get(report, "routing"),
					"jobs", jobs));
	} else if (!status) {
		json_array_foreach(jobs, i, job)
			print_job(job);
		if (!i)
			puts("no routed jobs");
	}
	json_decref(report);
	json_decref(jobs);
	return status;
}

static int list_hosts(const struct request *request, struct ws_hostlist *list)
{
	const char *hosts = request->hosts ?: ws_env("SLURM_JOB_NODELIST", NULL);

	if (request->hostfile ? request->hosts != NULL : !hosts)
		return ws_fail(EINVAL, "give either --hosts or --hostfile");
	return request->hostfile ?
		       ws_hostlist_read(list, request->hostfile, request->ranks_per_host) :
		       ws_hostlist_parse(list, hosts, request->ranks_per_host);
}

static int add(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.args_doc = "JOB",
		.doc = "Has the leaves hold a job's flows to spines on which they do not collide, and "
		       "prints them. Needs the token, and a controller that has a topology.",
	};
	struct ws_hostlist list = {};
	struct request request;
	int status = parse(argc, argv, parser, &request) ?: list_hosts(&request, &list);

	status = status ?:
			  ws_ask("route",
				 json_pack("{so so so sI}", "name", ws_json_text(request.name),
					   "pattern", ws_json_text(request.pattern), "hosts",
					   ws_json_hosts(&list), "term_ns",
					   (json_int_t)request.term_ns),
				 true, NULL);
	ws_hostlist_free(&list);
	return status ?: print_jobs(&request);
}

static int show(int argc, char **argv)
{
	const struct argp parser = { .options = output_options,
				     .args_doc = "[JOB]",
				     .doc = "Prints the routed jobs' flows and their spines." };
	struct request request;

	return parse(argc, argv, parser, &request) ?: print_jobs(&request);
}

static int del(int argc, char **argv)
{
	const struct argp parser = { .args_doc = "JOB",
				     .doc = "Leaves a job's flows to your own routes again." };
	struct request request;
	int status = parse(argc, argv, parser, &request);

	status = status ?:
			  ws_ask("unroute", json_pack("{so}", "name", ws_json_text(request.name)),
				 true, NULL);
	return status ?: ws_report_fetch(NULL);
}

int ws_route(int argc, char **argv)
{
	static const struct ws_command commands[] = {
		{ "add", add, "hold a job's flows to spines" },
		{ "show", show, "the routed jobs and their flows (the default)" },
		{ "del", del, "leave them to your own routes again" },
	};
	char *just_show[] = { argv[0], "show", NULL };

	return ws_run_command("wiresum route", commands, WS_COUNT_OF(commands), MAX(argc, 2),
			      argc > 1 ? argv : just_show);
}
