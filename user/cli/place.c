/* `wiresum place`: reserves hosts, and perhaps links, and prints them for a launcher. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/units.h"
#include "user/cli/commands.h"
#include "user/cli/report.h"

#define DEFAULT_LEASE_NS (600 * WS_SECOND)
#define TORCHRUN_PORT 29400

enum option_key {
	COUNT = 256,
	AMONG,
	KIND,
	COMPUTE,
	RATE,
	UP_TO,
	FOR,
	KEEP,
	RELEASE,
	FORMAT,
	RANKS_PER_HOST
};

static const struct argp_option options[] = {
	{ "count", COUNT, "N", 0, "Reserve so many hosts", 0 },
	{ "among", AMONG, "LIST", 0, "Of these, such as gpu[07-09,12] (SLURM_JOB_NODELIST, or all)",
	  0 },
	{ "kind", KIND, "NAME", 0, "Of jobs that do the same work, whose speeds are learnt apart",
	  0 },
	{ "compute", COMPUTE, "N", 0, "On each host (all of it)", 0 },
	{ "rate", RATE, "RATE", 0, "Also reserve links that give its all-reduce this", 0 },
	{ "up-to", UP_TO, "RATE", 0, "Or more, as far as there is room", 0 },
	{ "for", FOR, "TIME", 0, "The lease, which ends it unless a job runs on it (10m)", 0 },
	{ "keep", KEEP, NULL, 0, "Until then, do not end it with a job", 0 },
	{ "release", RELEASE, NULL, 0, "End it now, or with the job that runs on it", 1 },
	{ "format", FORMAT, "NAME", 0, "hostfile, slurm, torchrun or json (hostfile)", 2 },
	{ "ranks-per-host", RANKS_PER_HOST, "K", 0, "For the first and the third (1)", 2 },
	{},
};

static const char *host_at(const json_t *hosts, size_t i)
{
	return json_string_value(json_array_get(hosts, i)) ?: "";
}

static void print_hostfile(json_t *reservation, long ranks)
{
	const json_t *hosts = json_object_get(reservation, "hosts");

	for (size_t i = 0; i < json_array_size(hosts); i++) {
		ws_print_text(host_at(hosts, i));
		printf(" slots=%ld\n", ranks);
	}
}

static void print_list(json_t *reservation, long ranks)
{
	(void)ranks;
	ws_print_names(json_object_get(reservation, "hosts"));
	putchar('\n');
}

/* torchrun takes each of its options from a variable too. */
static void print_torchrun(json_t *reservation, long ranks)
{
	const json_t *hosts = json_object_get(reservation, "hosts");
	bool is_v6 = strchr(host_at(hosts, 0), ':');

	printf("PET_NNODES=%zu\nPET_NPROC_PER_NODE=%ld\nPET_RDZV_BACKEND=c10d\nPET_RDZV_ENDPOINT=%s",
	       json_array_size(hosts), ranks, is_v6 ? "[" : "");
	ws_print_text(host_at(hosts, 0));
	printf("%s:%d\nHOSTS=", is_v6 ? "]" : "", TORCHRUN_PORT);
	print_list(reservation, ranks);
}

static void print_json(json_t *reservation, long ranks)
{
	(void)ranks;
	ws_print_json(json_incref(reservation));
}

static const struct format {
	const char *name;
	void (*print)(json_t *reservation, long ranks);
} formats[] = { { "hostfile", print_hostfile },
		{ "slurm", print_list },
		{ "torchrun", print_torchrun },
		{ "json", print_json },
		{} };

struct request {
	const char *name;
	long count;
	const char *among;
	const char *kind;
	long compute;
	uint64_t rates_bps[2];
	int64_t term_ns;
	bool keeps;
	bool releases;
	const char *needs_count; /* an option that was given */
	int format;
	long ranks_per_host;
};

