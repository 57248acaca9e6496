#include "user/base/base.h"
#include "user/base/finding.h"
#include "user/cli/doctor.h"
#include "user/cli/sweep.h"
#include "user/client/captain.h"
#include "user/client/notice.h"

#define FIRST_BYTES (256 << 10)
#define MOST_BYTES (64 << 20)
#define LONG_ENOUGH_NS (150 * WS_MS)
#define TRIES 3
#define LEAST_GAIN 1.1

struct race {
	wiresum_comm *comm;
	struct ws_ring ring;
	size_t bytes;
	float *values; /* the input, and then room for the output */
};

/* Gives the greatest of the ranks' numbers. */
static int greatest(wiresum_comm *comm, int64_t *number)
{
	return wiresum_allreduce(comm, number, number, 1, WIRESUM_INT64, WIRESUM_MAX);
}

static void report_path(wiresum_comm *comm)
{
	struct wiresum_statistics seen;

	wiresum_statistics(comm, &seen, sizeof(seen));
	ws_finding(WS_FINE, "ports", "all %d ranks reach rank 0 on TCP, and their stages on UDP",
		   wiresum_ranks(comm));
	pthread_mutex_lock(&comm->lock);
	if (seen.path == WIRESUM_PATH_XDP)
		ws_finding(WS_FINE, "path", "an aggregator sums in XDP");
	else if (comm->roster.on_one_host)
		ws_finding(WS_NOTE, "path", "all the ranks are on one host");
	else
		ws_finding(WS_NOTE, "path", "%s: %s", ws_captain_path_text(seen.path),
			   *ws_captain_why(comm) ? ws_captain_why(comm) :
						   "no aggregator would be faster");
	pthread_mutex_unlock(&comm->lock);
}

static void report_mtu(wiresum_comm *comm)
{
	const struct ws_demand *demand = &comm->roster.demand;
	const struct ws_member *lowest = demand->members;
	uint32_t bytes = comm->stream.chunk_bytes;
	bool is_v4 = ws_ip_is_v4(&lowest->ip);

	for (const struct ws_member *one = demand->members;
	     one < demand->members + demand->member_count; one++)
		lowest = one->mtu < lowest->mtu ? one : lowest;
	if (bytes >= ws_words_in_mtu(1500, is_v4) * WS_WORD_BYTES)
		ws_finding(WS_FINE, "MTU", "chunks have %u bytes", bytes);
	else if (bytes == ws_words_in_mtu(lowest->mtu, is_v4) * WS_WORD_BYTES)
		ws_finding(WS_NOTE, "MTU", "chunks have only %u bytes, since %s has an MTU of %d",
			   bytes, ws_ip_text(&lowest->ip).text, lowest->mtu);
	else
		ws_finding(
			WS_NOTE, "MTU",
			"chunks have only %u bytes, since something between the hosts drops longer packets",
			bytes);
}

static int report_buffers(wiresum_comm *comm)
{
	int64_t worst =
		-((int64_t)comm->stream.udp.buffer_packets * WS_MAX_RANKS + wiresum_rank(comm));
	int status = greatest(comm, &worst);
	char where[100] = "";

	if (status || wiresum_rank(comm))
		return status;
	if (-worst / WS_MAX_RANKS < WS_WINDOW)
		snprintf(where, sizeof(where), "at %s, ",
			 ws_ip_text(&comm->roster.ranks[-worst % WS_MAX_RANKS].udp.ip).text);
	ws_doctor_buffers(where, -worst / WS_MAX_RANKS);
	return 0;
}

static int run_ours(const struct race *race)
{
	size_t count = race->bytes / sizeof(float);

	return wiresum_allreduce(race->comm, race->values, race->values + count, count,
				 WIRESUM_FLOAT32, WIRESUM_SUM);
}

static int run_ring(const struct race *race)
{
	size_t ranks = wiresum_ranks(race->comm);

	return ws_ring_pass(&race->ring, 2 * race->bytes * (ranks - 1) / ranks);
}

