#include "user/client/stream.h"

#include <string.h>

#include "user/base/base.h"

#define FIRST_WINDOW 64
#define FIRST_TURNS 4 /* on slow links that is less, or the first burst would pass for the path */
#define WIDE_WINDOW 256
#define PACE_BURST_NS (10 * WS_MS)

void ws_stream_follow(struct ws_stream *stream, const struct ws_course *course)
{
	stream->course = course;
	memset(stream->routes, 0, course->trees * sizeof(*stream->routes));
	for (uint64_t index = stream->head; index < stream->cut; index++) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, index);

		chunk->route = NULL;
		if (chunk->state == WS_CHUNK_FLYING)
			chunk->state = WS_CHUNK_CUT;
	}
	stream->next = stream->head;
	stream->flying = 0;
	stream->run_left = 0;
	stream->path_ns = 0;
	stream->frozen = stream->draining = false;
	/* With stages of its own, the socket takes about as many packets again. */
	ws_congestion_start(&stream->congestion,
			    MIN(FIRST_WINDOW, FIRST_TURNS * MAX(course->turn, FIRST_TURNS)),
			    MIN(WS_WINDOW, stream->udp.buffer_packets / (course->station ? 2 : 1)));
	if (course->trees > 1)
		ws_congestion_make_room(&stream->congestion, course->turn * 4.0 / 3);
	stream->statistics.path = course->path;
	stream->statistics.plans++;
	stream->statistics.levels = MAX(stream->statistics.levels, course->levels);
}

static uint64_t chunks_in(const struct wiresum_request *request)
{
	return howmany(request->tensor.bytes, request->tensor.codec.chunk_bytes);
}

bool ws_request_is_long(const struct wiresum_request *request)
{
	return request->tensor.bytes >=
	       (size_t)WS_LONG_CALL_CHUNKS * request->tensor.codec.chunk_bytes;
}

static void note_long_call(struct ws_stream *stream, const struct wiresum_request *request)
{
	int64_t last_start_ns = stream->rhythm.start_ns;

	ws_rhythm_start_call(&stream->rhythm, chunks_in(request), stream->now_ns);
	if (stream->rhythm.start_ns != last_start_ns)
		stream->phase_results = 0;
}

void ws_stream_submit(struct ws_stream *stream, struct wiresum_request *request)
{
	request->tensor.codec = ws_codec_for(stream->compression, request->type, request->op,
					     request->tensor.bytes, stream->chunk_bytes);
	STAILQ_INSERT_TAIL(&stream->requests, request, link);
	if (ws_request_is_long(request))
		note_long_call(stream, request);
	if (!stream->cutting)
		stream->cutting = request;
}

static bool ends_call(const struct ws_chunk *chunk)
{
	return ws_piece_is_last(&chunk->piece, &chunk->request->tensor);
}

static bool starts_call(const struct ws_chunk *chunk)
{
	return !chunk->piece.offset;
}

/* An empty call has one chunk too. */
static bool cut_chunk(struct ws_stream *stream)
{
	struct wiresum_request *request = stream->cutting;
	struct ws_piece piece;

	stream->cutter.is_narrow = stream->congestion.window < WIDE_WINDOW;
	if (!request || !ws_cut(&stream->cutter, &request->tensor, &piece))
		return false;
	*ws_stream_chunk(stream, stream->cut++) = (struct ws_chunk){ request, .piece = piece };
	if (ws_piece_is_last(&piece, &request->tensor))
		stream->cutting = STAILQ_NEXT(request, link);
	return true;
}

/*
 * Gives the next run of chunks, which can leave in one datagram, to the tree that is furthest
 * behind its share. A call starts in a tree that its number alone picks, so unequal calls meet.
 */
