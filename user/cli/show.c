/* `wiresum show`: the controller's report, for people or as JSON. */
#include <argp.h>
#include <stdbool.h>
#include <stdio.h>

#include "maps/wire.h"
#include "user/base/base.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/cli/commands.h"
#include "user/proto/control.h"

struct arguments {
	bool json;
	const char *controller;
};

static const struct argp_option options[] = {
	{ "json", 'j', NULL, 0, "Print JSON", 0 },
	{ "controller", 'c', "HOST[:PORT]", 0, "Whom to ask (WIRESUM_CONTROLLER, or this box)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	if (key == 'j')
		arguments->json = true;
	else if (key == 'c')
		arguments->controller = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* Names come from other people, and must not steer the terminal. */
static void print_text(const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		bool is_c1 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

		c += is_c1;
		if (is_c1 || *c < ' ' || *c == 0x7f)
			printf("\\x%02x", *c);
		else
			putchar(*c);
	}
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
			print_text(name);
			separator = ", ";
		}
	}
	puts(*separator ? "" : "none");
}

static void print_aggregator(const json_t *aggregator)
{
	json_t *interface;
	size_t i;

	printf("aggregator: ");
	print_text(ws_text_in(aggregator, "name"));
	printf(ws_flag_in(aggregator, "xdp") ? ", in XDP on" : ", in userspace");
	json_array_foreach(json_object_get(aggregator, "interfaces"), i, interface) {
		putchar(' ');
		print_text(json_string_value(interface) ?: "");
	}
	printf("\n  leased: %lld of %lld slots, %lld of %lld rows\n",
	       ws_number_in(aggregator, "slots_leased"), ws_number_in(aggregator, "slots"),
	       ws_number_in(aggregator, "rows_leased"), ws_number_in(aggregator, "rows"));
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
		print_text(json_string_value(site) ?: "");
	}
	putchar('\n');
}

static void print_job(const json_t *job)
{
	json_t *tree;
	size_t i;

	printf("\njob: ");
	print_text(ws_text_in(job, "name"));
	printf("\n  plan %lld: %lld ranks, up to %.0f Mbit/s\n", ws_number_in(job, "plan"),
	       ws_number_in(job, "ranks"), (double)ws_number_in(job, "rate_bps") / 1e6);
	printf("  summed by agents: %.1f MiB in %lld chunks, %lld of them wide\n",
	       (double)ws_number_in(job, "bytes") / (1 << 20), ws_number_in(job, "chunks"),
	       ws_number_in(job, "wide_chunks"));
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
}

int ws_show(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.doc = "Shows aggregators, jobs, slots and drops. Needs no root."
	};
	struct arguments arguments = { .controller = ws_setting("WIRESUM_CONTROLLER",
								"127.0.0.1") };
	struct ws_endpoint controller;
	json_t *report;

	argp_parse(&parser, argc, argv, 0, NULL, &arguments);

	int status = ws_config_check() ?:
			     ws_resolve(arguments.controller, WS_CONTROLLER_PORT, &controller);

	status = status ?: ws_controller_ask(&controller, "show", NULL, &report);
	if (status == -ECONNREFUSED)
		ws_set_error("%s\nName one with --controller, or for a testbed run: "
			     "wiresum testbed exec h0 -- wiresum show",
			     ws_error());
	if (status)
		return status;
	if (arguments.json) {
		json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	} else {
		print_report(report);
	}
	json_decref(report);
	return 0;
}
