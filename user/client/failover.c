/*
 * Losing the aggregator. Some ranks then hold results that others lack, and may have overwritten
 * their input. So each rank first refuses the old plan's results and then says what it holds. A
 * result that anyone holds is passed on, and the rest are summed again on the host path.
 */
#include "user/base/base.h"
#include "user/client/comm.h"
#include "user/client/ranks.h"

#define SILENT_QUERIES 10
#define SILENCE_NS WS_SECOND
#define LAST_CHANCE_NS (5 * WS_SECOND) /* for a tree that has no stand-in */

static bool is_silent(const struct ws_stream *stream, uint32_t tree, int64_t for_ns)
{
	const struct ws_route *route = &stream->routes[tree];

	return route->unanswered >= SILENT_QUERIES &&
	       stream->now_ns - route->silent_since_ns > for_ns;
}

static void check_aggregator(struct wiresum_comm *comm)
{
	if (comm->failover.asked ||
	    !is_silent(&comm->stream, 0, comm->require_xdp ? LAST_CHANCE_NS : SILENCE_NS))
		return;

	int status = ws_explain_silence(&comm->stream.plan, 0, &comm->stream.udp);

	comm->failover.asked = true;
	if (comm->require_xdp)
		ws_comm_fail(comm, status);
	else
		ws_crew_tell(&comm->crew, "failover", ws_failure_message(status));
}

/* A silent rank is waited for if it is stopped. If it answers over TCP, its UDP is blocked. */
static void check_host(struct wiresum_comm *comm, uint32_t rank)
{
	struct ws_failover *failover = &comm->failover;
	uint64_t bit = 1ULL << rank;

	if (!is_silent(&comm->stream, rank, SILENCE_NS)) {
		failover->pinged &= ~bit;
	} else if (!(failover->pinged & bit)) {
		failover->pinged |= bit;
		failover->alive_ns[rank] = WS_NEVER;
		ws_crew_tell(&comm->crew, "ping", json_pack("{si}", "to", rank));
	} else if (comm->stream.now_ns - LAST_CHANCE_NS > failover->alive_ns[rank]) {
		ws_comm_fail(comm, ws_explain_silence(&comm->stream.plan, rank, &comm->stream.udp));
	}
}

void ws_failover_check(struct wiresum_comm *comm)
{
	const struct ws_stream *stream = &comm->stream;

	if (stream->frozen || !stream->repair.rounds || !stream->flying) {
		comm->failover.pinged = 0;
		return;
	}
	if (stream->plan.path == WIRESUM_PATH_XDP) {
		check_aggregator(comm);
		return;
	}
	for (uint32_t rank = 0; rank < stream->plan.trees; rank++)
		check_host(comm, rank);
}

void ws_failover_on_ping(struct wiresum_comm *comm, const json_t *event)
{
	if (ws_number_in(event, "to") == comm->crew.rank)
		ws_crew_tell(&comm->crew, "pong", NULL);
}

void ws_failover_on_pong(struct wiresum_comm *comm, const json_t *event)
{
	comm->failover.alive_ns[ws_number_in(event, "rank")] = comm->stream.now_ns;
}

uint64_t ws_failover_awaited(const struct wiresum_comm *comm)
{
	return comm->failover.begun ? ws_all_ranks(comm->crew.ranks) & ~comm->failover.reported : 0;
}

static json_t *words_to_json(const __u64 *words, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, ws_json_u64(words[i]));
	return array;
}

static void words_from_json(const json_t *event, __u64 *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = json_integer_value(json_array_get(json_object_get(event, "words"), i));
}

void ws_failover_on_begin(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_stream *stream = &comm->stream;
	struct ws_holding mine = { .head = stream->head };

	if (comm->failover.begun)
		return;
	comm->failover.begun = true;
	stream->frozen = true;
	ws_comm_announce_host_path(comm, ws_text_in(event, "message"));

	int status = ws_host_tree_open(&comm->host);

	if (status)
		ws_comm_fail(comm, status);
	for (uint64_t i = 0; i < stream->next - stream->head; i++) {
		if (ws_stream_chunk(stream, stream->head + i)->state == WS_CHUNK_HELD)
			mine.beyond[i / 64] |= 1ULL << i % 64;
	}
	ws_crew_tell(&comm->crew, "holding",
		     json_pack("{so so}", "head", ws_json_u64(mine.head), "words",
			       words_to_json(mine.beyond, WS_COUNT_OF(mine.beyond))));
}

static uint64_t holders_of(const struct wiresum_comm *comm, uint64_t index)
{
	uint64_t holders = 0;

	for (int rank = 0; rank < comm->crew.ranks; rank++) {
		const struct ws_holding *holding = &comm->failover.holdings[rank];
		uint64_t i = index - holding->head;

		if (index < holding->head ||
		    (i < WS_WINDOW && holding->beyond[i / 64] >> i % 64 & 1))
			holders |= 1ULL << rank;
	}
	return holders;
}

/* The rank furthest behind has sent at most a window more, so no result lies beyond that. */
static void settle(struct wiresum_comm *comm)
{
	struct ws_stream *stream = &comm->stream;
	uint64_t me = 1ULL << comm->crew.rank;
	uint64_t first = UINT64_MAX;

	for (int rank = 0; rank < comm->crew.ranks; rank++)
		first = MIN(first, comm->failover.holdings[rank].head);
	for (uint64_t index = first; index < first + WS_WINDOW; index++) {
		uint64_t holders = holders_of(comm, index);

		if (holders && !(holders & me) && index < stream->cut)
			ws_stream_chunk(stream, index)->state = WS_CHUNK_PROMISED;
		if ((holders & -holders) == me && holders != ws_all_ranks(comm->crew.ranks))
			ws_crew_tell(&comm->crew, "result",
				     json_pack("{so so}", "index", ws_json_u64(index), "words",
					       words_to_json(stream->kept[index % WS_WINDOW],
							     WS_MAX_WORDS)));
	}
	if (!comm->status)
		ws_stream_use_plan(stream, &comm->host.plan);
	ws_channel_close(&comm->controller);
}

void ws_failover_on_holding(struct wiresum_comm *comm, const json_t *event)
{
	json_int_t rank = ws_number_in(event, "rank");
	struct ws_holding *holding = &comm->failover.holdings[rank];

	holding->head = ws_number_in(event, "head");
	words_from_json(event, holding->beyond, WS_COUNT_OF(holding->beyond));
	comm->failover.reported |= 1ULL << rank;
	if (!ws_failover_awaited(comm))
		settle(comm);
}

void ws_failover_on_result(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_stream *stream = &comm->stream;
	uint64_t index = ws_number_in(event, "index");
	struct ws_chunk *chunk = ws_stream_chunk(stream, index);
	__u64 result[WS_MAX_WORDS];

	if (index < stream->head || index >= stream->cut || chunk->state != WS_CHUNK_PROMISED)
		return;
	words_from_json(event, result, WS_MAX_WORDS);
	ws_stream_deliver(stream, chunk, result);
}