static void start_run(struct ws_stream *stream, const struct ws_chunk *chunk)
{
	const struct ws_course *course = stream->course;
	struct ws_route *routes = stream->routes;
	uint64_t left = howmany(chunk->request->tensor.bytes - chunk->piece.offset,
				chunk->request->tensor.codec.chunk_bytes);
	uint32_t first = course->is_even ? chunk->request->number % course->trees : 0;
	/* A window that holds less than a turn would leave some trees idle. */
	uint32_t turn = chunk->piece.has_room ? course->turn : MIN(course->turn, WS_USUAL_TURN);
	int64_t total = 0;

	stream->run_tree = first;
	stream->run_is_whole = turn > WS_USUAL_TURN;
	stream->run_left = MAX(MIN(left, turn) / course->trees, 1);
	for (uint32_t i = 0; i < course->trees; i++) {
		uint32_t tree = (first + i) % course->trees;
		int64_t due = (int64_t)course->legs[tree].weight * stream->run_left;

		routes[tree].credit = (starts_call(chunk) ? 0 : routes[tree].credit) + due;
		total += due;
		if (!starts_call(chunk) && routes[tree].credit > routes[stream->run_tree].credit)
			stream->run_tree = tree;
	}
	routes[stream->run_tree].credit -= total;
}

/* A long run that went in parts would cost the cores more, here and in its stage. */
static bool awaits_room(const struct ws_stream *stream)
{
	double window = stream->congestion.window;

	return stream->run_is_whole && stream->run_left <= window / 4 &&
	       stream->flying + stream->run_left > window;
}

/* Fails to while the chunk's slot may still hold a result that this rank lacks. */
static bool launch(struct ws_stream *stream, struct ws_chunk *chunk)
{
	if (!stream->run_left || starts_call(chunk))
		start_run(stream, chunk);

	struct ws_route *route = &stream->routes[stream->run_tree];
	const struct ws_leg *leg = &stream->course->legs[stream->run_tree];

	if (route->sent - route->retired == leg->slots || awaits_room(stream))
		return false;
	stream->run_is_whole = false;
	stream->run_left--;
	if (!stream->flying++)
		ws_repair_restart_timer(stream);
	chunk->state = WS_CHUNK_FLYING;
	chunk->is_suspect = false;
	chunk->is_for_xdp = leg->root == WS_IN_XDP;
	chunk->route = route;
	chunk->number = WS_FIRST_CHUNK + route->sent++;
	route->places[chunk->number % WS_WINDOW] = chunk - stream->window;
	ws_post_first(stream, chunk);
	chunk->first_sent_ns = chunk->last_sent_ns;
	return true;
}

/* One rank's wait holds its whole job back, so only rank 0 is ever told to. */
static bool is_held(const struct ws_stream *stream)
{
	const struct wiresum_request *first = STAILQ_FIRST(&stream->requests);

	return stream->now_ns < stream->held_ns && first && ws_request_is_long(first) &&
	       stream->now_ns - first->started_ns < (first->deadline_ns - first->started_ns) / 4;
}

static bool is_paced(const struct ws_stream *stream)
{
	return stream->paced_ns > stream->now_ns + PACE_BURST_NS;
}

int64_t ws_stream_paced_until_ns(const struct ws_stream *stream)
{
	return is_paced(stream) ? stream->paced_ns - PACE_BURST_NS * 3 / 4 : WS_NEVER;
}

void ws_stream_send(struct ws_stream *stream)
{
	bool may_launch = !stream->draining && !is_held(stream);
	bool was_idle = !stream->flying;

	if (stream->frozen)
		return;
	if (stream->congestion.chunks_per_ns > 0)
		ws_udp_expect_rate(&stream->udp, stream->congestion.chunks_per_ns);
	ws_repair_send(stream);
	while (may_launch && stream->flying < (uint32_t)stream->congestion.window &&
	       stream->next < stream->head + WS_WINDOW && !is_paced(stream) &&
	       (stream->next < stream->cut || cut_chunk(stream))) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, stream->next);

		if (chunk->state == WS_CHUNK_CUT && !launch(stream, chunk))
			break;
		stream->next++;
	}
	if (was_idle)
		stream->congestion.burst_ns = stream->stamp_ns;
	stream->congestion.is_limit = stream->flying >= (uint32_t)stream->congestion.window ||
				      awaits_room(stream);
	ws_post_flush(stream);
}

void ws_stream_deliver(struct ws_stream *stream, struct ws_chunk *chunk, const __u64 *result)
{
	ws_piece_store(&chunk->piece, &chunk->request->tensor, result);
	ws_keep(&stream->kept, chunk - stream->window, &chunk->piece, &chunk->request->tensor,
		result);
	chunk->state = WS_CHUNK_HELD;
	stream->statistics.xdp_chunks += chunk->is_for_xdp;
	stream->statistics.host_chunks += !chunk->is_for_xdp;
}

