/* `wiresum top`: the controller's report, again and again, with the busiest links first. */
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/units.h"
#include "user/cli/commands.h"
#include "user/cli/report.h"

#define NAME_COLUMNS 18
#define CLEAR_SCREEN "\033[H\033[J"

struct view {
	int64_t delay_ns;
	long frames;
	json_t *now;
	json_t *before; /* or NULL */
	double seconds; /* between them */
};

static const struct argp_option options[] = {
	{ "delay", 'd', "TIME", 0, "Between frames (1s)", 0 },
	{ "frames", 'n', "N", 0, "Stop after so many", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct view *view = state->input;

	if (key == 'd')
		return -ws_parse_duration("--delay", value, &view->delay_ns);
	return key == 'n' ? -ws_parse_count("--frames", value, 1, INT_MAX, &view->frames) :
			    ARGP_ERR_UNKNOWN;
}

static void print_name(const json_t *row, const char *field)
{
	int columns = ws_print_text(ws_text_in(row, field));

	printf("%*s", MAX(NAME_COLUMNS - columns, 1), "");
}

/* Of a number, or of all those in an object. */
static double total_of(json_t *value)
{
	double total = json_number_value(value);
	const char *name;
	json_t *part;

	json_object_foreach(value, name, part)
		total += json_number_value(part);
	return total;
}

/* How fast a row's counter has grown since the last frame. `key` tells the rows apart. */
static struct ws_cell growth_of(const struct view *view, const char *table, const json_t *row,
				const char *key, const char *counter, double scale)
{
	struct ws_cell cell = { "-" };
	const json_t *earlier;
	size_t i;

	json_array_foreach(json_object_get(view->before, table), i, earlier) {
		double growth = total_of(json_object_get(row, counter)) -
				total_of(json_object_get(earlier, counter));

		if (json_equal(json_object_get(earlier, key), json_object_get(row, key)) &&
		    growth >= 0)
			snprintf(cell.text, sizeof(cell.text), "%.0f",
				 growth * scale / view->seconds);
	}
	return cell;
}

/* Each returns the lines that it took. */
static int print_aggregators(const struct view *view)
{
	const json_t *box;
	size_t i;

	printf("%-*s%8s%8s%12s%12s\n", NAME_COLUMNS, "AGGREGATOR", "LEASED", "BUSY", "PACKETS/S",
	       "DROPS/S");
	json_array_foreach(json_object_get(view->now, "aggregators"), i, box) {
		print_name(box, "name");
		printf("%8lld%8lld%12s%12s\n", ws_number_in(box, "slots_leased"),
		       ws_number_in(box, "slots_busy"),
		       growth_of(view, "aggregators", box, "name", "served", 1).text,
		       growth_of(view, "aggregators", box, "name", "dropped", 1).text);
	}
	return (int)i + 1;
}

static int print_jobs(const struct view *view)
{
	const json_t *job;
	size_t i;

	printf("\n%-*s%6s%6s%8s%6s%6s%5s%8s%6s%5s%8s\n", NAME_COLUMNS, "JOB", "RANKS", "PLAN",
	       "MBIT/S", "SLOTS", "NEED", "POOL", "PERIOD", "DUTY", "LATE", "AWAITED");
	json_array_foreach(json_object_get(view->now, "jobs"), i, job) {
		print_name(job, "name");
		printf("%6lld%6lld%8s%6lld%6s%5s%8s%6s%5s%8s\n", ws_number_in(job, "ranks"),
		       ws_number_in(job, "plan"),
		       growth_of(view, "jobs", job, "number", "bytes", 8e-6).text,
		       ws_number_in(job, "slots"), ws_cell_of(job, "need", 1, "%.0f").text,
		       ws_cell_of(job, "pool", 1, "%.0f").text,
		       ws_cell_of(job, "period_ns", 1e-9, "%.2fs").text,
		       ws_cell_of(job, "duty", 100, "%.0f%%").text,
		       ws_cell_of(job, "straggler", 1, "%.0f").text,
		       ws_cell_of(job, "awaited_ns", 1e-9, "%.1fs").text);
	}
	return (int)i + 2;
}

static int by_falling_load(const void *a, const void *b)
{
	json_int_t one = ws_number_in(*(json_t *const *)a, "load_bps");
	json_int_t other = ws_number_in(*(json_t *const *)b, "load_bps");

	return (one < other) - (one > other);
}

static void print_links(const struct view *view, int most_lines)
{
	const json_t *all = json_object_get(view->now, "links");
	json_t **links = ws_zeros(json_array_size(all), sizeof(json_t *));
	int count = 0;
	json_t *link;
	size_t i;

	json_array_foreach(all, i, link) {
		if (json_is_number(json_object_get(link, "load_bps")))
			links[count++] = link;
	}
	qsort(links, count, sizeof(json_t *), by_falling_load);
	printf("\n%-*s%-*s%10s%10s%12s%10s\n", NAME_COLUMNS, "FROM", NAME_COLUMNS, "TO", "MBIT/S",
	       "OF", "QUEUE, MS", "LOSS");
	for (int k = 0; k < MIN(count, most_lines - 2); k++) {
		print_name(links[k], "from");
		print_name(links[k], "to");
		printf("%10s%10s%12s%10s\n", ws_cell_of(links[k], "load_bps", 1e-6, "%.1f").text,
		       ws_cell_of(links[k], "rate_bps", 1e-6, "%.0f").text,
		       ws_cell_of(links[k], "queue_ns", 1e-6, "%.2f").text,
		       ws_cell_of(links[k], "loss", 100, "%.1f%%").text);
	}
	free(links);
}

static void print_frame(const struct view *view)
{
	struct winsize screen = {};
	bool is_screen = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row;

	if (is_screen || view->before)
		fputs(is_screen ? CLEAR_SCREEN : "\n", stdout);

	int lines = print_aggregators(view);

	lines += print_jobs(view);
	print_links(view, is_screen ? screen.ws_row - lines - 1 : INT_MAX);
	fflush(stdout);
}

int ws_top(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_report_options,
		.doc = "Shows aggregators, jobs and the busiest links until it is interrupted. Needs no root."
	};
	struct view view = { .delay_ns = WS_SECOND, .frames = LONG_MAX };
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &view);

	for (int64_t last_ns = 0; !status && !(status = ws_report_fetch(&view.now));
	     ws_sleep_ns(view.delay_ns)) {
		view.seconds = (double)(ws_now_ns() - last_ns) / WS_SECOND;
		last_ns = ws_now_ns();
		print_frame(&view);
		json_decref(view.before);
		view.before = view.now;
		if (!--view.frames)
			break;
	}
	json_decref(view.before);
	return status;
}
