#include "user/telemetry/gauge.h"

#include "user/base/base.h"

#define DRIFT_PER_NS 50e-6 /* the least rises at this rate, as one clock may gain on the other */
#define LONGEST_QUEUE_NS (10 * WS_SECOND) /* more is a clock that has started again */
#define SMOOTHING_NS (200 * WS_MS)
#define LOSS_MEMORY 0.995 /* for each probe that arrives */
#define LONGEST_GAP 10000

static void add_delay(struct ws_gauge *gauge, int64_t transit_ns, int64_t now_ns)
{
	double elapsed_ns = (double)(now_ns - gauge->seen_ns);
	int64_t queue_ns = (int64_t)((uint64_t)transit_ns - gauge->least_ns -
				     (int64_t)(elapsed_ns * DRIFT_PER_NS));

	if (!gauge->seen_ns || queue_ns < 0 || queue_ns > LONGEST_QUEUE_NS)
		queue_ns = 0;
	gauge->least_ns = (int64_t)((uint64_t)transit_ns - queue_ns);
	gauge->queue_ns += ((double)queue_ns - gauge->queue_ns) *
			   MIN(MAX(elapsed_ns / SMOOTHING_NS, 0.1), 1);
	gauge->shortest_ns = gauge->has_shortest ? MIN(gauge->shortest_ns, queue_ns) : queue_ns;
	gauge->has_shortest = true;
	gauge->seen_ns = now_ns;
}

void ws_gauge_add(struct ws_gauge *gauge, const struct ws_sighting *sighting, int64_t now_ns)
{
	uint32_t gap = sighting->sent - gauge->sent;

	add_delay(gauge, sighting->transit_ns, now_ns);
	if (!sighting->series)
		return;
	if (sighting->series == gauge->series && gap && gap <= LONGEST_GAP) {
		gauge->recent_sent = gauge->recent_sent * LOSS_MEMORY + gap;
		gauge->recent_lost = gauge->recent_lost * LOSS_MEMORY + gap - 1;
	}
	gauge->series = sighting->series;
	gauge->sent = sighting->sent;
}
