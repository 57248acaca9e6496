#include "tests/support/check.h"
#include "user/plan/trails.h"
#include "user/telemetry/gauge.h"

#define STEP_NS (50 * WS_MS)
#define LEAVES 8
#define SPINES 4

/* For a minute, the queue is empty and then 20 ms long by turns, and every tenth probe is lost. */
static void a_gauge_cancels_the_clocks_offset_and_drift(void **state)
{
	(void)state;
	for (int64_t drift_ppm = -40; drift_ppm <= 40; drift_ppm += 40) {
		struct ws_gauge gauge = {};

		for (uint32_t i = 1; i <= 1200; i++) {
			int64_t queue_ns = (i - 1) / 100 % 2 * (20 * WS_MS);
			int64_t offset_ns = -12345 * WS_SECOND + i * STEP_NS * drift_ppm / 1000000;

			if (i % 10 != 5)
				ws_gauge_add(
					&gauge,
					&(struct ws_sighting){ .transit_ns = offset_ns + queue_ns,
							       .series = 1,
							       .sent = i - 600 },
					i * STEP_NS);
			if (i % 100 == 0)
				assert_near(gauge.queue_ns / WS_MS, (double)queue_ns / WS_MS, 0.5);
		}
		assert_near(gauge.recent_lost / gauge.recent_sent, 0.1, 0.005);
	}
}

static struct ws_network network_on(int link, int end, bool forwards)
{
	return (struct ws_network){ .ip = ws_ipv4(0x0a000000 + 256 * link + end),
				    .prefix = 120,
				    .stamps = true,
				    .forwards = forwards };
}

/* Returns how many arcs there are, which must differ and join up. */
static int count_arcs(const struct ws_trail *trails, int count, const struct ws_agent *agents)
{
	bool is_covered[1 << 16] = {};
	int arcs = 0;

	for (const struct ws_trail *trail = trails; trail < trails + count; trail++) {
		const struct ws_agent *at = &agents[trail->agent];

		for (const struct ws_arc *arc = trail->probe.arcs;
		     arc < trail->probe.arcs + trail->probe.length; arc++) {
			bool *seen = &is_covered[ntohl(ws_ip_v4(&arc->to)) % (1 << 16)];

			assert_non_null(ws_network_at(at->networks, at->network_count, &arc->from));
			assert_false(*seen);
			*seen = true;
			arcs++;
			for (at = agents;
			     !ws_network_at(at->networks, at->network_count, &arc->to);)
				at++;
		}
	}
	return arcs;
}

static void few_trails_cover_a_leaf_spine_fabric(void **state)
{
	static struct ws_network networks[LEAVES + SPINES][LEAVES];
	struct ws_agent agents[LEAVES + SPINES] = {};
	struct ws_trail *trails;

	(void)state;
	for (int link = 0; link < LEAVES * SPINES; link++) {
		for (int end = 0; end < 2; end++) {
			int box = end ? LEAVES + link % SPINES : link / SPINES;

			agents[box].networks = networks[box];
			networks[box][agents[box].network_count++] = network_on(link, end + 1,
										true);
		}
	}

	int count = ws_plan_trails(agents, LEAVES + SPINES, &trails);

	assert_int_equal(count_arcs(trails, count, agents), 2 * LEAVES * SPINES);
	assert_in_range(count, 1, 2 * LEAVES * SPINES / 4);
	free(trails);
}

static void hosts_on_a_switch_are_probed_in_a_ring(void **state)
{
	struct ws_network networks[5];
	struct ws_agent agents[5];
	struct ws_trail *trails;

	(void)state;
	for (int i = 0; i < 5; i++) {
		networks[i] = network_on(0, i + 1, false);
		agents[i] = (struct ws_agent){ .networks = &networks[i], .network_count = 1 };
	}
	networks[2].stamps = false;
	assert_int_equal(ws_plan_trails(agents, 5, &trails), 4);
	assert_int_equal(count_arcs(trails, 4, agents), 4);
	free(trails);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gauge_cancels_the_clocks_offset_and_drift),
		cmocka_unit_test(few_trails_cover_a_leaf_spine_fabric),
		cmocka_unit_test(hosts_on_a_switch_are_probed_in_a_ring),
	};

	return cmocka_run_group_tests_name("telemetry", tests, NULL, NULL);
}
