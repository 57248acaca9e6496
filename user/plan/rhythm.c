#include "user/plan/rhythm.h"

#include "user/base/base.h"

#define SHORTEST_PAUSE_NS (10 * WS_MS)
#define MEMORY 4     /* phases */
#define COMPLETE 0.9 /* of the usual chunks */

static int64_t gap_ns(const struct ws_rhythm *rhythm)
{
	return MAX(SHORTEST_PAUSE_NS, rhythm->longest_pause_ns / 4);
}

/* One odd value, such as the pause for a checkpoint, counts for little. */
static void blend(double *usual, double value, uint64_t phases)
{
	*usual += ((phases > 1 ? MIN(value, 2 * *usual) : value) - *usual) /
		  (double)MIN(phases, MEMORY);
}

static void learn(struct ws_rhythm *rhythm, int64_t pause_ns)
{
	rhythm->phases++;
	blend(&rhythm->usual_chunks, (double)rhythm->chunks, rhythm->phases);
	blend(&rhythm->usual_send_ns, (double)(rhythm->stop_ns - rhythm->start_ns), rhythm->phases);
	blend(&rhythm->usual_pause_ns, (double)pause_ns, rhythm->phases);
}

void ws_rhythm_start_call(struct ws_rhythm *rhythm, uint64_t chunks, int64_t now_ns)
{
	int64_t pause_ns = now_ns - rhythm->stop_ns;
	bool is_first = !rhythm->chunks;

	if (!rhythm->open_calls++ && (is_first || pause_ns >= gap_ns(rhythm))) {
		if (!is_first)
			learn(rhythm, pause_ns);
		rhythm->start_ns = now_ns;
		rhythm->chunks = 0;
	}
	if (rhythm->open_calls == 1 && !is_first)
		rhythm->longest_pause_ns =
			MAX(MIN(pause_ns, 2 * MAX(rhythm->longest_pause_ns, 4 * SHORTEST_PAUSE_NS)),
			    rhythm->longest_pause_ns - rhythm->longest_pause_ns / 64);
	rhythm->chunks += chunks;
}

void ws_rhythm_end_call(struct ws_rhythm *rhythm, int64_t now_ns)
{
	rhythm->open_calls--;
	rhythm->stop_ns = now_ns;
}

int64_t ws_rhythm_phase_end_ns(const struct ws_rhythm *rhythm)
{
	bool is_complete = rhythm->phases &&
			   (double)rhythm->chunks >= COMPLETE * rhythm->usual_chunks;

	if (rhythm->open_calls)
		return WS_NEVER;
	return rhythm->stop_ns + (is_complete || !rhythm->chunks ? 0 : gap_ns(rhythm));
}
