/* The command line of `wiresum agent`. */
#pragma once

#include "user/plan/embedders.h"
#include "user/plan/learners.h"
#include "user/plan/planners.h"
#include "user/plan/routings.h"
#include "user/plan/schedulers.h"

struct ws_agent_arguments {
	const char *controller;
	const char *token_file;
	const char *listen;
	const char *topology;
	const struct ws_planner *planner;     /* or NULL */
	const struct ws_scheduler *scheduler; /* or NULL */
	const struct ws_routing *routing;
	const struct ws_learner *learner;
	const struct ws_embedder *embedder;
	const char *state_folder;
	const char *controllers_option; /* one that was given */
	const char *metrics;
	const char *collector;
	bool no_telemetry;
	bool no_routes;
	bool cleanup;
	uint64_t pool_bytes;
	long slots; /* 0 for as many as that holds */
	bool has_capacity;
	uint64_t capacity_bps;
	bool userspace;
	char **interfaces;
	int interface_count;
};

int ws_agent_parse(int argc, char **argv, struct ws_agent_arguments *arguments);
