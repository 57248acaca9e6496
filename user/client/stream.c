#include "user/client/stream.h"

#include <string.h>

#include "bpf/seal.h"
#include "user/base/base.h"

#define MOST_FLYING 64

_Static_assert(WS_WINDOW - 1 <= UINT8_MAX, "a place in the window fits a byte");

void ws_stream_use_plan(struct ws_stream *stream, const struct ws_plan *plan)
{
	stream->plan = *plan;
	memset(stream->routes, 0, sizeof(stream->routes));
	for (uint64_t index = stream->head; index < stream->cut; index++) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, index);

		chunk->route = NULL;
		if (chunk->state == WS_CHUNK_FLYING)
			chunk->state = WS_CHUNK_CUT;
	}
	stream->next = stream->head;
	stream->flying = 0;
	stream->frozen = false;
	/* On the host path the socket also takes as many packets again for this rank's own tree. */
	stream->most_flying = plan->path == WIRESUM_PATH_HOSTS ?
				      MIN(2 * MOST_FLYING, stream->udp.buffer_packets / 2) :
				      MIN(MOST_FLYING, stream->udp.buffer_packets);
	stream->most_flying = MAX(stream->most_flying, 1);
	stream->statistics.path = plan->path;
}

void ws_stream_submit(struct ws_stream *stream, struct wiresum_request *request)
{
	STAILQ_INSERT_TAIL(&stream->requests, request, link);
	if (!stream->cutting)
		stream->cutting = request;
}

static bool ends_call(const struct ws_chunk *chunk)
{
	return chunk->offset + chunk->bytes == chunk->request->bytes;
}

/* An empty call has one chunk too. */
static void cut_chunk(struct ws_stream *stream)
{
	struct wiresum_request *request = stream->cutting;
	struct ws_chunk *chunk = ws_stream_chunk(stream, stream->cut++);

	*chunk = (struct ws_chunk){
		.request = request,
		.offset = stream->cut_bytes,
		.bytes = MIN(stream->chunk_bytes, request->bytes - stream->cut_bytes),
	};
	stream->cut_bytes += chunk->bytes;
	if (ends_call(chunk)) {
		stream->cutting = STAILQ_NEXT(request, link);
		stream->cut_bytes = 0;
	}
}

static struct ws_header header_for(struct ws_stream *stream, struct ws_chunk *chunk, uint8_t kind)
{
	stream->stamp_ns = MAX(stream->stamp_ns + WS_TICK_NS, stream->now_ns & -WS_TICK_NS);
	chunk->last_mentioned_ns = stream->stamp_ns;
	return (struct ws_header){ .version = WS_VERSION,
				   .kind = kind,
				   .plan = stream->plan.number,
				   .tree = chunk->route - stream->routes,
				   .chunk = chunk->number,
				   .key = stream->plan.key,
				   .child = stream->rank };
}

static void seal_and_queue(struct ws_stream *stream, struct ws_header *header, const void *payload,
			   uint32_t words)
{
	ws_seal(header, payload, words);
	ws_udp_queue(&stream->udp, &stream->plan.aggregators[header->tree], header, payload, words);
}

/* Reads the caller's input each time: even in place, that is intact until the result comes. */
void ws_stream_contribute(struct ws_stream *stream, struct ws_chunk *chunk)
{
	const struct wiresum_request *request = chunk->request;
	struct ws_header header = header_for(stream, chunk, WS_CONTRIBUTION);
	uint32_t words = ws_words_for(chunk->bytes);
	const void *payload = chunk->bytes ? request->input + chunk->offset : "";

	header.call = (struct ws_call){
		.remaining = (request->bytes - chunk->offset) / ws_type_bytes(request->type),
		.type = request->type,
		.op = request->op,
		.last = ends_call(chunk),
	};
	if (chunk->bytes != words * WS_WORD_BYTES) {
		__u64 *padded = ws_udp_stage(&stream->udp);

		padded[words - 1] = 0;
		payload = memcpy(padded, payload, chunk->bytes);
	}
	chunk->last_sent_ns = stream->stamp_ns;
	chunk->lost = false;
	seal_and_queue(stream, &header, payload, words);
}

