#include "user/client/tally.h"

#include "user/base/base.h"

#define MOST_IDLE_REPORTS 4 /* more than the controller remembers */

bool ws_tally_has_news(const struct ws_tally *tally, const struct ws_stream *stream)
{
	return tally->period_ns && tally->is_sending != (stream->rhythm.open_calls > 0);
}

bool ws_tally_is_worn(const struct ws_stream *stream)
{
	for (uint32_t tree = 0; stream->course && tree < stream->course->trees; tree++) {
		if (stream->routes[tree].sent > INT32_MAX &&
		    !powerof2(stream->course->legs[tree].slots))
			return true;
	}
	return false;
}

static void tell_phase(struct ws_tally *tally, const struct ws_stream *stream,
		       struct ws_petition *petition, int64_t now_ns)
{
	const struct ws_rhythm *rhythm = &stream->rhythm;
	bool is_sending = tally->is_sending = now_ns < ws_rhythm_phase_end_ns(rhythm);
	uint64_t chunks = MAX(rhythm->chunks, (uint64_t)rhythm->usual_chunks);

	ws_petition_tell(
		petition, "phase",
		json_pack("{sb so so so so so so}", "sending", is_sending, "age_ns",
			  ws_json_u64(now_ns - (is_sending ? rhythm->start_ns : rhythm->stop_ns)),
			  "chunks_left", ws_json_u64(chunks - MIN(stream->phase_results, chunks)),
			  "chunks", ws_json_u64((uint64_t)rhythm->usual_chunks), "send_ns",
			  ws_json_u64((uint64_t)rhythm->usual_send_ns), "pause_ns",
			  ws_json_u64((uint64_t)rhythm->usual_pause_ns), "chunk_bytes",
			  ws_json_u64(stream->chunk_bytes)));
}

static void report(struct ws_tally *tally, struct ws_stream *stream, struct ws_petition *petition,
		   int64_t now_ns)
{
	json_t *bytes = json_array();
	bool is_idle = true;

	for (uint32_t tree = 0; tree < stream->course->trees; tree++) {
		uint64_t *ways = stream->routes[tree].wire_bytes;

		json_array_append_new(bytes, ws_json_u64(MAX(ways[0], ways[1])));
		is_idle &= !ways[0] && !ways[1];
		ways[0] = ways[1] = 0;
	}
	tally->idle_reports = is_idle ? MIN(tally->idle_reports + 1, MOST_IDLE_REPORTS + 1) : 0;
	if (tally->idle_reports <= MOST_IDLE_REPORTS)
		ws_petition_tell(petition, "progress",
				 json_pack("{so so so so sO}", "plan", ws_json_u64(tally->plan),
					   "path_ns", ws_json_u64(stream->path_ns), "elapsed_ns",
					   ws_json_u64(now_ns - tally->since_ns), "flowing_ns",
					   ws_json_u64(stream->flowing_ns), "bytes", bytes));
	json_decref(bytes);
}

int64_t ws_tally_step(struct ws_tally *tally, struct ws_stream *stream,
		      struct ws_petition *petition)
{
	int64_t now_ns = ws_now_ns();

	if (!tally->period_ns || !stream->course || petition->channel.fd < 0)
		return WS_NEVER;

	int64_t phase_end_ns = ws_rhythm_phase_end_ns(&stream->rhythm);
	bool is_due = now_ns >= tally->since_ns + tally->period_ns;
	bool is_new = tally->plan != stream->course->number;

	if (tally->is_sending != (now_ns < phase_end_ns) || (tally->is_sending && is_due))
		tell_phase(tally, stream, petition, now_ns);
	if (is_new) {
		tally->plan = stream->course->number;
		tally->idle_reports = 0;
	} else if (is_due) {
		report(tally, stream, petition, now_ns);
	}
	if (is_new || is_due) {
		stream->flowing_ns = 0;
		tally->since_ns = now_ns;
	}
	return MIN(tally->since_ns + tally->period_ns, tally->is_sending ? phase_end_ns : WS_NEVER);
}
