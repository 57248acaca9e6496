/*
 * Loss repair. A late result may be this rank's loss, another's, or only a slow rank, so the rank
 * asks before it repeats anything. It asks when a later chunk has overtaken one, or on a timer.
 */
#include "user/base/base.h"
#include "user/client/stream.h"

#define SHORTEST_TIMER_NS (500 * WS_US)
#define USUAL_BACKOFF_NS (60 * WS_MS)
#define LONGEST_TIMER_NS WS_SECOND
#define LONGEST_ROUND_TRIP_NS (2 * WS_SECOND) /* more was an overload, best forgotten */
#define MOST_TREES_ASKED 8 /* at once: the oldest chunks are what the job waits for */
#define SILENT_QUERIES 10
#define SILENT_ROUND_TRIPS 4
#define SETBACK 8 /* a loss outweighs so many results */
#define MOST_SETBACKS (32 * SETBACK)
#define PLAIN_NS (5 * WS_SECOND)
#define FEWEST_WHOLE_CHUNKS 64
#define MOST_WHOLE_CHUNKS 4096

/*
 * Often enough to notice silence soon, but queries must not crowd out what they wait for: neither
 * where answers are slow, nor when the stages answer that some rank is long in coming.
 */
static int64_t longest_backoff_ns(const struct ws_stream *stream, bool is_answered)
{
	const struct ws_repair *repair = &stream->repair;
	int64_t patient_ns = (stream->now_ns - repair->since_ns) / 8;

	return MAX(MAX(USUAL_BACKOFF_NS, is_answered ? patient_ns : 0),
		   SILENT_ROUND_TRIPS * repair->round_trip_ns / SILENT_QUERIES);
}

static void set_timer(struct ws_stream *stream, int64_t longest_ns)
{
	struct ws_repair *repair = &stream->repair;
	int64_t first_ns = MAX(2 * repair->round_trip_ns, SHORTEST_TIMER_NS);
	int64_t backed_off_ns = MIN(first_ns << MIN(repair->rounds, 12), longest_ns);

	/* What other ranks have not sent by now they never will, and the whole job waits. */
	if (stream->draining)
		first_ns = MIN(first_ns,
			       MAX(MAX(stream->path_ns, first_ns / 8), SHORTEST_TIMER_NS));
	repair->timer_ns = stream->now_ns +
			   MIN(repair->rounds ? backed_off_ns : first_ns, LONGEST_TIMER_NS);
}

void ws_repair_restart_timer(struct ws_stream *stream)
{
	stream->repair.rounds = 0;
	stream->repair.since_ns = stream->now_ns;
	set_timer(stream, 0);
}

static void overtake(struct ws_stream *stream, const struct ws_chunk *chunk, int64_t sent_ns)
{
	int64_t *overtaken_ns = &chunk->route->overtaken_ns[chunk->lane];

	*overtaken_ns = MAX(*overtaken_ns, sent_ns);
	stream->repair.due = true;
}

/* A firewall may stop the lanes, or a path may cease to carry long frames. */
static void note_loss(struct ws_stream *stream, const struct ws_chunk *chunk, int64_t sent_ns)
{
	struct ws_route *route = chunk->route;

	ws_congestion_on_loss(&stream->congestion, sent_ns, stream->now_ns);
	route->setbacks = MIN(route->setbacks + SETBACK, MOST_SETBACKS);
	if (route->setbacks == MOST_SETBACKS)
		route->plain_until_ns = stream->now_ns + PLAIN_NS;
}

void ws_repair_on_result(struct ws_stream *stream, const struct ws_chunk *chunk, bool is_repeat)
{
	struct ws_route *route = chunk->route;

	if (chunk->is_suspect && is_repeat)
		note_loss(stream, chunk, chunk->first_sent_ns);
	route->unanswered = 0;
	route->setbacks -= route->setbacks > 0;
	route->whole_chunks -= chunk->is_elided && route->whole_chunks;
	ws_repair_restart_timer(stream);
	overtake(stream, chunk, chunk->first_sent_ns);
}

