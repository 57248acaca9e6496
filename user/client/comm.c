#include "user/client/comm.h"

#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/client/captain.h"

#define SPIN_NS (400 * WS_US)
#define SHORTEST_NAP_NS (20 * WS_US)
#define LONGEST_NAP_NS WS_MS
#define HELD_TICK_NS (2 * WS_MS)
#define IDLE_TICK_NS (100 * WS_MS)

/* It may be asleep until a timer that no longer applies. */
static void rouse_caller(const struct wiresum_comm *comm)
{
	if (comm->caller_drives)
		eventfd_write(comm->caller_bell, 1);
}

void ws_comm_fail(struct wiresum_comm *comm, int status)
{
	if (comm->status)
		return;
	comm->status = status;
	snprintf(comm->message, sizeof(comm->message), "%s", ws_error());
	ws_stream_fail(&comm->stream, status, comm->message);
	ws_ending_announce(comm, status);
	rouse_caller(comm);
	pthread_cond_broadcast(&comm->changed);
}

void ws_comm_close(struct wiresum_comm *comm)
{
	ws_crew_close(&comm->crew);
	ws_captain_free(comm->captain);
	ws_course_close(comm->course);
	ws_course_close(comm->greeting.course);
	ws_udp_close(&comm->stream.udp);
	if (comm->caller_bell >= 0)
		close(comm->caller_bell);
	free(comm->change.holdings);
	json_decref(comm->inquest.calls);
	json_decref(comm->diversions.waiter);
	comm->caller_bell = -1;
	comm->captain = NULL;
	comm->course = comm->greeting.course = NULL;
	comm->change.holdings = NULL;
	comm->inquest.calls = comm->diversions.waiter = NULL;
}

static void take_packet(void *context, const struct ws_packet *packet, uint32_t words,
			const struct ws_path *from)
{
	struct wiresum_comm *comm = context;
	struct ws_course *next = comm->greeting.course;

	if (packet->header.kind != WS_QUERY && packet->header.kind != WS_STATUS)
		comm->heard_ns = comm->stream.now_ns;
	if (comm->course && packet->header.key == comm->course->key) {
		if (!ws_course_take(comm->course, packet, words, from) &&
		    !ws_stream_take(&comm->stream, packet, words))
			ws_inquest_open(comm, -EBADMSG);
	} else if (next && packet->header.key == next->key) {
		ws_course_take(next, packet, words, from);
	}
}

static void flush_stages(const struct ws_course *course)
{
	if (course && course->station)
		ws_station_flush(course->station);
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

	int64_t tick_ns = now_ns + (now_ns < stream->held_ns ? HELD_TICK_NS : IDLE_TICK_NS);
	int64_t timer_ns = stream->flying && !stream->frozen ? stream->repair.timer_ns : tick_ns;

	timer_ns = MIN(timer_ns, ws_stream_paced_until_ns(stream));
	if (comm->ending.status)
		timer_ns = MIN(timer_ns, comm->ending.give_up_ns);

	int64_t deadline_ns = comm->inquest.cause ? comm->inquest.ends_ns : first->deadline_ns;
	struct ws_wake wake = { .at_ns = MIN(timer_ns, deadline_ns), .on_packet = true };

	if (!stream->cutting) {
		wake.spin_until_ns = MAX(comm->heard_ns, first->started_ns) + SPIN_NS;
	} else if (packets) {
		bool too_few = 4U * packets < stream->flying;

		comm->nap_ns = too_few ? comm->nap_ns * 5 / 4 : comm->nap_ns * 3 / 4;
		comm->nap_ns = MIN(MAX(comm->nap_ns, SHORTEST_NAP_NS), LONGEST_NAP_NS);
		wake.at_ns = MIN(now_ns + comm->nap_ns, deadline_ns);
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

	do {
		packets += ws_udp_take_mail(&stream->udp, take_packet, comm);
		flush_stages(comm->course);
		flush_stages(comm->greeting.course);
	} while (stream->udp.mail_count);
	ws_stream_retire(stream);
	ws_stream_send(stream);
	ws_ending_check(comm);
	ws_change_step(comm);
	ws_inquest_step(comm);
	ws_diversion_step(comm);
	if (stream->calls_finished != calls)
		pthread_cond_broadcast(&comm->changed);

	struct ws_wake wake = next_wake(comm, packets);
	int64_t greeting_ns = ws_greeting_step(comm);

	wake.at_ns = wake.on_packet && stream->udp.mail_count ? 0 : MIN(wake.at_ns, greeting_ns);
	return wake;
}

static void on_stranded(struct wiresum_comm *comm, const json_t *event)
{
	ws_comm_fail(comm, ws_status_of(event) ?: -EPROTO);
}

static void on_poll(struct wiresum_comm *comm, const json_t *event)
{
	(void)event;
	ws_crew_tell_one(&comm->crew, 0, "waited",
			 json_pack("{so}", "waited_ns",
				   ws_json_u64(ws_stream_waited_ns(&comm->stream))));
}

void ws_comm_take_events(struct wiresum_comm *comm)
{
	static const struct {
		const char *name;
		void (*handle)(struct wiresum_comm *comm, const json_t *event);
	} handlers[] = {
		{ "poll", on_poll },
		{ "waited", ws_captain_on_waited },
		{ "plan", ws_greeting_on_plan },
		{ "forget", ws_greeting_on_forget },
		{ "greeted", ws_captain_on_greeted },
		{ "trouble", ws_captain_on_trouble },
		{ "switch", ws_change_on_switch },
		{ "holding", ws_change_on_holding },
		{ "result", ws_change_on_result },
		{ "stranded", on_stranded },
		{ "summons", ws_inquest_on_summons },
		{ "witness", ws_inquest_on_witness },
		{ "left", ws_ending_on_left },
		{ "died", ws_ending_on_died },
		{ "done", ws_ending_on_done },
		{ "waiting", ws_diversion_on_waiting },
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
		rouse_caller(comm);
	}
}
