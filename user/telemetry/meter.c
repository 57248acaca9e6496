#include "user/telemetry/meter.h"

#include <string.h>

#include "user/base/base.h"

#define STALE_NS (10 * WS_SECOND)
#define STRIKES 3
#define SLOW 0.8 /* of its stated rate */
#define FIRST_TRUST_NS (10 * WS_SECOND)
#define LONGEST_TRUST_NS (320 * WS_SECOND)

/* A queue stands if it holds this much, which a full link's does and a busy box's does not. */
#define QUEUE_BITS (16 * 1500 * 8.0)
#define SHORTEST_QUEUE_NS (500 * WS_US)
#define LONGEST_QUEUE_NS (10 * WS_MS)
#define LEAST_LOAD_BPS 1e6

static double least_load_bps(const struct ws_meter *meter)
{
	double least_bps = meter->readings[0].load_bps;

	for (int i = 1; i < WS_METER_READINGS; i++)
		least_bps = MIN(least_bps, meter->readings[i].load_bps);
	return least_bps;
}

static bool has_standing_queue(struct ws_reading reading)
{
	return reading.load_bps >= LEAST_LOAD_BPS &&
	       (double)reading.queue_ns >=
		       MIN(MAX(QUEUE_BITS * WS_SECOND / reading.load_bps, SHORTEST_QUEUE_NS),
			   LONGEST_QUEUE_NS);
}

/* A link with a queue carries all that it can. Pauses in the traffic make that seem less. */
static void learn_capacity(struct ws_meter *meter, struct ws_own_load own, double rated_bps,
			   int64_t now_ns)
{
	double most_bps = own.most_bps;

	for (int i = 0; i < WS_METER_READINGS; i++)
		most_bps = MAX(most_bps, meter->readings[i].load_bps);
	if (most_bps >= SLOW * rated_bps * own.duty) {
		meter->capacity_bps = 0;
		return;
	}
	/* Only traffic shows that it has recovered, so it is tried again, ever more seldom. */
	if (meter->capacity_bps == 0)
		meter->trust_ns = meter->trust_ns && now_ns < meter->doubt_ns + meter->trust_ns ?
					  MIN(2 * meter->trust_ns, LONGEST_TRUST_NS) :
					  FIRST_TRUST_NS;
	meter->capacity_bps = most_bps / own.duty;
	meter->doubt_ns = now_ns + meter->trust_ns;
}

void ws_meter_add(struct ws_meter *meter, struct ws_reading reading, struct ws_own_load own,
		  double rated_bps, int64_t now_ns)
{
	memmove(meter->readings + 1, meter->readings, sizeof(meter->readings) - sizeof(reading));
	meter->readings[0] = reading;
	meter->read_ns = now_ns;
	meter->fresh = MIN(meter->fresh + 1, WS_METER_READINGS);
	meter->known_bps = MIN(meter->known_bps, MAX(reading.load_bps - own.least_bps, 0));
	if (least_load_bps(meter) * SLOW > meter->capacity_bps)
		meter->capacity_bps = 0;
	if (has_standing_queue(reading)) {
		meter->strikes = MIN(meter->strikes + 1, STRIKES);
		if (meter->strikes == STRIKES)
			learn_capacity(meter, own, rated_bps, now_ns);
	} else if (reading.queue_ns != WS_UNKNOWN_NS && own.duty >= 0.5) {
		meter->strikes = 0;
	}
}

void ws_meter_hold(struct ws_meter *meter, struct ws_own_load own)
{
	meter->known_bps = ws_meter_other_bps(meter, own);
	meter->fresh = 0;
}

void ws_meter_age(struct ws_meter *meter, int64_t now_ns)
{
	if (now_ns > meter->read_ns + STALE_NS)
		*meter = (struct ws_meter){ .capacity_bps = meter->capacity_bps,
					    .doubt_ns = meter->doubt_ns };
	if (now_ns > meter->doubt_ns)
		meter->capacity_bps = 0;
}

double ws_meter_other_bps(const struct ws_meter *meter, struct ws_own_load own)
{
	double seen_bps = meter->fresh == WS_METER_READINGS ? least_load_bps(meter) - own.most_bps :
							      0;

	return MAX(seen_bps, meter->known_bps);
}
