/* The routings' bounds, counted from the flows' lanes and not from the planner's own loads. */
#include "tests/support/check.h"
#include "user/plan/routings.h"

#define INSTANCES 10000
#define MOST_LEAVES 12
#define MOST_SPINES 8
#define MOST_JOBS 24
#define HOSTS_PER_LEAF 40
#define RATE 1000000000

struct instance {
	struct ws_fabric fabric;
	struct ws_spread spread;
	int leaves;
	int spines;
	struct ws_transfers jobs[MOST_JOBS];
};

static void join(struct ws_fabric *fabric, int one, int other, uint64_t rate_bps)
{
	ws_fabric_add_link(fabric,
			   (struct ws_cable){ .nodes = { one, other }, .rate_bps = rate_bps });
}

/* Leaves, then spines, then hosts leaf by leaf. The links between routers come first. */
static void open_instance(struct instance *one, int leaves, int spines, const char *name)
{
	const struct ws_routing *routing;

	*one = (struct instance){ .leaves = leaves, .spines = spines };
	for (int i = 0; i < leaves + spines; i++)
		ws_fabric_add_node(&one->fabric, (struct ws_node){ .kind = WS_ROUTER });
	for (int i = 0; i < leaves * spines; i++)
		join(&one->fabric, i / spines, leaves + i % spines, RATE);
	for (int i = 0; i < leaves * HOSTS_PER_LEAF; i++)
		join(&one->fabric, i / HOSTS_PER_LEAF,
		     ws_fabric_add_node(&one->fabric, (struct ws_node){}), RATE);
	assert_ok(ws_routing_named(name, &routing));
	ws_spread_open(&one->spread, &one->fabric, routing);
}

static void close_instance(struct instance *one)
{
	for (int i = 0; i < MOST_JOBS; i++)
		ws_transfers_free(&one->jobs[i]);
	ws_spread_close(&one->spread);
	ws_fabric_free(&one->fabric);
}

static int host_at(const struct instance *one, int leaf, int number)
{
	return one->leaves + one->spines + leaf * HOSTS_PER_LEAF + number;
}

static int leaf_of(const struct instance *one, int host)
{
	return (host - one->leaves - one->spines) / HOSTS_PER_LEAF;
}

static int start(struct instance *one, int job, enum ws_pattern pattern, int *hosts, int ranks)
{
	struct ws_team team = {
		.number = job + 1, .pattern = pattern, .hosts = hosts, .ranks = ranks
	};

	one->jobs[job] = ws_team_transfers(&team, &one->fabric, &one->jobs[job]);
	ws_spread_add(&one->spread, &one->jobs[job]);
	return ws_spread_settle(&one->spread);
}

/* A ring through random leaves, or now and then a leaf or two that many jobs share. */
static void start_or_end(struct instance *one, int job)
{
	int ranks = 2 + (int)random_below(9);
	int leaves = random_below(4) ? one->leaves : 2;
	int hosts[10];

	if (one->jobs[job].count) {
		ws_spread_remove(&one->spread, &one->jobs[job]);
		ws_transfers_free(&one->jobs[job]);
		ws_spread_settle(&one->spread);
		return;
	}
	for (int rank = 0; rank < ranks; rank++) /* no host twice, which would halve its flows */
		hosts[rank] = host_at(one, (int)random_below(leaves),
				      4 * rank + (int)random_below(4));
	start(one, job, WS_RING, hosts, ranks);
}

struct census {
	int most_at_leaf;
	int most_on_link;
	int unrouted;
	int on[2][MOST_LEAVES][MOST_SPINES];
};

static struct census count(const struct instance *one)
{
	struct census found = {};
	int at[2][MOST_LEAVES] = {};
	const struct ws_flow *flow;

