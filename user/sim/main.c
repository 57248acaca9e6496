/* `wiresum sim` */
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/sim/admission.h"
#include "user/sim/bandit.h"
#include "user/sim/churn.h"
#include "user/sim/sim.h"
#include "user/sim/workload.h"

#define TOLD "told"

static int print_run(const struct sim_request *request, const char *name)
{
	const struct ws_planner *planner = ws_planners;
	bool told = !strcmp(name, TOLD);
	struct sim_outcome outcome;
	int status = told ? 0 : ws_planner_named(name, &planner);

	status = status ?: sim_run(&request->scenario, planner, told, &outcome);
	if (status)
		return status;
	if (request->json)
		printf("{\"planner\": \"%s\", \"seconds\": %.9g, \"last_bps\": %.0f, "
		       "\"changes\": %d, \"unserved\": %d, \"planning_seconds\": %.6f}\n",
		       name, outcome.call_seconds, outcome.last_bps, outcome.changes,
		       outcome.unserved, outcome.planning_seconds);
	else
		printf("%-13s %12.3f %16.1f %8d %9d %13.1f\n", name, outcome.call_seconds * 1e3,
		       outcome.last_bps / 1e6, outcome.changes, outcome.unserved,
		       outcome.planning_seconds * 1e3);
	fflush(stdout);
	return 0;
}

static int print_runs(const struct sim_request *request)
{
	char *list = request->planners;
	int status = 0;

	if (!request->json)
		printf("%-13s %12s %16s %8s %9s %13s\n", "planner", "a call, ms", "at last, Mbit/s",
		       "changes", "unserved", "planning, ms");
	if (!list) {
		status = print_run(request, TOLD);
		for (const struct ws_planner *one = ws_planners; one->name && !status; one++)
			status = print_run(request, one->name);
	}
	while (list && !status)
		status = print_run(request, strsep(&list, ","));
	return status;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		char *title;
		int (*run)(int argc, char **argv);
	} others[] = { { "slots", "wiresum sim slots", sim_slots_command },
		       { "routes", "wiresum sim routes", sim_routes_command },
		       { "hosts", "wiresum sim hosts", sim_hosts_command },
		       { "edge", "wiresum sim edge", sim_edge_command } };

	for (size_t i = 0; argc > 1 && i < WS_COUNT_OF(others); i++) {
		if (!strcmp(argv[1], others[i].name)) {
			argv[1] = others[i].title;
			return ws_exit_status(others[i].run(argc - 1, argv + 1));
		}
	}

	struct sim_request request;
	int status = sim_parse(argc, argv, &request) ?: print_runs(&request);

	sim_scenario_free(&request.scenario);
	return ws_exit_status(status);
}
