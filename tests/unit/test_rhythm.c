/* What a job's calls show of its period. */
#include "tests/support/check.h"
#include "user/plan/rhythm.h"

static struct ws_rhythm rhythm;
static int64_t now_ns = WS_SECOND;

/* Four buckets of 20 ms, with 30 ms between them. Returns whether the phase ended on time. */
static bool step(int64_t pause_ms)
{
	bool is_on_time = true;

	now_ns += (pause_ms - 30) * WS_MS;
	for (int bucket = 0; bucket < 4; bucket++) {
		now_ns += 30 * WS_MS;
		is_on_time &= !bucket || ws_rhythm_phase_end_ns(&rhythm) > now_ns;
		ws_rhythm_start_call(&rhythm, 100, now_ns);
		now_ns += 20 * WS_MS;
		ws_rhythm_end_call(&rhythm, now_ns);
	}
	return is_on_time && ws_rhythm_phase_end_ns(&rhythm) == now_ns;
}

static void buckets_are_one_phase_and_a_checkpoint_counts_for_little(void **state)
{
	(void)state;
	for (int i = 0; i < 30; i++)
		step(300);
	assert_true(step(300));
	assert_near(rhythm.usual_chunks, 400, 1);
	assert_near(rhythm.usual_send_ns / WS_MS, 170, 1);
	assert_near(rhythm.usual_pause_ns / WS_MS, 300, 1);
	step(60000);
	assert_true(step(300));
	assert_near(rhythm.usual_pause_ns / WS_MS, 300, 60);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		buckets_are_one_phase_and_a_checkpoint_counts_for_little) };

	return cmocka_run_group_tests_name("rhythm", tests, NULL, NULL);
}
