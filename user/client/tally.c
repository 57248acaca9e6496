#include "user/client/tally.h"

#include "user/base/base.h"

#define MOST_IDLE_REPORTS 4 /* more than the controller remembers */

static void report(struct ws_tally *tally, struct ws_stream *stream, struct ws_petition *petition,
		   int64_t now_ns)
{
	json_t *bytes = json_array();
	bool is_idle = true;

	for (uint32_t tree = 0; tree < stream->course->trees; tree++) {
		json_array_append_new(bytes, ws_json_u64(stream->routes[tree].wire_bytes));
		is_idle &= !stream->routes[tree].wire_bytes;
		stream->routes[tree].wire_bytes = 0;
	}
	tally->idle_reports = is_idle ? MIN(tally->idle_reports + 1, MOST_IDLE_REPORTS + 1) : 0;
	if (tally->idle_reports <= MOST_IDLE_REPORTS)
		ws_petition_tell(petition, "progress",
				 json_pack("{so so so sO}", "plan", ws_json_u64(tally->plan),
					   "elapsed_ns", ws_json_u64(now_ns - tally->since_ns),
					   "flowing_ns", ws_json_u64(stream->flowing_ns), "bytes",
					   bytes));
	json_decref(bytes);
}

int64_t ws_tally_step(struct ws_tally *tally, struct ws_stream *stream,
		      struct ws_petition *petition)
{
	int64_t now_ns = ws_now_ns();

	if (!tally->period_ns || !stream->course || petition->channel.fd < 0)
		return WS_NEVER;
	if (tally->plan != stream->course->number) {
		tally->plan = stream->course->number;
		tally->idle_reports = 0;
	} else if (now_ns >= tally->since_ns + tally->period_ns) {
		report(tally, stream, petition, now_ns);
	} else {
		return tally->since_ns + tally->period_ns;
	}
	stream->flowing_ns = 0;
	tally->since_ns = now_ns;
	return now_ns + tally->period_ns;
}
