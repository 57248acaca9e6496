/* `wiresum sim hosts` */
#include <argp.h>
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/sim/bandit.h"

#define PAPERS_ROUNDS 8000

enum option_key { LEARNER = 256, ROUNDS, SEEDS, CAPACITY, TIMES, JOB_HOSTS };

static const struct argp_option options[] = {
	{ "learner", LEARNER, "LIST", 0, "Those to compare (all)", 0 },
	{ "rounds", ROUNDS, "N", 0, "(8000, or the rows of --times)", 0 },
	{ "seeds", SEEDS, "N", 0, "To average over (30)", 0 },
	{ "capacity", CAPACITY, "N", 0, "Of each of the three resources (1 or 2)", 0 },
	{ "times", TIMES, "FILE", 0,
	  "Instead of ESDP's workload: steps' times, in a row for each job and a column for each host",
	  0 },
	{ "job-hosts", JOB_HOSTS, "N", 0, "How many of those each job takes (4)", 0 },
	{ "json", 'j', NULL, 0, "Print a line of JSON for each learner", 0 },
	{},
};

struct request {
	struct sim_bandit bandit;
	char *learners;
	long seeds;
	bool json;
};

static int check_times(struct sim_bandit *bandit)
{
	const struct ws_table *times = &bandit->times;

	bandit->rounds = bandit->rounds ?: times->rows ?: PAPERS_ROUNDS;
	if (times->rows && bandit->job_hosts > times->columns)
		return ws_fail(EINVAL, "a job takes %ld hosts, and --times has %d",
			       bandit->job_hosts, times->columns);
	for (int i = 0; i < times->rows * times->columns; i++) {
		if (times->cells[i] <= 0)
			return ws_fail(EINVAL, "job %d of --times has a time of 0",
				       i / times->columns + 1);
	}
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct sim_bandit *bandit = &request->bandit;

	switch (key) {
	case LEARNER:
		request->learners = value;
		return 0;
	case ROUNDS:
		return -ws_parse_count("--rounds", value, 1, 10000000, &bandit->rounds);
	case SEEDS:
		return -ws_parse_count("--seeds", value, 1, 10000, &request->seeds);
	case CAPACITY:
		return -ws_parse_count("--capacity", value, 1, 16, &bandit->capacity);
	case TIMES:
		free(bandit->times.cells);
		return -ws_read_table("--times's file", value, &bandit->times);
	case JOB_HOSTS:
		return -ws_parse_count("--job-hosts", value, 1, 1024, &bandit->job_hosts);
	case 'j':
		request->json = true;
		return 0;
	case ARGP_KEY_SUCCESS:
		return -check_times(bandit);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int print_run(const struct request *request, const struct ws_learner *learner)
{
	double seeds = (double)request->seeds;
	struct sim_learnt mean = {};

	for (long seed = 1; seed <= request->seeds; seed++) {
		struct sim_learnt one;
		int status = sim_learn(&request->bandit, learner, seed, &one);

		if (status)
			return status;
		mean.reward += one.reward / seeds;
		mean.regret += one.regret / seeds;
		mean.seconds += one.seconds / seeds;
		mean.most += one.most;
		for (int i = 0; i < SIM_CURVE_POINTS; i++)
			mean.regrets[i] += one.regrets[i] / seeds;
	}
	if (!request->json) {
		printf("%-16s %10.1f %10.1f %15.3f\n", learner->name, mean.reward, mean.regret,
		       mean.seconds * 1e6);
		return 0;
	}
	printf("{\"learner\": \"%s\", \"reward\": %.4f, \"regret\": %.4f, \"seconds\": %.4g, "
	       "\"most\": %.2f, \"regrets\": [",
	       learner->name, mean.reward, mean.regret, mean.seconds, mean.most / seeds);
	for (int i = 0; i < SIM_CURVE_POINTS; i++)
		printf("%s%.4f", i ? ", " : "", mean.regrets[i]);
	puts("]}");
	return 0;
}

int sim_hosts_command(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.doc = "Has the learners of `wiresum place` choose servers whose speeds they do not know, "
		       "and prints their reward, how much more an oracle gets, and their time.",
	};
	struct request request = { .bandit.job_hosts = 4, .seeds = 30 };
	const struct ws_learner *learner = ws_learners;
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &request);
	char *list = request.learners;

	if (!status && !request.json)
		printf("%-16s %10s %10s %15s\n", "learner", "reward", "regret", "a decision, us");
	for (; !list && learner->name && !status; learner++)
		status = print_run(&request, learner);
	while (list && !status)
		status = ws_learner_named(strsep(&list, ","), &learner) ?:
				 print_run(&request, learner);
	free(request.bandit.times.cells);
	return status;
}
