#include "user/client/comm.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "user/base/base.h"

#define SPIN_NS (400 * WS_US)
#define SHORTEST_NAP_NS (20 * WS_US)
#define LONGEST_NAP_NS WS_MS
#define FROZEN_TICK_NS (2 * WS_MS)

void ws_comm_fail(struct wiresum_comm *comm, int status)
{
	if (comm->status)
		return;
	comm->status = status;
	snprintf(comm->message, sizeof(comm->message), "%s", ws_error());
	ws_stream_fail(&comm->stream, status, comm->message);
	ws_ending_announce(comm, status);
	pthread_cond_broadcast(&comm->changed);
}

void ws_comm_announce_host_path(const struct wiresum_comm *comm, const char *why)
{
	static atomic_flag said = ATOMIC_FLAG_INIT;

	if (!comm->crew.rank && !atomic_flag_test_and_set(&said))
		fprintf(stderr, "wiresum: the ranks do the sums themselves, which is slower: %s\n",
			why);
}

void ws_comm_close(struct wiresum_comm *comm)
{
	ws_crew_close(&comm->crew);
	ws_channel_close(&comm->controller);
	ws_udp_close(&comm->stream.udp);
	ws_host_tree_close(&comm->host);
}

static void take_packet(void *context, const struct ws_packet *packet, uint32_t words)
{
	struct wiresum_comm *comm = context;

	if (packet->header.kind == WS_CONTRIBUTION || packet->header.kind == WS_QUERY) {
		ws_host_tree_take(&comm->host, &comm->stream.udp, packet, words);
		return;
	}

	int status = ws_stream_take(&comm->stream, packet, words);

	if (status)
		ws_comm_fail(comm, status);
}

/*
 * In a long call, waking for each packet costs more than the packets do. So the driver naps for as
 * long as a quarter of what is in flight takes to come back, and then handles a batch.
 */
static struct ws_wake next_wake(struct wiresum_comm *comm, int packets)
{
	const struct ws_stream *stream = &comm->stream;
	const struct wiresum_request *first = STAILQ_FIRST(&stream->requests);
	int64_t now_ns = stream->now_ns;

	if (!first)
		return (struct ws_wake){ .at_ns = WS_NEVER, .on_packet = true };

	int64_t timer_ns = stream->flying && !stream->frozen ? stream->repair.timer_ns :
							       now_ns + FROZEN_TICK_NS;
	struct ws_wake wake = { .at_ns = MIN(timer_ns, first->deadline_ns), .on_packet = true };

	if (!stream->cutting) {
		wake.spin_until_ns = MAX(comm->heard_ns, first->started_ns) + SPIN_NS;
	} else if (packets) {
		bool too_few = 4U * packets < stream->flying;

		comm->nap_ns = too_few ? comm->nap_ns * 5 / 4 : comm->nap_ns * 3 / 4;
		comm->nap_ns = MIN(MAX(comm->nap_ns, SHORTEST_NAP_NS), LONGEST_NAP_NS);
		wake.at_ns = MIN(now_ns + comm->nap_ns, first->deadline_ns);
		wake.on_packet = comm->nap_ns == SHORTEST_NAP_NS;
	}
	return wake;
}

struct ws_wake ws_comm_step(struct wiresum_comm *comm)
{
	struct ws_stream *stream = &comm->stream;
	uint64_t calls = stream->calls_finished;

	stream->now_ns = ws_now_ns();

	int packets = ws_udp_receive(&stream->udp, take_packet, comm);

	if (packets)
		comm->heard_ns = stream->now_ns;
	ws_host_tree_flush(&comm->host, &stream->udp);
	ws_stream_retire(stream);
	ws_stream_send(stream);
	ws_ending_check(comm);
	ws_failover_check(comm);

	const struct wiresum_request *first = STAILQ_FIRST(&stream->requests);

	if (first && stream->now_ns >= first->deadline_ns)
		ws_comm_fail(comm, ws_explain_timeout(stream, ws_failover_awaited(comm)));
	if (stream->calls_finished != calls)
		pthread_cond_broadcast(&comm->changed);
	return next_wake(comm, packets);
}

void ws_comm_take_events(struct wiresum_comm *comm)
{
	static const struct {
		const char *name;
		void (*handle)(struct wiresum_comm *comm, const json_t *event);
	} handlers[] = {
		{ "left", ws_ending_on_left },	       { "died", ws_ending_on_died },
		{ "done", ws_ending_on_done },	       { "failover", ws_failover_on_begin },
		{ "holding", ws_failover_on_holding }, { "result", ws_failover_on_result },
		{ "ping", ws_failover_on_ping },       { "pong", ws_failover_on_pong },
	};
	json_t *event;

	ws_crew_relay(&comm->crew);
	while ((event = ws_crew_next(&comm->crew))) {
		comm->stream.now_ns = ws_now_ns();
		for (size_t i = 0; i < WS_COUNT_OF(handlers); i++) {
			if (!strcmp(ws_text_in(event, "event"), handlers[i].name))
				handlers[i].handle(comm, event);
		}
		json_decref(event);
		ws_ending_check(comm);
	}
}