void ws_stream_query(struct ws_stream *stream, struct ws_chunk *chunk)
{
	static const __u64 room_for_the_answer;
	struct ws_header header = header_for(stream, chunk, WS_QUERY);

	header.call.remaining = stream->stamp_ns / WS_TICK_NS;
	stream->statistics.queries++;
	seal_and_queue(stream, &header, &room_for_the_answer, 1);
}

/* Fails to while the chunk's slot may still hold a result that this rank lacks. */
static bool launch(struct ws_stream *stream, struct ws_chunk *chunk)
{
	uint64_t chunks = howmany(chunk->request->bytes, stream->chunk_bytes);
	struct ws_route *route = &stream->routes[ws_plan_stripe(
		&stream->plan, chunk->offset / stream->chunk_bytes, chunks)];

	if (route->sent - route->retired == stream->plan.slots)
		return false;
	if (!stream->flying++)
		ws_repair_restart_timer(stream);
	chunk->state = WS_CHUNK_FLYING;
	chunk->route = route;
	chunk->number = WS_FIRST_CHUNK + route->sent++;
	chunk->missing = 0;
	route->places[chunk->number % WS_WINDOW] = chunk - stream->window;
	ws_stream_contribute(stream, chunk);
	chunk->first_sent_ns = chunk->last_sent_ns;
	return true;
}

void ws_stream_send(struct ws_stream *stream)
{
	if (stream->frozen)
		return;
	ws_repair_send(stream);
	while (stream->flying < stream->most_flying && stream->next < stream->head + WS_WINDOW &&
	       (stream->next < stream->cut || stream->cutting)) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, stream->next);

		if (stream->next == stream->cut)
			cut_chunk(stream);
		if (chunk->state == WS_CHUNK_CUT && !launch(stream, chunk))
			break;
		stream->next++;
	}
	ws_udp_flush(&stream->udp);
}

void ws_stream_deliver(struct ws_stream *stream, struct ws_chunk *chunk, const __u64 *result)
{
	bool from_xdp = stream->plan.path == WIRESUM_PATH_XDP || chunk->state == WS_CHUNK_PROMISED;

	if (chunk->bytes)
		memcpy(chunk->request->output + chunk->offset, result, chunk->bytes);
	if (stream->plan.path == WIRESUM_PATH_XDP)
		memcpy(stream->kept[chunk - stream->window], result, chunk->bytes);
	stream->statistics.xdp_chunks += from_xdp;
	stream->statistics.host_chunks += !from_xdp;
	chunk->state = WS_CHUNK_HELD;
}

int ws_stream_take(struct ws_stream *stream, const struct ws_packet *packet, uint32_t words)
{
	const struct ws_header *header = &packet->header;

	if (stream->frozen || header->key != stream->plan.key ||
	    header->plan != stream->plan.number || header->tree >= stream->plan.trees)
		return 0;

	struct ws_route *route = &stream->routes[header->tree];
	struct ws_chunk *chunk = &stream->window[route->places[header->chunk % WS_WINDOW]];

	route->unanswered = 0;
	if (chunk->state != WS_CHUNK_FLYING || chunk->route != route ||
	    chunk->number != header->chunk)
		chunk = NULL;
	if (header->kind == WS_STATUS)
		ws_repair_on_status(stream, chunk, packet);
	/* Only the first chunk that differs shows the calls whole. It is asked for until it comes.
	 */
	if (header->kind == WS_MISMATCH && chunk == ws_stream_chunk(stream, stream->head))
		return ws_explain_mismatch(packet);
	if (chunk && header->kind == WS_RESULT && words == ws_words_for(chunk->bytes)) {
		ws_stream_deliver(stream, chunk, packet->payload);
		stream->flying--;
		ws_repair_on_result(stream, chunk);
	}
	return 0;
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
			stream->statistics.bytes += chunk->request->bytes;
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