	WS_EACH_FLOW(flow, &one->spread) {
		int end = flow->lane < 0 ?
				  -1 :
				  ws_lane_end(&one->spread.lanes, flow->gates[0] / 2, flow->lane);

		found.unrouted += end < 0;
		for (int side = 0; side < 2 && end >= 0; side++) {
			int leaf = leaf_of(one, flow->hosts[side]);
			int on_link = ++found.on[side][leaf]
						[ws_node_across(&one->fabric, end) - one->leaves];

			at[side][leaf]++;
			found.most_at_leaf = MAX(found.most_at_leaf, at[side][leaf]);
			found.most_on_link = MAX(found.most_on_link, on_link);
		}
	}
	return found;
}

/* Returns in how many instances it was ever above the optimum. */
static int run_instances(const char *routing, bool is_optimal)
{
	int misses = 0;

	for (int seed = 0; seed < INSTANCES; seed++) {
		struct instance one;
		bool has_missed = false;
		int most_ever = 1;

		srand48(seed);
		open_instance(&one, 2 + (int)random_below(MOST_LEAVES - 1),
			      1 + (int)random_below(MOST_SPINES), routing);
		for (int events = 1 + (int)random_below(40); events; events--) {
			start_or_end(&one, (int)random_below(MOST_JOBS));

			struct census found = count(&one);
			int optimum = howmany(found.most_at_leaf, one.spines);

			most_ever = MAX(most_ever, found.most_at_leaf);
			assert_int_equal(found.unrouted, 0);
			assert_in_range(found.most_on_link, optimum,
					is_optimal ? optimum :
						     2 * (most_ever - 1) / one.spines + 1);
			has_missed |= found.most_on_link > optimum;
		}
		misses += has_missed;
		close_instance(&one);
	}
	return misses;
}

static void mfp_keeps_its_bound(void **state)
{
	int misses = run_instances("mfp", false);

	(void)state;
	print_message("above the optimum at some time in %d of %d instances\n", misses, INSTANCES);
	assert_true(misses > 0);
}

static void the_default_is_optimal_after_every_arrival_and_departure(void **state)
{
	(void)state;
	assert_int_equal(run_instances(ws_routings->name, true), 0);
}

static void start_rings(struct instance *one, int jobs)
{
	for (int job = 0; job < jobs; job++) {
		int hosts[] = { host_at(one, 0, job), host_at(one, 1 + job % 2, job),
				host_at(one, 2 - job % 2, job) };

		start(one, job, WS_RING, hosts, 3);
	}
}

static void flows_leave_a_failed_link_and_return(void **state)
{
	struct instance one;

	(void)state;
	open_instance(&one, 3, 4, "colouring");
	start_rings(&one, 12);
	ws_spread_set_down(&one.spread, 1 * 4 + 2, true);
	assert_true(ws_spread_settle(&one.spread) >= 6);

	struct census found = count(&one);

	assert_int_equal(found.on[WS_UP][1][2] + found.on[WS_DOWN][1][2] + found.unrouted, 0);
	assert_int_equal(found.most_on_link, 4);
	for (int spine = 0; spine < 4; spine++)
		ws_spread_set_down(&one.spread, 1 * 4 + spine, true);
	ws_spread_settle(&one.spread);
	assert_int_equal(count(&one).unrouted, 24);
	for (int spine = 0; spine < 4; spine++)
		ws_spread_set_down(&one.spread, 1 * 4 + spine, false);
	ws_spread_settle(&one.spread);
	assert_int_equal(count(&one).most_on_link, 3);
	assert_int_equal(count(&one).unrouted, 0);
	close_instance(&one);
}

static void links_take_flows_by_what_they_have_to_spare(void **state)
{
	struct instance one;

	(void)state;
	open_instance(&one, 3, 3, "colouring");
	start_rings(&one, 6);
	for (int gate = 0; gate < 6; gate++) {
		ws_spread_set_track(&one.spread, gate, 0, 2.0 * RATE, 0);
		ws_spread_set_track(&one.spread, gate, 1, RATE, 2LL * RATE);
	}
	ws_spread_settle(&one.spread);
	for (int leaf = 0; leaf < 3; leaf++)
		assert_memory_equal(count(&one).on[WS_UP][leaf], ((int[]){ 4, 0, 2 }),
				    3 * sizeof(int));
	close_instance(&one);
}

