/* `wiresum show`: the controller's report, for people or as JSON. */
#include <stdio.h>

#include "user/cli/commands.h"
#include "user/cli/report.h"

static const struct argp_option options[] = {
	{ "json", 'j', NULL, 0, "Print JSON", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key != 'j')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static void print_counters(const json_t *aggregator, const char *group)
{
	const char *separator = "";
	const char *name;
	json_t *count;

	printf("  %s: ", group);
	json_object_foreach(json_object_get(aggregator, group), name, count) {
		if (json_integer_value(count)) {
			printf("%s%lld ", separator, json_integer_value(count));
			ws_print_text(name);
			separator = ", ";
		}
	}
	puts(*separator ? "" : "none");
}

static void print_leases(const json_t *leases)
{
	const json_t *lease;
	size_t i;

	json_array_foreach(leases, i, lease)
		printf("  lease: %lld slots from %lld, to job %s\n", ws_number_in(lease, "slots"),
		       ws_number_in(lease, "first_slot"), ws_cell_of(lease, "job", 1, "%.0f").text);
}

static void print_routes(json_t *routes)
{
	const char *address;
	json_t *next_hop;

	json_object_foreach(routes, address, next_hop) {
		printf("  route: ");
		ws_print_text(address);
		printf(" via ");
		ws_print_text(json_string_value(next_hop) ?: "");
		putchar('\n');
	}
}

static void print_aggregator(const json_t *aggregator)
{
	json_t *interface;
	size_t i;

	printf("aggregator: ");
	ws_print_text(ws_text_in(aggregator, "name"));
	printf(ws_flag_in(aggregator, "xdp") ? ", in XDP on" : ", in userspace");
	json_array_foreach(json_object_get(aggregator, "interfaces"), i, interface) {
		putchar(' ');
		ws_print_text(json_string_value(interface) ?: "");
	}
	printf("\n  leased: %lld of %lld slots, %lld of %lld rows\n",
	       ws_number_in(aggregator, "slots_leased"), ws_number_in(aggregator, "slots"),
	       ws_number_in(aggregator, "rows_leased"), ws_number_in(aggregator, "rows"));
	print_leases(json_object_get(aggregator, "leases"));
	print_routes(json_object_get(aggregator, "routes"));
	print_counters(aggregator, "served");
	print_counters(aggregator, "dropped");
}

static void print_tree(size_t number, const json_t *tree)
{
	json_t *site;
	size_t i;

	printf("  tree %zu: %.1f%%, %lld slots, at", number,
	       100 * json_number_value(json_object_get(tree, "share")),
	       ws_number_in(tree, "slots"));
	json_array_foreach(json_object_get(tree, "sites"), i, site) {
		printf(i == 1 ? " over " : " ");
		ws_print_text(json_string_value(site) ?: "");
	}
	putchar('\n');
}

static void print_tenancy(const json_t *job)
{
	printf("  job %lld has %lld slots and needs %s, after %lld leases",
	       ws_number_in(job, "number"), ws_number_in(job, "slots"),
	       ws_cell_of(job, "need", 1, "%.0f").text, ws_number_in(job, "leases"));
	if (ws_number_in(job, "pool"))
		printf(", in the pool of job %lld", ws_number_in(job, "pool"));
	putchar('\n');
	if (ws_number_in(job, "period_ns"))
		printf("  period: %s s, sending for %s at full speed\n",
		       ws_cell_of(job, "period_ns", 1e-9, "%.3f").text,
		       ws_cell_of(job, "duty", 100, "%.0f%%").text);
}

static void print_job(const json_t *job)
{
	json_t *tree;
	size_t i;

	printf("\njob: ");
	ws_print_text(ws_text_in(job, "name"));
	printf("\n  plan %lld: %lld ranks, up to %.0f Mbit/s\n", ws_number_in(job, "plan"),
	       ws_number_in(job, "ranks"), (double)ws_number_in(job, "rate_bps") / 1e6);
	if (*ws_text_in(job, "reason")) {
		printf("  because ");
		ws_print_text(ws_text_in(job, "reason"));
		putchar('\n');
	}
	print_tenancy(job);
	printf("  summed by agents: %.1f MiB in %lld chunks, %lld of them wide\n",
	       (double)ws_number_in(job, "bytes") / (1 << 20), ws_number_in(job, "chunks"),
	       ws_number_in(job, "wide_chunks"));
	if (json_is_integer(json_object_get(job, "straggler")))
		printf("  straggler: rank %lld, awaited for %s s\n", ws_number_in(job, "straggler"),
		       ws_cell_of(job, "awaited_ns", 1e-9, "%.3f").text);
	json_array_foreach(json_object_get(job, "trees"), i, tree)
		print_tree(i, tree);
}

static void print_report(const json_t *report)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(report, "aggregators"), i, item)
		print_aggregator(item);
	json_array_foreach(json_object_get(report, "jobs"), i, item)
		print_job(item);
	if (!i)
		puts("\nno jobs");
	json_array_foreach(json_object_get(report, "routed"), i, item) {
		putchar('\n');
		ws_print_routed(item);
	}
	json_array_foreach(json_object_get(report, "reservations"), i, item) {
		putchar('\n');
		ws_print_reservation(item);
	}
}

int ws_show(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_report_options,
		.doc = "Shows aggregators, jobs, slots and drops. Needs no root."
	};
	bool as_json = false;
	json_t *report;

	argp_parse(&parser, argc, argv, 0, NULL, &as_json);

	int status = ws_report_fetch(&report);

	if (status)
		return status;
	if (as_json)
		ws_print_json(json_incref(report));
	else
		print_report(report);
	json_decref(report);
	return 0;
}
