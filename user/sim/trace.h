/* A file of jobs that arrive, compute, send and go. docs/sharing.md has the format. */
#pragma once

#include "user/base/table.h"

enum sim_column { SIM_ARRIVAL, SIM_HOSTS, SIM_COMPUTE, SIM_BYTES, SIM_STEPS, SIM_COLUMNS };

/* The rows come by arrival, and their times are in seconds. */
int sim_read_trace(const char *path, double rate_bps, struct ws_table *jobs);
/* How long a row's job takes if its link carries each step's bytes once. */
double sim_job_seconds(const double *row, double rate_bps);
