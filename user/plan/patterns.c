#include "user/plan/patterns.h"

#include <math.h>

#include "user/base/base.h"
#include "user/plan/footprint.h"

#define MEMORY_SECONDS 4   /* of sending at full speed: pauses forget nothing */
#define LEAST_BYTES 0x1p18 /* from one host, before anything is concluded */
#define LEAST_PART 0.07	   /* of the rate: TCP's acknowledgements come to less */
#define FORGOTTEN_PART 1e-4
#define FAR_OFF 1.6
#define REVERSAL 4

const char *const ws_pattern_names[WS_PATTERNS + 1] = { "ring", "halving-doubling", "observed" };

void ws_transfers_free(struct ws_transfers *transfers)
{
	free(transfers->all);
	*transfers = (struct ws_transfers){};
}

static int by_hosts(const void *a, const void *b)
{
	const struct ws_transfer *one = a;
	const struct ws_transfer *other = b;

	return one->hosts[0] - other->hosts[0] ?: one->hosts[1] - other->hosts[1];
}

void ws_transfers_merge(struct ws_transfers *transfers)
{
	struct ws_transfer *all = transfers->all;
	int last = 0;

	if (!transfers->count)
		return;
	qsort(all, transfers->count, sizeof(*all), by_hosts);
	for (int i = 1; i < transfers->count; i++) {
		if (by_hosts(&all[last], &all[i]))
			all[++last] = all[i];
		else
			all[last].amount += all[i].amount;
	}
	transfers->count = last + 1;
}

int ws_transfers_seek(const struct ws_transfers *transfers, int from, int to)
{
	const struct ws_transfer wanted = { .hosts = { from, to } };
	int first = 0;

	for (int end = transfers->count; first < end;) {
		int middle = (first + end) / 2;

		if (by_hosts(&transfers->all[middle], &wanted) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

static double amount_between(const struct ws_transfers *transfers, int from, int to)
{
	int i = ws_transfers_seek(transfers, from, to);
	bool is_there = i < transfers->count && transfers->all[i].hosts[0] == from &&
			transfers->all[i].hosts[1] == to;

	return is_there ? transfers->all[i].amount : 0;
}

/* Of merged ones: the most that one host sends. */
static double busiest(const struct ws_transfers *transfers)
{
	double most = 0;
	double sum = 0;

	for (int i = 0; i < transfers->count; i++) {
		const struct ws_transfer *one = &transfers->all[i];

		sum = one->amount + (i && one[-1].hosts[0] == one->hosts[0] ? sum : 0);
		most = MAX(most, sum);
	}
	return most;
}

double ws_host_bps(const struct ws_fabric *fabric, int host)
{
	double bps = 0;

	WS_EACH_END(end, fabric, host)
		bps += ws_rated_bps(fabric, end / 2);
	return MIN(bps, WS_FASTEST_BPS);
}

static double slowest_bps(const struct ws_team *team, const struct ws_fabric *fabric)
{
	double bps = WS_FASTEST_BPS;

	for (int rank = 0; rank < team->ranks; rank++)
		bps = MIN(bps, ws_host_bps(fabric, team->hosts[rank]));
	return bps;
}

static void add(struct ws_transfers *transfers, const struct ws_team *team, int from, int to,
		double amount, int step)
{
	if (team->hosts[from] != team->hosts[to])
		WS_APPEND(transfers->all, transfers->count,
			  (struct ws_transfer){ { team->hosts[from], team->hosts[to] },
						amount,
						step ? team->number * WS_STEPS_PER_TEAM + step :
						       0 });
}

static void list_ring(struct ws_transfers *transfers, const struct ws_team *team)
{
	int stride = team->runs_backwards ? team->ranks - 1 : 1;

	for (int rank = 0; rank < team->ranks; rank++)
		add(transfers, team, rank, (rank + stride) % team->ranks, 1, 0);
}

/* As in Open MPI, the first ranks pair off until a power of two are left. In tensors. */
static void list_halves(struct ws_transfers *transfers, const struct ws_team *team)
{
	int core = 1 << (31 - __builtin_clz(team->ranks));
	int pairs = team->ranks - core;

	for (int i = 0; i < pairs; i++) {
		add(transfers, team, 2 * i, 2 * i + 1, 1.5, 1);
		add(transfers, team, 2 * i + 1, 2 * i, 1, 1);
	}
	for (int distance = 1, step = 2; distance < core; distance *= 2, step++) {
		for (int i = 0; i < core; i++) {
			int peer = i ^ distance;

			add(transfers, team, i + MIN(i, pairs), peer + MIN(peer, pairs),
			    1.0 / distance, step);
		}
	}
}

static void find_direction(struct ws_team *team)
{
	double bytes[2] = {};

	for (int rank = 0; rank < team->ranks; rank++) {
		int next = team->hosts[(rank + 1) % team->ranks];

		bytes[false] += amount_between(&team->seen, team->hosts[rank], next);
		bytes[true] += amount_between(&team->seen, next, team->hosts[rank]);
	}
	if (bytes[!team->runs_backwards] > MAX(REVERSAL * bytes[team->runs_backwards], LEAST_BYTES))
		team->runs_backwards = !team->runs_backwards;
}

void ws_team_observe(struct ws_team *team, const struct ws_fabric *fabric,
		     const struct ws_transfers *bytes)
{
	struct ws_transfers *seen = &team->seen;
	double memory_bytes = MEMORY_SECONDS * slowest_bps(team, fabric) / 8;

	for (int i = 0; i < bytes->count; i++)
		WS_APPEND(seen->all, seen->count, bytes->all[i]);
	ws_transfers_merge(seen);

	double most_bytes = busiest(seen);
	int kept = 0;

	for (int i = 0; i < seen->count; i++) {
		if (seen->all[i].amount < FORGOTTEN_PART * most_bytes)
			continue;
		seen->all[kept] = seen->all[i];
		seen->all[kept++].amount *= MIN(memory_bytes / most_bytes, 1);
	}
	seen->count = kept;
	if (team->pattern == WS_RING)
		find_direction(team);
}

/* Powers of two of the rate, so that flows that are alike count as equal. */
static struct ws_transfers list_seen(const struct ws_team *team, double rate_bps,
				     const struct ws_transfers *before)
{
	struct ws_transfers transfers = {};
	double most_bytes = busiest(&team->seen);

	for (int i = 0; most_bytes >= LEAST_BYTES && i < team->seen.count; i++) {
		struct ws_transfer one = team->seen.all[i];
		double part = one.amount / most_bytes;
		double last = amount_between(before, one.hosts[0], one.hosts[1]) / rate_bps;
		bool is_near = part < FAR_OFF * last && last < FAR_OFF * part;

		one.amount = rate_bps * (is_near ? last : exp2(round(log2(part))));
		if (is_near || part >= LEAST_PART)
			WS_APPEND(transfers.all, transfers.count, one);
	}
	return transfers;
}

struct ws_transfers ws_team_transfers(const struct ws_team *team, const struct ws_fabric *fabric,
				      const struct ws_transfers *before)
{
	struct ws_transfers transfers = {};
	double rate_bps = slowest_bps(team, fabric);

	if (team->pattern == WS_OBSERVED || !team->ranks)
		return list_seen(team, rate_bps, before);
	(team->pattern == WS_RING ? list_ring : list_halves)(&transfers, team);
	ws_transfers_merge(&transfers);

	double most = busiest(&transfers);

	for (int i = 0; i < transfers.count; i++)
		transfers.all[i].amount = transfers.all[i].amount / most * rate_bps;
	return transfers;
}