static int check(const struct request *request)
{
	if (request->needs_count && !request->count)
		return ws_fail(EINVAL, "--%s needs --count", request->needs_count);
	if (!request->name && (request->count || request->releases))
		return ws_fail(EINVAL, "name the job");
	if (request->count && request->releases)
		return ws_fail(EINVAL, "give either --count or --release");
	if (request->rates_bps[1] &&
	    (!request->rates_bps[0] || request->rates_bps[0] > request->rates_bps[1]))
		return ws_fail(EINVAL, "--up-to needs a --rate that is below it");
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	if (key > COUNT && key < RELEASE)
		request->needs_count = options[key - COUNT].name;
	switch (key) {
	case COUNT:
		return -ws_parse_count("--count", value, 1, WS_MOST_LISTED_RANKS, &request->count);
	case AMONG:
		request->among = value;
		return 0;
	case KIND:
		request->kind = value;
		return 0;
	case COMPUTE:
		return -ws_parse_count("--compute", value, 1, INT32_MAX, &request->compute);
	case RATE:
	case UP_TO:
		return -ws_parse_rate(key == RATE ? "--rate" : "--up-to", value,
				      &request->rates_bps[key - RATE]);
	case FOR:
		return -ws_parse_term("--for", value, &request->term_ns);
	case KEEP:
	case RELEASE:
		*(key == KEEP ? &request->keeps : &request->releases) = true;
		return 0;
	case FORMAT:
		request->format = ws_find_name("format", value, formats, sizeof(*formats));
		return -MIN(request->format, 0);
	case RANKS_PER_HOST:
		return -ws_parse_count("--ranks-per-host", value, 1, 1024,
				       &request->ranks_per_host);
	case ARGP_KEY_ARG:
		request->name = value;
		return state->arg_num ? -ws_fail(EINVAL, "name one job") : 0;
	case ARGP_KEY_SUCCESS:
		return -check(request);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int reserve(const struct request *request, json_t **reservation)
{
	const char *among = request->among ?: ws_env("SLURM_JOB_NODELIST", NULL);
	struct ws_hostlist list = {};
	int status = among ? ws_hostlist_parse(&list, among, 1) : 0;

	if (!status)
		status = ws_ask("place",
				json_pack("{so so si si so so so sb so*}", "name",
					  ws_json_text(request->name), "kind",
					  ws_json_text(request->kind), "count", (int)request->count,
					  "compute", (int)request->compute, "rate_bps",
					  ws_json_u64(request->rates_bps[0]), "most_bps",
					  ws_json_u64(request->rates_bps[1]), "term_ns",
					  ws_json_u64(request->term_ns), "keep", request->keeps,
					  "among", among ? ws_json_hosts(&list) : NULL),
				true, reservation);
	ws_hostlist_free(&list);
	return status;
}

static int release(const char *name)
{
	json_t *reply;
	int status = ws_ask("release", json_pack("{so}", "name", ws_json_text(name)), true, &reply);

	if (ws_flag_in(reply, "running"))
		puts("its job is running: it ends with that");
	json_decref(reply);
	return status ?: ws_report_fetch(NULL);
}

static void print_all(const json_t *report)
{
	const char *kind;
	const char *host;
	json_t *hosts;
	json_t *one;
	size_t i;

	json_array_foreach(json_object_get(report, "reservations"), i, one)
		ws_print_reservation(one);
	if (!i)
		puts("no reservations");
	json_object_foreach(json_object_get(report, "speeds"), kind, hosts) {
		printf("\nspeeds for %s", *kind ? "the kind " : "any job");
		ws_print_text(kind);
		json_object_foreach(hosts, host, one) {
			printf("\n  ");
			ws_print_text(host);
			printf(": %s, from %s jobs", ws_cell_of(one, "speed", 1, "%.2f").text,
			       ws_cell_of(one, "jobs", 1, "%.0f").text);
		}
		putchar('\n');
	}
}

int ws_place(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_report_options,
		.args_doc = "[JOB]",
		.doc = "Reserves the hosts on which a job should run, and prints them for its launcher. "
		       "Without --count it prints what the job has, and without a job every reservation "
		       "and the speeds that have been learnt. Needs a controller that has a topology, and "
		       "for a change the token.",
	};
	struct request request = { .kind = "", .term_ns = DEFAULT_LEASE_NS, .ranks_per_host = 1 };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &request);
	json_t *reply = NULL;

	if (status || request.releases)
		return status ?: release(request.name);
	status = request.count ? reserve(&request, &reply) :
				 ws_ask("reservations",
					json_pack("{so*}", "name",
						  request.name ? ws_json_text(request.name) : NULL),
					false, &reply);
	if (!status && !request.name && formats[request.format].print != print_json)
		print_all(reply);
	else if (!status)
		formats[request.format].print(reply, request.ranks_per_host);
	json_decref(reply);
	return status;
}