static void no_two_flows_of_one_step_share_a_link(void **state)
{
	(void)state;
	for (int seed = 0; seed < 200; seed++) {
		struct instance one;
		int hosts[16];

		srand48(seed);
		open_instance(&one, 4, 4, "colouring");
		for (int i = 0; i < 16; i++) {
			int other = (int)random_below(i + 1);

			hosts[i] = other < i ? hosts[other] : 0;
			hosts[other] = host_at(&one, i / 4, i % 4);
		}
		start(&one, 0, WS_HALVING_DOUBLING, hosts, 16);
		assert_int_equal(one.jobs[0].count, 16 * 4);
		for (int step = 0; step < 4; step++) {
			int on[2][4][4] = {};

			for (int rank = 0; rank < 16; rank++) {
				const struct ws_flow *flow = ws_spread_flow(
					&one.spread, hosts[rank], hosts[rank ^ 1 << step]);

				for (int side = 0; flow && side < 2; side++)
					assert_int_equal(on[side][leaf_of(&one, flow->hosts[side])]
							   [flow->lane]++,
							 0);
			}
		}
		close_instance(&one);
	}
}

/* Each sends `bytes` to the host so many ranks on, and a fortieth comes back. */
static void observe(struct instance *one, struct ws_team *team, int stride, double bytes)
{
	struct ws_transfers seen = {};

	for (int rank = 0; rank < team->ranks; rank++) {
		int from = team->hosts[rank];
		int to = team->hosts[(rank + stride) % team->ranks];

		WS_APPEND(seen.all, seen.count,
			  (struct ws_transfer){ { from, to }, bytes * (1 + 0.05 * rank), 0 });
		WS_APPEND(seen.all, seen.count,
			  (struct ws_transfer){ { to, from }, bytes / 40, 0 });
	}
	ws_team_observe(team, &one->fabric, &seen);
	ws_transfers_free(&seen);
	seen = ws_team_transfers(team, &one->fabric, &one->jobs[0]);
	ws_transfers_free(&one->jobs[0]);
	one->jobs[0] = seen;
}

static void assert_ring(const struct instance *one, const struct ws_team *team, int stride)
{
	assert_int_equal(one->jobs[0].count, team->ranks);
	for (int rank = 0; rank < team->ranks; rank++) {
		assert_int_equal(one->jobs[0].all[rank].hosts[1],
				 team->hosts[(rank + stride) % team->ranks]);
		assert_true(one->jobs[0].all[rank].amount == RATE);
	}
}

static void what_is_seen_becomes_the_pattern(void **state)
{
	struct instance one;
	int hosts[5];

	(void)state;
	open_instance(&one, 5, 2, "colouring");
	for (int i = 0; i < 5; i++)
		hosts[i] = host_at(&one, i, 0);

	struct ws_team team = { .pattern = WS_OBSERVED, .hosts = hosts, .ranks = 5 };

	observe(&one, &team, 1, 1000);
	assert_int_equal(one.jobs[0].count, 0);
	observe(&one, &team, 2, RATE / 50.0);
	assert_ring(&one, &team, 2);
	for (int second = 0; second < 100; second++)
		observe(&one, &team, 1, 100);
	assert_ring(&one, &team, 2);
	for (int second = 0; second < 20; second++)
		observe(&one, &team, 4, RATE / 8.0);
	assert_ring(&one, &team, 4);
	team.pattern = WS_RING;
	observe(&one, &team, 4, RATE / 8.0);
	assert_ring(&one, &team, 4);
	ws_transfers_free(&team.seen);
	close_instance(&one);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mfp_keeps_its_bound),
		cmocka_unit_test(the_default_is_optimal_after_every_arrival_and_departure),
		cmocka_unit_test(flows_leave_a_failed_link_and_return),
		cmocka_unit_test(links_take_flows_by_what_they_have_to_spare),
		cmocka_unit_test(no_two_flows_of_one_step_share_a_link),
		cmocka_unit_test(what_is_seen_becomes_the_pattern),
	};

	return cmocka_run_group_tests_name("routings", tests, NULL, NULL);
}