static void note_round_trip(struct ws_stream *stream, const struct ws_chunk *chunk)
{
	struct ws_route *route = chunk->route;
	int64_t taken_ns = MAX(stream->now_ns - chunk->first_sent_ns, 1);

	if (starts_call(chunk))
		stream->statistics.waited_ns += taken_ns;
	if (!route->quickest_ns || taken_ns < route->quickest_ns) {
		route->quickest_ns = taken_ns;
		stream->path_ns = 0;
		for (uint32_t tree = 0; tree < stream->course->trees; tree++)
			stream->path_ns = MAX(stream->path_ns, stream->routes[tree].quickest_ns);
	}
	ws_congestion_on_result(&stream->congestion, chunk->first_sent_ns, stream->now_ns,
				stream->path_ns, route->quickest_ns);
}

static void note_flow(struct ws_stream *stream, const struct ws_chunk *chunk, uint32_t words)
{
	chunk->route->wire_bytes[1] += ws_frame_bytes(words);
	if (stream->result_ns && stream->result_call == chunk->request->number)
		stream->flowing_ns += stream->now_ns - stream->result_ns;
	stream->result_ns = stream->now_ns;
	stream->phase_results++;
	stream->result_call = chunk->request->number;
}

int64_t ws_stream_waited_ns(struct ws_stream *stream)
{
	const struct ws_chunk *oldest = ws_stream_chunk(stream, stream->head);
	bool is_waiting = stream->flying && oldest->state == WS_CHUNK_FLYING && starts_call(oldest);

	return (int64_t)stream->statistics.waited_ns +
	       (is_waiting ? stream->now_ns - oldest->first_sent_ns : 0);
}

bool ws_stream_take(struct ws_stream *stream, const struct ws_packet *packet, uint32_t words)
{
	const struct ws_header *header = &packet->header;

	if (stream->frozen)
		return true;

	struct ws_route *route = &stream->routes[header->tree];
	struct ws_chunk *chunk = &stream->window[route->places[header->chunk % WS_WINDOW]];

	if (chunk->state != WS_CHUNK_FLYING || chunk->route != route ||
	    chunk->number != header->chunk)
		chunk = NULL;
	if (header->kind == WS_STATUS)
		ws_repair_on_status(stream, chunk, packet);
	if (chunk && header->kind == WS_RESULT && words == chunk->piece.words) {
		ws_stream_deliver(stream, chunk, packet->payload);
		stream->flying--;
		note_round_trip(stream, chunk);
		note_flow(stream, chunk, words);
		ws_repair_on_result(stream, chunk, header->is_repeat);
	}
	/* Earlier calls still finish: a chunk that differs is asked for until it is first. */
	return header->kind != WS_MISMATCH || chunk != ws_stream_chunk(stream, stream->head);
}

void ws_request_finish(struct wiresum_request *request, int status, const char *message)
{
	request->status = status;
	request->message = status ? strdup(message) : NULL;
	request->done = true;
}

static void finish_first(struct ws_stream *stream, int status, const char *message)
{
	struct wiresum_request *request = STAILQ_FIRST(&stream->requests);

	STAILQ_REMOVE_HEAD(&stream->requests, link);
	ws_kept_repay(&stream->kept, &request->tensor);
	if (ws_request_is_long(request))
		ws_rhythm_end_call(&stream->rhythm, stream->now_ns);
	ws_request_finish(request, status, message);
}

void ws_stream_retire(struct ws_stream *stream)
{
	for (; stream->head < stream->next; stream->head++) {
		const struct ws_chunk *chunk = ws_stream_chunk(stream, stream->head);

		if (chunk->state != WS_CHUNK_HELD)
			break;
		if (chunk->route)
			chunk->route->retired++;
		if (ends_call(chunk)) {
			stream->calls_finished++;
			stream->statistics.calls++;
			stream->statistics.bytes += chunk->request->tensor.bytes;
			finish_first(stream, 0, NULL);
		}
	}
}

void ws_stream_fail(struct ws_stream *stream, int status, const char *message)
{
	while (!STAILQ_EMPTY(&stream->requests))
		finish_first(stream, status, message);
	stream->cutting = NULL;
	stream->next = stream->cut = stream->head;
	stream->flying = 0;
	stream->frozen = true;
}
