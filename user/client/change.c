/*
 * Changing plans, whether for a better one or because an aggregator is lost. Some ranks then hold
 * results that others lack, and may have overwritten their input. So each rank first refuses the
 * old plan's results and then says what it holds. A result that anyone holds is passed on, and the
 * rest are summed again under the new plan.
 */
#include "user/base/base.h"
#include "user/client/comm.h"
#include "user/client/notice.h"

#define SILENCE_NS (600 * WS_MS)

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

static void report(struct wiresum_comm *comm)
{
	struct ws_stream *stream = &comm->stream;
	struct ws_holding mine = { .head = stream->head };

	comm->change.must_report = false;
	stream->frozen = true;
	for (uint64_t i = 0; i < stream->cut - stream->head; i++) {
		if (ws_stream_chunk(stream, stream->head + i)->state == WS_CHUNK_HELD)
			mine.beyond[i / 64] |= 1ULL << i % 64;
	}
	ws_crew_tell(&comm->crew, "holding",
		     json_pack("{so so}", "head", ws_json_u64(mine.head), "words",
			       words_to_json(mine.beyond, WS_COUNT_OF(mine.beyond))));
}

void ws_change_step(struct wiresum_comm *comm)
{
	const struct ws_stream *stream = &comm->stream;

	/* Results that are on their way are cheaper to wait for than to pass on. */
	if (comm->change.must_report &&
	    (!stream->flying || stream->repair.rounds || stream->frozen))
		report(comm);
	if (comm->change.complained || stream->frozen)
		return;

	const struct ws_link *silent = ws_repair_find_silence(stream, SILENCE_NS);

	if (!silent)
		return;

	json_t *event = ws_failure_message(ws_explain_silence(silent, &stream->udp, &comm->roster));

	comm->change.complained = true;
	json_object_set_new(event, "number", json_integer(comm->course->number));
	ws_crew_tell_one(&comm->crew, 0, "trouble", event);
}

static void take_next_course(struct wiresum_comm *comm)
{
	ws_course_close(comm->course);
	comm->course = comm->greeting.course;
	comm->greeting.course = NULL;
	free(comm->change.holdings);
	comm->change = (struct ws_change){};
	if (comm->crew.rank && comm->course->path != WIRESUM_PATH_XDP && !comm->roster.on_one_host)
		ws_notice_forgo();
	ws_stream_follow(&comm->stream, comm->course);
	comm->stream.frozen = comm->status || comm->inquest.cause;
	ws_stream_send(&comm->stream);
	pthread_cond_broadcast(&comm->changed);
}

void ws_change_on_switch(struct wiresum_comm *comm, const json_t *event)
{
	if (!comm->greeting.course || comm->change.holdings)
		return;
	if (!comm->course) { /* nothing has been cut yet */
		comm->stream.chunk_bytes = MIN(MAX(ws_number_in(event, "words"), 1), WS_MAX_WORDS) *
					   WS_WORD_BYTES;
		take_next_course(comm);
		return;
	}
	comm->change.holdings = ws_zeros(comm->crew.ranks, sizeof(*comm->change.holdings));
	comm->change.must_report = comm->stream.draining = true;
	if (!comm->stream.repair.rounds)
		ws_repair_restart_timer(&comm->stream);
	ws_change_step(comm);
}

static bool holds(const struct wiresum_comm *comm, int rank, uint64_t index)
{
	const struct ws_holding *holding = &comm->change.holdings[rank];
	uint64_t i = index - holding->head;

	return index < holding->head || (i < WS_WINDOW && holding->beyond[i / 64] >> i % 64 & 1);
}

static void pass_on(struct wiresum_comm *comm, uint64_t index)
{
	json_t *lacking = json_array();

	for (int rank = 0; rank < comm->crew.ranks; rank++) {
		if (!holds(comm, rank, index))
			json_array_append_new(lacking, json_integer(rank));
	}
	if (json_array_size(lacking))
		ws_crew_tell(&comm->crew, "result",
			     json_pack("{sO so so}", "to", lacking, "index", ws_json_u64(index),
				       "words",
				       words_to_json(ws_kept_result(&comm->stream.kept,
								    index % WS_WINDOW),
						     WS_MAX_WORDS)));
	json_decref(lacking);
}

/* The rank furthest behind has sent at most a window more, so no result lies beyond that. */
static void settle(struct wiresum_comm *comm)
{
	struct ws_stream *stream = &comm->stream;
	uint64_t first = UINT64_MAX;

	for (int rank = 0; rank < comm->crew.ranks; rank++)
		first = MIN(first, comm->change.holdings[rank].head);
	for (uint64_t index = first; index < first + WS_WINDOW; index++) {
		struct ws_chunk *chunk = ws_stream_chunk(stream, index);
		int holder = 0;

		while (holder < comm->crew.ranks && !holds(comm, holder, index))
			holder++;
		if (holder == comm->crew.rank)
			pass_on(comm, index);
		/* An earlier change may have brought it since this rank reported. */
		if (holder < comm->crew.ranks && index >= stream->head && index < stream->cut &&
		    chunk->state != WS_CHUNK_HELD)
			chunk->state = WS_CHUNK_PROMISED;
	}
	take_next_course(comm);
}

void ws_change_on_holding(struct wiresum_comm *comm, const json_t *event)
{
	json_int_t rank = ws_number_in(event, "rank");

	if (!comm->change.holdings)
		return;
	comm->change.holdings[rank].head = ws_number_in(event, "head");
	words_from_json(event, comm->change.holdings[rank].beyond, WS_WINDOW / 64);
	ws_ranks_add(&comm->change.reported, rank);
	if (comm->change.reported.count == comm->crew.ranks)
		settle(comm);
}

void ws_change_on_result(struct wiresum_comm *comm, const json_t *event)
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
