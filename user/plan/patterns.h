/* Who sends how much to whom, in a job that does its all-reduce without us. Pure: no I/O. */
#pragma once

#include "user/plan/fabric.h"

#define WS_STEPS_PER_TEAM 64 /* a step is numbered from its team's number times this */

enum ws_pattern { WS_RING, WS_HALVING_DOUBLING, WS_OBSERVED, WS_PATTERNS };

extern const char *const ws_pattern_names[WS_PATTERNS + 1];

struct ws_transfer {
	int hosts[2];  /* nodes: from, and to */
	double amount; /* in bit/s, unless it says otherwise */
	int64_t step;  /* those that share one send together, and idle otherwise; or 0 */
};

/* It starts as zeros. */
struct ws_transfers {
	struct ws_transfer *all;
	int count;
};

void ws_transfers_free(struct ws_transfers *transfers);
/* Sorts them by their hosts, and adds up those of the same two. */
void ws_transfers_merge(struct ws_transfers *transfers);
/* In merged ones, the place of the first that is not before these hosts'. */
int ws_transfers_seek(const struct ws_transfers *transfers, int from, int to);

/* What a host can send, or take. */
double ws_host_bps(const struct ws_fabric *fabric, int host);

struct ws_team {
	int64_t number; /* no other has it */
	enum ws_pattern pattern;
	int *hosts; /* by rank */
	int ranks;
	bool runs_backwards;	  /* its ring, as Gloo's does */
	struct ws_transfers seen; /* in bytes, of late */
};

/* Takes note of bytes that its hosts have sent each other. */
void ws_team_observe(struct ws_team *team, const struct ws_fabric *fabric,
		     const struct ws_transfers *bytes);
/*
 * What it would send on a free fabric, where its busiest host would keep its slowest link full.
 * They are merged. An amount that is observed stays as it was `before` until it is far off.
 */
struct ws_transfers ws_team_transfers(const struct ws_team *team, const struct ws_fabric *fabric,
				      const struct ws_transfers *before);