/* The rest of its run goes whole too, and what follows: for longer if this rank is often last. */
static void note_refusal(struct ws_stream *stream, const struct ws_chunk *chunk, int64_t asked_ns)
{
	struct ws_route *route = chunk->route;

	route->whole_chunks = MIN(2 * route->whole_chunks + FEWEST_WHOLE_CHUNKS, MOST_WHOLE_CHUNKS);
	route->whole_left = route->whole_chunks;
	for (uint32_t number = chunk->number; number != WS_FIRST_CHUNK + route->sent; number++) {
		struct ws_chunk *next = &stream->window[route->places[number % WS_WINDOW]];

		if (!next->is_elided || next->last_sent_ns > asked_ns)
			break;
		next->lost = true;
	}
}

/* With nobody missing, another core may still be sending the result. What comes first will show. */
static void note_wanted(struct ws_stream *stream, struct ws_chunk *chunk, __u64 missing,
			int64_t asked_ns)
{
	if (missing && chunk->is_elided)
		note_refusal(stream, chunk, asked_ns);
	else if (missing || chunk->is_suspect)
		note_loss(stream, chunk, chunk->last_sent_ns);
	chunk->is_suspect |= !missing;
}

void ws_repair_on_status(struct ws_stream *stream, struct ws_chunk *chunk,
			 const struct ws_packet *status)
{
	struct ws_repair *repair = &stream->repair;
	int64_t latest = MAX(stream->now_ns, stream->stamp_ns) / WS_TICK_NS;
	uint32_t age = (uint32_t)latest - status->header.query.stamp;
	int64_t asked_ns = (latest - age) * WS_TICK_NS;
	/* A rank that was stopped finds old answers waiting, which say nothing of the path. */
	int64_t sample_ns = MIN((int64_t)age * WS_TICK_NS, 4 * repair->round_trip_ns + WS_MS);

	repair->round_trip_ns += (MIN(sample_ns, LONGEST_ROUND_TRIP_NS) - repair->round_trip_ns) /
				 4;
	if (!chunk || asked_ns < chunk->last_sent_ns)
		return;

	bool lost = ws_status_wants(status->payload[0],
				    stream->course->legs[status->header.tree].place);

	if (lost && !chunk->lost)
		note_wanted(stream, chunk, status->payload[0], asked_ns);
	if (!lost)
		chunk->route->unanswered = 0;
	chunk->lost = lost;
	repair->due |= chunk->lost;
	if (chunk->lost && repair->rounds) /* a silence that began with one loss may hide more */
		overtake(stream, chunk, asked_ns);
}

void ws_repair_send(struct ws_stream *stream)
{
	struct ws_repair *repair = &stream->repair;
	bool timer_fired = stream->flying && stream->now_ns >= repair->timer_ns;
	int asks_left = timer_fired ? MOST_TREES_ASKED : 0;
	uint64_t trees_asked = 0;
	bool is_answered = true;

	if (!repair->due && !timer_fired)
		return;
	for (uint64_t index = stream->head; index < stream->next; index++) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, index);
		struct ws_route *route = chunk->route;

		if (chunk->state != WS_CHUNK_FLYING)
			continue;

		uint64_t tree = 1ULL << (route - stream->routes);

		if (chunk->lost) {
			stream->statistics.repeats++;
			ws_post_contribution(stream, chunk);
		} else if (asks_left && !(trees_asked & tree)) { /* the tree's oldest chunk */
			asks_left--;
			trees_asked |= tree;
			is_answered &= !route->unanswered;
			if (!route->unanswered++)
				route->silent_since_ns = stream->now_ns;
			ws_post_query(stream, chunk);
		} else if (chunk->last_mentioned_ns < route->overtaken_ns[chunk->lane]) {
			ws_post_query(stream, chunk);
		}
	}
	repair->due = false;
	if (timer_fired) {
		repair->rounds++;
		set_timer(stream, longest_backoff_ns(stream, is_answered));
	}
}

const struct ws_link *ws_repair_find_silence(const struct ws_stream *stream, int64_t for_ns)
{
	if (stream->repair.rounds < SILENT_QUERIES || !stream->flying)
		return NULL;
	for_ns = MAX(for_ns, SILENT_ROUND_TRIPS * stream->repair.round_trip_ns);
	for (uint32_t tree = 0; tree < stream->course->trees; tree++) {
		const struct ws_route *route = &stream->routes[tree];

		if (route->unanswered >= SILENT_QUERIES &&
		    stream->now_ns - route->silent_since_ns > for_ns)
			return &stream->course->legs[tree].link;
	}
	return NULL;
}
