/* The window, on a simulated link with a drop-tail queue. */
#include "tests/support/check.h"
#include "user/client/congestion.h"

#define CHUNK_NS (60 * WS_US) /* 200 Mbit/s */
#define TICKS 200000
#define RING 2048

struct outcome {
	double busy; /* the share of the time that the link was */
	double lost; /* the share of the chunks that the queue dropped */
};

/* Each call of so many chunks waits for the one before it. */
static struct outcome simulate_calls(int64_t path_ns, int queue, double loss, int call)
{
	static struct {
		int64_t sent_ns;
		int64_t known_ns;
		bool lost;
	} flying[RING];
	struct ws_congestion congestion;
	int64_t free_ns = 0;
	int sent = 0;
	int known = 0;
	int dropped = 0;
	int call_end = 0;

	ws_congestion_start(&congestion, 64, 1024);
	for (int64_t now_ns = CHUNK_NS; now_ns < TICKS * CHUNK_NS; now_ns += CHUNK_NS) {
		for (; known < sent && flying[known % RING].known_ns <= now_ns; known++) {
			if (flying[known % RING].lost)
				ws_congestion_on_loss(&congestion, flying[known % RING].sent_ns,
						      now_ns);
			else
				ws_congestion_on_result(&congestion, flying[known % RING].sent_ns,
							now_ns, path_ns + CHUNK_NS,
							path_ns + CHUNK_NS);
		}
		if (known == sent) {
			congestion.burst_ns = now_ns;
			call_end = sent + call;
		}
		for (; sent - known < (int)congestion.window && sent < call_end; sent++) {
			bool is_full = free_ns - now_ns > queue * CHUNK_NS;

			free_ns = MAX(free_ns, now_ns) + (is_full ? 0 : CHUNK_NS);
			dropped += is_full;
			flying[sent % RING].sent_ns = now_ns;
			flying[sent % RING].known_ns = free_ns + path_ns;
			flying[sent % RING].lost = is_full || drand48() < loss;
		}
		congestion.is_limit = sent - known >= (int)congestion.window;
	}
	return (struct outcome){ (double)(sent - dropped) / TICKS, (double)dropped / sent };
}

static struct outcome simulate(int64_t path_ns, int queue, double loss)
{
	return simulate_calls(path_ns, queue, loss, 2 * TICKS);
}

static void a_queue_that_empties_between_calls_does_not_swell_it(void **state)
{
	struct outcome seen = simulate_calls(100 * WS_US, 200, 0, 700);

	(void)state;
	assert_true(seen.busy > 0.97 && seen.lost < 1e-4);
}

static void it_fills_long_and_short_paths_despite_random_loss(void **state)
{
	(void)state;
	for (int64_t path_ns = 100 * WS_US; path_ns < 50 * WS_MS; path_ns *= 7) {
		assert_true(simulate(path_ns, 800, 0).busy > 0.97);
		assert_true(simulate(path_ns, 800, 0.02).busy > 0.9);
	}
}

static void it_does_not_flood_a_queue(void **state)
{
	(void)state;
	for (int queue = 40; queue < 400; queue *= 3) {
		struct outcome seen = simulate(100 * WS_US, queue, 0);

		assert_true(seen.busy > 0.97 && seen.lost < 0.01);
	}
}

static void it_does_not_flood_a_queue_too_short_to_show_a_delay(void **state)
{
	(void)state;
	for (int queue = 6; queue < 40; queue *= 2) {
		struct outcome seen = simulate(100 * WS_US, queue, 0);

		assert_true(seen.busy > 0.9 && seen.lost < 0.1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_fills_long_and_short_paths_despite_random_loss),
		cmocka_unit_test(it_does_not_flood_a_queue),
		cmocka_unit_test(a_queue_that_empties_between_calls_does_not_swell_it),
		cmocka_unit_test(it_does_not_flood_a_queue_too_short_to_show_a_delay),
	};

	return cmocka_run_group_tests_name("congestion", tests, NULL, NULL);
}
