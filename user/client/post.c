/* The packets that a stream sends. */
#include "bpf/seal.h"
#include "user/base/base.h"
#include "user/client/stream.h"

#define SAMPLE_EVERY_NS (50 * WS_MS)
#define FEWEST_ELIDED_WORDS 32

static const struct ws_leg *leg_of(const struct ws_stream *stream, const struct ws_chunk *chunk)
{
	return &stream->course->legs[chunk->route - stream->routes];
}

static struct ws_header header_for(struct ws_stream *stream, struct ws_chunk *chunk, uint8_t kind)
{
	stream->stamp_ns = MAX(stream->stamp_ns + WS_TICK_NS, stream->now_ns & -WS_TICK_NS);
	chunk->last_mentioned_ns = stream->stamp_ns;
	return (struct ws_header){ .version = WS_VERSION,
				   .kind = kind,
				   .tree = chunk->route - stream->routes,
				   .level = 1,
				   .chunk = chunk->number,
				   .key = stream->course->key,
				   .child = leg_of(stream, chunk)->place };
}

static struct ws_call call_of(const struct ws_chunk *chunk)
{
	const struct ws_tensor *tensor = &chunk->request->tensor;
	struct ws_codec codec = tensor->codec;
	uint32_t remaining = (tensor->bytes - chunk->piece.offset) / ws_type_bytes(codec.type);

	if (chunk->piece.census)
		return (struct ws_call){ remaining, WS_UINT64, .op = WS_OR };
	return (struct ws_call){ remaining, codec.wire_type, chunk->request->op, codec.encoding,
				 ws_piece_is_last(&chunk->piece, tensor) };
}

static void seal_and_queue(struct ws_stream *stream, struct ws_header *header, const void *payload,
			   uint32_t words, uint8_t lane)
{
	struct ws_path path = stream->course->legs[header->tree].link.path;

	if (stream->now_ns < stream->routes[header->tree].plain_until_ns)
		path.frame_packets = 1;
	else
		path.lane = lane;
	ws_seal(header, payload, words);
	ws_udp_queue(&stream->udp, &path, header, payload, words);
}

/* Reads the caller's input each time: even in place, that is intact until the result comes. */
void ws_post_contribution(struct ws_stream *stream, struct ws_chunk *chunk)
{
	struct ws_header header = header_for(stream, chunk, WS_CONTRIBUTION);
	uint32_t words = chunk->piece.words;
	uint64_t frame_bytes = ws_frame_bytes(words);
	const void *payload = ws_piece_load(&chunk->piece, &chunk->request->tensor,
					    ws_udp_stage(&stream->udp));

	header.call = call_of(chunk);
	chunk->last_sent_ns = stream->stamp_ns;
	chunk->lost = chunk->is_elided = false;
	chunk->route->wire_bytes[0] += frame_bytes;
	if (stream->course->limit_bps)
		stream->paced_ns =
			MAX(stream->paced_ns, stream->now_ns) +
			(int64_t)(8 * WS_SECOND * frame_bytes / stream->course->limit_bps);
	seal_and_queue(stream, &header, payload, words, chunk->lane);
}

/* Never by a lane, which may be what fails. */
void ws_post_query(struct ws_stream *stream, struct ws_chunk *chunk)
{
	static const __u64 room_for_the_answer;
	struct ws_header header = header_for(stream, chunk, WS_QUERY);

	header.query.stamp = stream->stamp_ns / WS_TICK_NS;
	stream->statistics.queries++;
	seal_and_queue(stream, &header, &room_for_the_answer, 1, 0);
}

static void end_zeros(struct ws_stream *stream)
{
	static const __u64 none[WS_MAX_WORDS];
	struct ws_zero_run *run = &stream->zero_run;

	if (!run->zeros.chunks)
		return;
	run->header.range = ws_range_of(run->header.call, none, run->zeros.words);
	stream->routes[run->header.tree].wire_bytes[0] += ws_frame_bytes(WS_ZEROS_WORDS);
	seal_and_queue(stream, &run->header,
		       memcpy(ws_udp_stage(&stream->udp), &run->zeros, sizeof(run->zeros)),
		       WS_ZEROS_WORDS, run->lane);
	run->zeros.chunks = 0;
}

static bool extends(const struct ws_zero_run *run, const struct ws_header *header,
		    const struct ws_chunk *chunk)
{
	struct ws_header wanted;

	ws_zeros_header(&wanted, &run->header, &run->zeros, run->zeros.chunks);
	return run->zeros.chunks && run->zeros.chunks < WS_MOST_ZEROS &&
	       header->tree == wanted.tree && header->chunk == wanted.chunk &&
	       chunk->lane == run->lane && chunk->piece.words == run->zeros.words &&
	       !memcmp(&header->call, &wanted.call, sizeof(wanted.call));
}

static void add_zeros(struct ws_stream *stream, struct ws_chunk *chunk)
{
	struct ws_header header = header_for(stream, chunk, WS_ZEROS);
	struct ws_zero_run *run = &stream->zero_run;

	header.call = call_of(chunk);
	if (run->zeros.chunks == 1)
		run->zeros.step = run->header.call.remaining - header.call.remaining;
	if (!extends(run, &header, chunk)) {
		end_zeros(stream);
		*run = (struct ws_zero_run){ header, { .words = chunk->piece.words }, chunk->lane };
	}
	run->zeros.chunks++;
	run->zeros.stamp = stream->stamp_ns / WS_TICK_NS;
	chunk->last_sent_ns = stream->stamp_ns;
	chunk->lost = false;
	chunk->is_elided = true;
}

/* XDP takes zeros only ahead of another rank's values, and only a census shows that one has any. */
static bool may_elide(const struct ws_stream *stream, const struct ws_chunk *chunk)
{
	return chunk->piece.words >= FEWEST_ELIDED_WORDS && !stream->course->limit_bps &&
	       !chunk->route->whole_left &&
	       (chunk->piece.is_counted || !leg_of(stream, chunk)->is_to_xdp) &&
	       ws_piece_is_zero(&chunk->piece, &chunk->request->tensor);
}

/* A full packet has no room for INT, so now and then a short one takes the same way. */
static void send_sample(struct ws_stream *stream, struct ws_chunk *chunk)
{
	struct ws_header header = header_for(stream, chunk, WS_SAMPLE);

	ws_post_flush(stream); /* so that it leaves when it says */

	__u64 *sent_ns = ws_udp_stage(&stream->udp);

	stream->sample_ns = stream->now_ns + SAMPLE_EVERY_NS;
	*sent_ns = ws_now_ns();
	seal_and_queue(stream, &header, sent_ns, 1, 0);
	ws_udp_flush(&stream->udp);
}

void ws_post_first(struct ws_stream *stream, struct ws_chunk *chunk)
{
	bool is_to_xdp = leg_of(stream, chunk)->is_to_xdp;
	bool has_lanes = is_to_xdp && stream->course->is_fast && chunk->piece.is_counted;

	chunk->lane = has_lanes ? chunk->route->sent / WS_LANE_RUN % WS_LANES : 0;
	if (is_to_xdp && stream->now_ns >= stream->sample_ns)
		send_sample(stream, chunk);
	if (may_elide(stream, chunk)) {
		add_zeros(stream, chunk);
	} else {
		chunk->route->whole_left -= chunk->route->whole_left > 0;
		end_zeros(stream);
		ws_post_contribution(stream, chunk);
	}
}

void ws_post_flush(struct ws_stream *stream)
{
	end_zeros(stream);
	ws_udp_flush(&stream->udp);
}
