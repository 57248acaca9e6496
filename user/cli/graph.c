/* `wiresum graph`: the links with their loads, and each job's trees, for Graphviz. */
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/text.h"
#include "user/cli/commands.h"
#include "user/cli/report.h"

#define BUSY_SHARE 0.7
#define LONG_QUEUE_NS (5 * WS_MS)

/* Inside quotes. Graphviz reads entities there, and escapes in a label. */
static void print_escaped(const char *text)
{
	for (const char *c = text; *c; c++) {
		if (ws_take_control(&c))
			printf("\\\\x%02x", (unsigned char)*c);
		else if (*c == '&')
			fputs("&amp;", stdout);
		else
			printf(strchr("\"\\", *c) ? "\\%c" : "%c", *c);
	}
}

static void print_node(const char *before, const json_t *name)
{
	printf("%s\"", before);
	print_escaped(json_string_value(name) ?: "");
	putchar('"');
}

static void print_link(const json_t *link)
{
	double rate_bps = (double)ws_number_in(link, "rate_bps");
	double share = rate_bps > 0 ? MIN((double)ws_number_in(link, "load_bps") / rate_bps, 1) : 0;
	bool is_busy = share > BUSY_SHARE || ws_number_in(link, "queue_ns") > LONG_QUEUE_NS;

	print_node("\t", json_object_get(link, "from"));
	print_node(" -> ", json_object_get(link, "to"));
	if (!json_is_number(json_object_get(link, "load_bps"))) {
		puts(" [color=gray80];");
		return;
	}
	printf(" [color=%s, penwidth=%.1f, label=\"%s\\n%s\"];\n", is_busy ? "red" : "gray40",
	       1 + 3 * share, ws_cell_of(link, "load_bps", 1e-6, "%.0f Mbit/s").text,
	       ws_cell_of(link, "queue_ns", 1e-6, "%.1f ms").text);
}

/* A job is a node, with a dashed edge to each root, and from there down the trees. */
static void print_job(const json_t *job, const char *colour)
{
	json_int_t number = ws_number_in(job, "number");
	const json_t *tree;
	const json_t *site;
	size_t i;
	size_t k;

	printf("\t\"job\\ %lld\" [shape=note, color=%s, label=\"", number, colour);
	print_escaped(ws_text_in(job, "name"));
	printf("\\n%lld ranks\"];\n", ws_number_in(job, "ranks"));
	json_array_foreach(json_object_get(job, "trees"), i, tree) {
		const json_t *sites = json_object_get(tree, "sites");

		json_array_foreach(sites, k, site) {
			const json_t *parent = json_array_get(json_object_get(tree, "parents"), k);

			if (k)
				print_node("\t", json_array_get(sites, json_integer_value(parent)));
			else
				printf("\t\"job\\ %lld\"", number);
			print_node(" -> ", site);
			printf(" [style=dashed, color=%s, fontcolor=%s, label=\"%s\"];\n", colour,
			       colour, k ? "" : ws_cell_of(tree, "share", 100, "%.0f%%").text);
		}
	}
}

int ws_graph(int argc, char **argv)
{
	static const char *const colours[] = { "blue", "darkgreen", "purple", "darkorange",
					       "brown" };
	const struct argp parser = {
		.children = ws_report_options,
		.doc = "Prints the fabric, its load and the jobs' trees for Graphviz: wiresum graph | dot -Tsvg"
	};
	json_t *report;
	json_t *item;
	size_t i;

	argp_parse(&parser, argc, argv, 0, NULL, NULL);

	int status = ws_report_fetch(&report);

	if (status)
		return status;
	puts("digraph wiresum {\n\tedge [fontsize=9];");
	json_array_foreach(json_object_get(report, "aggregators"), i, item) {
		print_node("\t", json_object_get(item, "name"));
		puts(" [shape=box];");
	}
	json_array_foreach(json_object_get(report, "jobs"), i, item)
		print_job(item, colours[i % WS_COUNT_OF(colours)]);
	json_array_foreach(json_object_get(report, "links"), i, item)
		print_link(item);
	puts("}");
	json_decref(report);
	return 0;
}
