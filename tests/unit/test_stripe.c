/* The planner, against rates that can be worked out by hand. */
#include "tests/support/check.h"
#include "user/plan/planners.h"
#include "user/proto/plans.h"

#define RATE_BPS 1000000000

static struct world {
	struct ws_fabric fabric;
	struct ws_demand demand;
	struct ws_network networks[64];
	struct ws_agent agents[64];
	int agent_count;
	struct ws_plan plan;
} world;

static int add(enum ws_node_kind kind, bool has_agent)
{
	struct ws_ip ip = ws_ipv4(0x0a000001 + world.fabric.node_count);
	int i = world.agent_count;

	if (kind == WS_HOST)
		world.demand.members[world.demand.member_count++].ip = ip;
	world.demand.ranks = world.demand.member_count;
	world.networks[i] = (struct ws_network){ .ip = ip, .prefix = 128 };
	world.agents[i] = (struct ws_agent){ .id = i,
					     .xdp = true,
					     .networks = &world.networks[i],
					     .network_count = 1,
					     .node = world.fabric.node_count };
	world.agent_count += has_agent;
	return ws_fabric_add_node(&world.fabric, (struct ws_node){ .kind = kind, .address = ip });
}

static void join(int one, int other, double rate)
{
	ws_fabric_add_link(&world.fabric,
			   (struct ws_cable){ .nodes = { one, other },
					      .rate_bps = (uint64_t)(rate * RATE_BPS) });
}

static int star(enum ws_node_kind kind, bool has_agent, int hosts)
{
	int centre = add(kind, has_agent);

	while (hosts--)
		join(add(WS_HOST, false), centre, 1);
	return centre;
}

/* Also that the plan is whole, and reaches the ranks as it is. */
static void assert_rate(double wanted)
{
	struct ws_scene scene = { .demand = &world.demand,
				  .agents = world.agents,
				  .agent_count = world.agent_count };
	struct ws_footprint footprint = {};
	static struct ws_plan copy;
	uint32_t weight = 0;

	assert_ok(ws_scene_arrange(&scene, &world.fabric));
	assert_ok(ws_plan_job(ws_planners, &scene, &world.plan, &footprint));
	ws_footprint_free(&footprint);
	assert_near((double)world.plan.rate_bps / RATE_BPS, wanted, 1e-4);
	for (int i = 0; i < world.plan.tree_count; i++)
		weight += world.plan.trees[i].weight;
	assert_in_range(weight, WS_WHOLE_WEIGHT - WS_MAX_TREES, WS_WHOLE_WEIGHT + WS_MAX_TREES);

	json_t *sent = ws_plan_to_json(&world.plan, &world.demand);

	assert_ok(ws_plan_from_json(sent, &world.demand, &copy));
	for (int i = 0; i < world.plan.tree_count; i++) {
		for (int member = 0; member < world.demand.member_count; member++) {
			const struct ws_hop *hop = &world.plan.trees[i].first[member];

			assert_int_equal(copy.trees[i].first[member].site, hop->site);
			assert_true(ws_same_ip(&copy.trees[i].first[member].ip, &hop->ip));
		}
	}
	json_decref(sent);
	ws_scene_close(&scene);
}

static int clear(void **state)
{
	(void)state;
	ws_fabric_free(&world.fabric);
	world.demand = (struct ws_demand){};
	world.agent_count = 0;
	return 0;
}

static void a_router_takes_it_all(void **state)
{
	(void)state;
	star(WS_ROUTER, true, 8);
	assert_rate(1);
	assert_int_equal(world.plan.tree_count, 1);
}

static void a_router_takes_what_its_cores_allow(void **state)
{
	for (int times = 1; times <= 9; times++) {
		double share = MIN(times / 8.0, 1);

		clear(state);
		star(WS_ROUTER, true, 8);
		world.agents[0].capacity_bps = (uint64_t)times * RATE_BPS;
		assert_rate(share + (1 - share) * 8 / 14);
	}
}

/* A rank handles a chunk once if the router sums it, and twice if the hosts do. */
static void on_fast_links_the_ranks_cores_count_too(void **state)
{
	int router = add(WS_ROUTER, true);

	(void)state;
	for (int host = 0; host < 8; host++)
		join(add(WS_HOST, false), router, 100);
	world.agents[0].capacity_bps = 8ULL * RATE_BPS;
	assert_rate(1 + ((double)WS_THREAD_BPS / RATE_BPS - 1) / 2);
}

static void a_sidecar_takes_what_its_link_allows(void **state)
{
	for (int times = 1; times <= 8; times++) {
		clear(state);
		join(star(WS_SWITCH, false, 8), add(WS_SIDECAR, true), times);
		assert_rate(times / 8.0 + (1 - times / 8.0) * 8 / 14);
		assert_int_equal(world.plan.trees[0].sites[0].kind, WS_IN_XDP);
	}
}

static void hosts_alone_match_a_ring_but_spare_a_slow_one(void **state)
{
	(void)state;

	int centre = star(WS_SWITCH, false, 8);

	assert_rate(8.0 / 14);
	join(add(WS_HOST, false), centre, 0.3);
	assert_rate(0.3);
	for (int i = 0; i < world.plan.tree_count; i++)
		assert_int_not_equal(world.plan.trees[i].sites[0].owner, 8);
}

static void a_hidden_host_is_no_root(void **state)
{
	(void)state;
	star(WS_SWITCH, false, 3);
	world.demand.members[0].hidden = true;
	assert_rate(2.0 / 3);
}

static void thin_uplinks_are_striped_over_the_spines(void **state)
{
	int spines[2] = { add(WS_ROUTER, true), add(WS_ROUTER, true) };

	(void)state;
	for (int i = 0; i < 4; i++) {
		int leaf = star(WS_ROUTER, true, 4);

		join(leaf, spines[0], 0.2);
		join(leaf, spines[1], 0.6);
	}
	assert_rate(0.8);
	assert_int_equal(ws_site_standing(&world.plan.trees[0], &world.demand, 0).level, 2);
	world.demand.flat = true; /* each uplink then carries four hosts' chunks */
	assert_rate(0.2);
}

/* One of the far leaves sums for the other, so that the thin link is crossed only once. */
static void a_relay_spares_a_thin_link_that_is_the_only_way(void **state)
{
	int switches[] = { add(WS_SWITCH, false), add(WS_SWITCH, false) };

	(void)state;
	join(switches[0], switches[1], 0.1);
	for (int i = 0; i < 4; i++)
		join(star(WS_ROUTER, true, 2), switches[i / 2], 1);
	assert_rate(0.1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_router_takes_it_all, clear),
		cmocka_unit_test_setup(a_router_takes_what_its_cores_allow, clear),
		cmocka_unit_test_setup(on_fast_links_the_ranks_cores_count_too, clear),
		cmocka_unit_test_setup(a_sidecar_takes_what_its_link_allows, clear),
		cmocka_unit_test_setup(hosts_alone_match_a_ring_but_spare_a_slow_one, clear),
		cmocka_unit_test_setup(a_hidden_host_is_no_root, clear),
		cmocka_unit_test_setup(thin_uplinks_are_striped_over_the_spines, clear),
		cmocka_unit_test_setup(a_relay_spares_a_thin_link_that_is_the_only_way, clear),
	};

	return cmocka_run_group_tests_name("stripes", tests, NULL, NULL);
}
