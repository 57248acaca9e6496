#include "user/sim/trace.h"

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/sim/sim.h"

#define LONGEST_SECONDS 1e6 /* until any job would have ended, with all that it needs */
#define MOST_STEPS 1e8

static bool is_whole(double value, double least, double most)
{
	return value >= least && value <= most && value == (double)(int64_t)value;
}

double sim_job_seconds(const double *row, double rate_bps)
{
	return row[SIM_STEPS] *
	       (row[SIM_COMPUTE] + row[SIM_BYTES] * SIM_WIRE_BITS_PER_BYTE / rate_bps);
}

static int check_job(const double *row, double rate_bps)
{
	if (!is_whole(row[SIM_HOSTS], 2, WS_MAX_RANKS))
		return ws_fail(EINVAL, "has %g hosts, not 2 to %d", row[SIM_HOSTS], WS_MAX_RANKS);
	if (!is_whole(row[SIM_STEPS], 1, MOST_STEPS))
		return ws_fail(EINVAL, "has %g steps, not 1 to %g", row[SIM_STEPS], MOST_STEPS);
	if (row[SIM_ARRIVAL] + sim_job_seconds(row, rate_bps) > LONGEST_SECONDS)
		return ws_fail(EINVAL, "would end after the limit of %g s", LONGEST_SECONDS);
	return 0;
}

static int by_arrival(const void *a, const void *b)
{
	const double *one = a;
	const double *other = b;

	return (one[SIM_ARRIVAL] > other[SIM_ARRIVAL]) - (one[SIM_ARRIVAL] < other[SIM_ARRIVAL]);
}

/* Only a heading that names them all changes their order. */
static void order_columns(struct ws_table *jobs)
{
	static const char *const names[SIM_COLUMNS] = { "arrival", "hosts", "compute", "bytes",
							"steps" };
	const char *found[SIM_COLUMNS];
	int places[SIM_COLUMNS] = {};

	for (int column = 0; column < SIM_COLUMNS; column++) {
		found[column] = strcasestr(jobs->heading, names[column]);
		if (!found[column])
			return;
	}
	for (int column = 0; column < SIM_COLUMNS; column++) {
		for (int other = 0; other < SIM_COLUMNS; other++)
			places[column] += found[other] < found[column];
	}
	for (int row = 0; row < jobs->rows; row++) {
		double *cells = &jobs->cells[row * SIM_COLUMNS];
		double given[SIM_COLUMNS];

		memcpy(given, cells, sizeof(given));
		for (int column = 0; column < SIM_COLUMNS; column++)
			cells[column] = given[places[column]];
	}
}

int sim_read_trace(const char *path, double rate_bps, struct ws_table *jobs)
{
	int status = ws_read_table("the file of jobs", path, jobs);

	if (status)
		return status;
	if (jobs->columns != SIM_COLUMNS)
		return ws_fail(EINVAL,
			       "%s has %d columns, not arrival, hosts, compute, bytes and steps",
			       path, jobs->columns);
	order_columns(jobs);
	for (int row = 0; row < jobs->rows; row++) {
		if (check_job(&jobs->cells[row * SIM_COLUMNS], rate_bps))
			return ws_fail(EINVAL, "%s: job %d %s", path, row + 1, ws_error());
	}
	qsort(jobs->cells, jobs->rows, SIM_COLUMNS * sizeof(double), by_arrival);
	return 0;
}
