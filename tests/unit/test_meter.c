/* What the controller makes of a link's readings. */
#include "tests/support/check.h"
#include "user/telemetry/traffic.h"

#define RATED_BPS 100e6
#define QUEUE_NS (20 * WS_MS)

static struct ws_meter meter;
static int64_t now_ns;

static struct ws_own_load steady(double bps)
{
	return (struct ws_own_load){ bps, bps, 1 };
}

static void feed(int readings, double load_bps, int64_t queue_ns, struct ws_own_load own)
{
	while (readings--) {
		now_ns += WS_REPORT_NS;
		ws_meter_age(&meter, now_ns);
		ws_meter_add(&meter, (struct ws_reading){ load_bps, queue_ns, false }, own,
			     RATED_BPS, now_ns);
	}
}

static int clear(void **state)
{
	(void)state;
	meter = (struct ws_meter){};
	return 0;
}

static void other_traffic_must_last_to_count(void **state)
{
	(void)state;
	feed(5, 20e6, 0, steady(20e6));
	feed(1, 90e6, 0, steady(20e6));
	assert_near(ws_meter_other_bps(&meter, steady(20e6)), 0, 0);
	feed(1, 90e6, 0, steady(20e6));
	assert_near(ws_meter_other_bps(&meter, steady(20e6)), 70e6, 0);
	feed(1, 20e6, 0, steady(20e6));
	assert_near(ws_meter_other_bps(&meter, steady(20e6)), 0, 0);
}

static void a_change_of_plan_neither_hides_nor_adds_any(void **state)
{
	const struct ws_own_load blurred = { 0, 100e6, 1 };

	(void)state;
	feed(5, 100e6, 0, steady(40e6));
	ws_meter_hold(&meter, steady(40e6));
	feed(1, 95e6, 0, steady(0));
	assert_near(ws_meter_other_bps(&meter, steady(0)), 60e6, 0);
	feed(2, 100e6, 0, blurred);
	assert_near(ws_meter_other_bps(&meter, blurred), 60e6, 0);
}

static void only_a_standing_queue_below_the_rate_shows_a_slow_link(void **state)
{
	(void)state;
	feed(20, 100e6, QUEUE_NS, steady(100e6));
	feed(20, 30e6, WS_MS, steady(30e6));
	feed(20, 30e6, WS_UNKNOWN_NS, steady(30e6));
	assert_near(meter.capacity_bps, 0, 0);
	feed(20, 30e6, QUEUE_NS, (struct ws_own_load){ 30e6, 30e6, 0.3 });
	assert_near(meter.capacity_bps, 0, 0);
	feed(1, 30e6, 0, steady(30e6));
	feed(2, 30e6, QUEUE_NS, steady(30e6));
	assert_near(meter.capacity_bps, 0, 0);
	feed(1, 30e6, QUEUE_NS, steady(30e6));
	assert_near(meter.capacity_bps, 30e6, 0);
	feed(2, 50e6, 0, steady(50e6));
	assert_near(meter.capacity_bps, 0, 0);
}

static void a_slow_link_is_tried_again_ever_more_seldom(void **state)
{
	(void)state;
	for (int seconds = 10; seconds <= 640; seconds *= 2) {
		feed(3, 30e6, QUEUE_NS, steady(30e6));
		feed(10 * MIN(seconds, 320), 0, 0, steady(0));
		assert_near(meter.capacity_bps, 30e6, 0);
		feed(1, 0, 0, steady(0));
		assert_near(meter.capacity_bps, 0, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(other_traffic_must_last_to_count, clear),
		cmocka_unit_test_setup(a_change_of_plan_neither_hides_nor_adds_any, clear),
		cmocka_unit_test_setup(only_a_standing_queue_below_the_rate_shows_a_slow_link,
				       clear),
		cmocka_unit_test_setup(a_slow_link_is_tried_again_ever_more_seldom, clear),
	};

	return cmocka_run_group_tests_name("meters", tests, NULL, NULL);
}
