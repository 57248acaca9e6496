/* Usage: run COUNT [FIRST-SEED]. Exits with 1 if any schedule ends wrongly, or not at all. */
#include <stdio.h>

#include "tests/schedules/world.h"
#include "user/base/units.h"

int main(int argc, char **argv)
{
	struct tally all = {};
	long faulty = 0;
	long count = 0;
	long first = 0;
	int status = ws_parse_count("the count", argc > 1 ? argv[1] : "", 1, INT32_MAX, &count) ?:
			     ws_parse_count("the seed", argc > 2 ? argv[2] : "0", 0, INT32_MAX,
					    &first);

	for (long seed = first; !status && seed < first + count; seed++) {
		world_open(seed);
		while (world_step())
			continue;

		const char *verdict = world_verdict();

		status = verdict ? ws_fail(EDOM, "seed %ld: %s", seed, verdict) : 0;
		faulty += world.tally.faults > 0;
		all.packets += world.tally.packets;
		all.faults += world.tally.faults;
		all.plans += world.tally.plans - 1;
		all.crashes += world.tally.crashes;
		all.refusals += world.tally.refusals;
		all.in_lanes += world.tally.in_lanes;
		world_close();
	}
	if (!status)
		printf("%ld schedules were right, %ld of them faulty: %ju packets, %ju faults, "
		       "%ju further plans, %ju crashes, %ju refusals, %ju packets in lanes\n",
		       count, faulty, all.packets, all.faults, all.plans, all.crashes, all.refusals,
		       all.in_lanes);
	return ws_exit_status(status);
}