/* The quickest of the tries, each as long as its slowest rank. */
static int time_of(const struct race *race, int (*run)(const struct race *race), int tries,
		   int64_t *best_ns)
{
	int status = 0;

	for (*best_ns = WS_NEVER; tries-- && !status;) {
		status = wiresum_barrier(race->comm);

		int64_t taken_ns = ws_now_ns();

		status = status ?: run(race);
		taken_ns = ws_now_ns() - taken_ns;
		status = status ?: greatest(race->comm, &taken_ns);
		*best_ns = MIN(*best_ns, taken_ns);
	}
	return status;
}

static int choose_size(struct race *race)
{
	for (race->bytes = FIRST_BYTES;; race->bytes *= 2) {
		int64_t taken_ns;

		free(race->values);
		race->values = ws_zeros(2, race->bytes);
		ws_sweep_fill(WS_FLOAT32, wiresum_rank(race->comm), race->values,
			      race->bytes / sizeof(float));

		int status = time_of(race, run_ours, 2, &taken_ns);

		if (status || taken_ns >= LONG_ENOUGH_NS || race->bytes == MOST_BYTES)
			return status;
	}
}

static void report_gain(const struct race *race, int64_t ours_ns, int64_t ring_ns)
{
	double gain = (double)ring_ns / (double)ours_ns;
	char times[200];

	snprintf(times, sizeof(times),
		 "%zu KiB takes %.1f ms, and a ring's traffic over TCP %.1f ms", race->bytes >> 10,
		 (double)ours_ns / WS_MS, (double)ring_ns / WS_MS);
	if (gain >= LEAST_GAIN)
		ws_finding(WS_FINE, "gain", "%.2fx on large tensors: %s", gain, times);
	else
		ws_finding(WS_NOTE, "gain", "none on large tensors (%.2fx): %s", gain, times);
}

static int run_race(wiresum_comm *comm, struct ws_ports ports)
{
	struct race race = { .comm = comm };
	int64_t has_no_ring = ws_ring_open(&race.ring, comm, ports) != 0;
	int64_t ours_ns = 0;
	int64_t ring_ns = 0;
	int status = greatest(comm, &has_no_ring) ?: choose_size(&race);

	status = status ?: time_of(&race, run_ours, TRIES, &ours_ns);
	if (!has_no_ring)
		status = status ?: time_of(&race, run_ring, TRIES, &ring_ns);
	if (!status && !wiresum_rank(comm) && has_no_ring)
		ws_finding(
			WS_NOTE, "gain",
			"not known, since the ranks cannot form a ring over TCP; %zu KiB takes %.1f ms",
			race.bytes >> 10, (double)ours_ns / WS_MS);
	else if (!status && !wiresum_rank(comm))
		report_gain(&race, ours_ns, ring_ns);
	ws_ring_close(&race.ring);
	free(race.values);
	return status;
}

static int examine(wiresum_comm *comm)
{
	struct ws_settings settings = {};

	if (wiresum_ranks(comm) == 1) {
		ws_doctor_box();
		return 0;
	}
	if (!wiresum_rank(comm)) {
		report_path(comm);
		report_mtu(comm);
	}

	int status = ws_settings_read(&settings) ?: report_buffers(comm);

	return status ?: run_race(comm, settings.ports);
}

void ws_doctor_job(void)
{
	struct wiresum_options options = { .size = sizeof(options),
					   .name = "wiresum doctor",
					   .timeout_seconds = 60 };
	struct ws_settings launched;
	wiresum_comm *comm = NULL;

	ws_notice_forgo();

	int status = ws_settings_take_options(&launched, &options) ?: wiresum_join(&options, &comm);

	status = status ?: examine(comm);
	/* The others hear the same from rank 0, if they reach it. */
	if (status && (!launched.options.rank || status != -EHOSTUNREACH))
		ws_finding(WS_FAULT, status == -EHOSTUNREACH ? "ports" : "job", "%s", ws_error());
	if (status == -EHOSTUNREACH && !launched.options.rank)
		ws_finding(
			WS_NOTE, "gain",
			"none: PyTorch and MPI jobs would run on their own libraries. Open UDP %d to "
			"the aggregators, or a range between the hosts, named in WIRESUM_PORTS",
			WS_AGGREGATOR_PORT);
	wiresum_leave(comm);
}
