#include "user/client/congestion.h"

#include "user/base/base.h"

#define LEAST_WINDOW 4
#define SHORT_QUEUE_NS (2 * WS_MS) /* rides out a rank's naps */
#define SHORT_QUEUE_CHUNKS 32
#define FIRST_QUEUE_NS (4 * WS_MS) /* until a loss: on fast links the cores need long batches */
#define EMPTY_PATH_GROWTH 1.25
#define BRIM_STEPS 40
#define LONGEST_QUEUE_CHUNKS 256

/* A little meeker than CUBIC where that keeps level with Reno: 0.7 and 0.53. */
#define DECREASE 0.55
#define INCREASE 0.5

void ws_congestion_start(struct ws_congestion *congestion, double window, double most)
{
	most = MAX(most, LEAST_WINDOW);
	*congestion = (struct ws_congestion){ .window = MIN(window, most),
					      .most = most,
					      .spare = SHORT_QUEUE_CHUNKS,
					      .longest_queue = LONGEST_QUEUE_CHUNKS,
					      .least_in_round_ns = WS_NEVER };
}

void ws_congestion_make_room(struct ws_congestion *congestion, double chunks)
{
	congestion->longest_queue = MAX(congestion->longest_queue, chunks);
}

static void cut(struct ws_congestion *congestion, int64_t now_ns)
{
	congestion->window = MAX(MAX(DECREASE * congestion->window, congestion->enough),
				 LEAST_WINDOW);
	congestion->cut_ns = now_ns;
}

/*
 * A full queue drops TCP's bursts more often than our packets, so the delay at which we last lost
 * one counts as a loss too. The mark rises each time, and a delay far beyond it is no queue.
 */
static void heed_brim(struct ws_congestion *congestion, int64_t now_ns)
{
	int64_t taken_ns = congestion->least_in_round_ns;

	if (congestion->round_ns > congestion->cut_ns && taken_ns >= congestion->brim_ns &&
	    taken_ns < congestion->brim_ns * 3 / 2 && congestion->window > congestion->enough) {
		cut(congestion, now_ns);
		congestion->brim_ns += congestion->brim_ns / BRIM_STEPS;
	}
	congestion->last_round_ns = taken_ns;
}

/* The round's quickest chunk is the one that waited least for other ranks. */
static void end_round(struct ws_congestion *congestion, int64_t now_ns, int64_t path_ns)
{
	double chunks_per_ns = congestion->window / (double)MAX(congestion->least_in_round_ns, 1);

	/* Heavy loss is not chance: the buffer is too small to hold even the short queue. */
	if (congestion->lost_in_round > MAX(congestion->results_in_round / 6, 1))
		congestion->spare *= DECREASE;
	else if (!congestion->lost_in_round)
		congestion->spare = MIN(congestion->spare + INCREASE, SHORT_QUEUE_CHUNKS);
	congestion->enough = chunks_per_ns * (double)path_ns +
			     MIN(chunks_per_ns * SHORT_QUEUE_NS, congestion->spare);
	congestion->goal = congestion->enough;
	if (!congestion->has_lost)
		congestion->goal = chunks_per_ns * (double)path_ns +
				   MIN(chunks_per_ns * FIRST_QUEUE_NS, congestion->longest_queue);
	if (congestion->least_in_round_ns - path_ns < MIN(path_ns / 8, SHORT_QUEUE_NS / 4))
		congestion->goal = MAX(congestion->goal, EMPTY_PATH_GROWTH * congestion->window);
	heed_brim(congestion, now_ns);
	if (congestion->round_is_full) {
		double seen = congestion->results_in_round /
			      (double)MAX(now_ns - congestion->round_ns, 1);

		congestion->chunks_per_ns += (seen - congestion->chunks_per_ns) /
					     (congestion->chunks_per_ns > 0 ? 8 : 1);
	}
	congestion->round_is_full = true;
	congestion->results_in_round = 0;
	congestion->round_ns = now_ns;
	congestion->least_in_round_ns = WS_NEVER;
	congestion->lost_in_round = 0;
}

void ws_congestion_on_result(struct ws_congestion *congestion, int64_t sent_ns, int64_t now_ns,
			     int64_t path_ns, int64_t own_path_ns)
{
	congestion->results_in_round++;
	congestion->round_is_full &= congestion->is_limit;
	if (sent_ns > congestion->burst_ns) {
		congestion->least_in_round_ns = MIN(congestion->least_in_round_ns,
						    now_ns - sent_ns + path_ns - own_path_ns);
		if (sent_ns > congestion->round_ns)
			end_round(congestion, now_ns, path_ns);
	}
	if (!congestion->is_limit || sent_ns < congestion->cut_ns)
		return;
	if (congestion->window < congestion->goal)
		congestion->window += 1;
	else if (congestion->window < congestion->enough + congestion->longest_queue)
		congestion->window += INCREASE / congestion->window;
	congestion->window = MIN(congestion->window, congestion->most);
}

void ws_congestion_on_loss(struct ws_congestion *congestion, int64_t sent_ns, int64_t now_ns)
{
	congestion->lost_in_round++;
	congestion->has_lost = true;
	if (sent_ns < congestion->cut_ns || congestion->window <= congestion->enough)
		return;
	congestion->brim_ns = congestion->last_round_ns;
	cut(congestion, now_ns);
}
