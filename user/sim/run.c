/* One planner's run through a scenario, in steps of one report. */
#include "user/base/base.h"
#include "user/sim/sim.h"
#include "user/telemetry/traffic.h"

#define SWITCH_NS (400 * WS_MS)	   /* from an offer to its use */
#define FULL_QUEUE_NS (20 * WS_MS) /* what a job's window puts before its narrowest link */

struct runner {
	struct ws_sender sender;
	int64_t switch_ns;
	double bits;
};

struct world {
	const struct sim_scenario *scenario;
	const struct ws_planner *planner;
	bool told;
	struct sim_outcome *outcome;
	struct ws_agent *agents;
	int agent_count;
	struct ws_ip *end_addresses;
	struct ws_traffic traffic;
	struct runner *runners;
	double *rates_bps; /* by job */
	struct ws_demand demand;
	struct ws_plan plan;
};

static int plan_for(struct world *world, struct ws_scene *scene, struct ws_footprint *footprint)
{
	const struct ws_planner *hosts_alone = &ws_planners[0];

	if (!ws_plan_job(world->planner, scene, &world->plan, footprint))
		return 0;
	world->outcome->unserved += !scene->conditions.present;
	scene->agent_count = 0;
	return ws_plan_job(hosts_alone, scene, &world->plan, footprint);
}

static int offer(struct world *world, int number)
{
	const struct sim_job *job = &world->scenario->jobs[number];
	const struct ws_fabric *fabric = &world->scenario->fabric;
	struct runner *runner = &world->runners[number];
	struct ws_sender *sender = &runner->sender;
	struct ws_scene scene = { .demand = &world->demand,
				  .agents = world->agents,
				  .agent_count = world->agent_count,
				  .conditions.end_addresses = world->end_addresses,
				  .seed = world->scenario->seed + number };

	world->demand.ranks = world->demand.member_count = job->host_count;
	for (int i = 0; i < job->host_count; i++)
		world->demand.members[i].ip = fabric->nodes[job->hosts[i]].address;

	int status = ws_scene_arrange(&scene, fabric);

	if (status)
		return status;
	ws_traffic_inform(&world->traffic, sender, &scene);
	status = plan_for(world, &scene, &sender->proposed);
	runner->switch_ns = world->traffic.now_ns;
	if (sender->in_use.tree_count) {
		struct ws_limit present = ws_footprint_limit(&sender->in_use, fabric,
							     sender->spare_bps);

		runner->switch_ns += world->told ? 0 : SWITCH_NS;
		if ((double)world->plan.rate_bps < WS_WORTH_A_CHANGE * present.rate_bps)
			ws_footprint_free(&sender->proposed);
	}
	return status;
}

static int steer(struct world *world)
{
	int status = 0;

	for (int i = 0; i < world->scenario->job_count && !status; i++) {
		struct runner *runner = &world->runners[i];
		struct ws_sender *sender = &runner->sender;
		bool is_new = !sender->in_use.tree_count;

		if (is_new ||
		    (world->planner->watches && ws_traffic_is_stale(&world->traffic, sender)))
			status = offer(world, i);
		if (sender->proposed.tree_count && world->traffic.now_ns >= runner->switch_ns) {
			ws_traffic_adopt(&world->traffic, sender);
			world->outcome->changes += !is_new;
		}
	}
	return status;
}

/* As on a real fabric, it takes an agent to count a link's load, and stamps to see its queue. */
static void measure(struct world *world, int link, struct sim_link state, double sent_bps)
{
	const struct ws_fabric *fabric = &world->scenario->fabric;
	struct ws_reading reading = { .load_bps = state.other_bps + sent_bps };

	for (int end = 2 * link; end < 2 * link + 2; end++) {
		const struct ws_node *from = &fabric->nodes[ws_node_at(fabric, end)];
		const struct ws_node *to = &fabric->nodes[ws_node_across(fabric, end)];

		reading.queue_ns = reading.load_bps > 0.999 * state.capacity_bps ? FULL_QUEUE_NS :
										   0;
		if (!to->agent || (from->kind == WS_ROUTER && !from->agent))
			reading.queue_ns = WS_UNKNOWN_NS;
		if (from->agent || to->agent)
			ws_traffic_read(&world->traffic, end, reading);
	}
}

static void tell_the_truth(struct world *world)
{
	struct ws_traffic *traffic = &world->traffic;

	ws_traffic_update(traffic, traffic->now_ns);
	for (int end = 0; end < 2 * traffic->fabric->link_count; end++) {
		struct sim_link state = sim_link_at(world->scenario, end / 2, traffic->now_ns);

		traffic->meters[end] = (struct ws_meter){
			.capacity_bps = state.capacity_bps - state.other_bps, .doubt_ns = WS_NEVER
		};
	}
}

static void send_for_a_step(struct world *world, int64_t now_ns)
{
	const struct sim_scenario *scenario = world->scenario;
	const struct ws_footprint **plans = ws_zeros(scenario->job_count, sizeof(void *));
	int links = scenario->fabric.link_count;
	double *room_bps = ws_zeros(links, sizeof(*room_bps));
	double *sent_bps = ws_zeros(links, sizeof(*sent_bps));

	for (int link = 0; link < links; link++) {
		struct sim_link state = sim_link_at(scenario, link, now_ns);

		room_bps[link] = state.capacity_bps - state.other_bps;
	}
	for (int i = 0; i < scenario->job_count; i++)
		plans[i] = &world->runners[i].sender.in_use;
	sim_share(plans, scenario->job_count, room_bps, links, world->rates_bps, sent_bps);
	for (int i = 0; i < scenario->job_count; i++) {
		double tree_bps[WS_MAX_TREES];

		for (int tree = 0; tree < plans[i]->tree_count; tree++)
			tree_bps[tree] = world->rates_bps[i] * plans[i]->shares[tree];
		ws_sender_report(&world->runners[i].sender, tree_bps, 1);
		world->runners[i].bits += world->rates_bps[i] * WS_REPORT_NS / WS_SECOND;
	}
	ws_traffic_update(&world->traffic, now_ns + WS_REPORT_NS);
	for (int link = 0; link < links && !world->told; link++)
		measure(world, link, sim_link_at(scenario, link, now_ns), sent_bps[link]);
	free(sent_bps);
	free(room_bps);
	free(plans);
}

static void populate(struct world *world)
{
	const struct ws_fabric *fabric = &world->scenario->fabric;

	for (int node = 0; node < fabric->node_count; node++) {
		if (fabric->nodes[node].agent)
			WS_APPEND(world->agents, world->agent_count,
				  (struct ws_agent){
					  .id = node, .xdp = true, .routes = true, .node = node });
	}
	world->end_addresses = ws_zeros(2 * fabric->link_count, sizeof(*world->end_addresses));
	for (int end = 0; end < 2 * fabric->link_count; end++) {
		if (fabric->nodes[ws_node_at(fabric, end)].kind != WS_SWITCH)
			world->end_addresses[end] = ws_ipv4(1 + fabric->node_count + end);
	}
	ws_traffic_open(&world->traffic, fabric);
	world->runners = ws_zeros(world->scenario->job_count, sizeof(*world->runners));
	world->rates_bps = ws_zeros(world->scenario->job_count, sizeof(*world->rates_bps));
	for (int i = 0; i < world->scenario->job_count; i++)
		ws_traffic_join(&world->traffic, &world->runners[i].sender);
}

static void wind_up(struct world *world)
{
	const struct sim_scenario *scenario = world->scenario;
	double seconds = (double)world->traffic.now_ns / WS_SECOND;

	for (int i = 0; i < scenario->job_count; i++) {
		world->outcome->call_seconds += (double)scenario->call_bytes *
						SIM_WIRE_BITS_PER_BYTE / world->runners[i].bits *
						seconds / scenario->job_count;
		world->outcome->last_bps += world->rates_bps[i] / scenario->job_count;
		ws_traffic_leave(&world->traffic, &world->runners[i].sender);
	}
	ws_traffic_close(&world->traffic);
	free(world->rates_bps);
	free(world->runners);
	free(world->end_addresses);
	free(world->agents);
}

int sim_run(const struct sim_scenario *scenario, const struct ws_planner *planner, bool told,
	    struct sim_outcome *outcome)
{
	struct world *world = ws_zeros(1, sizeof(*world));
	int status = 0;

	*outcome = (struct sim_outcome){};
	world->scenario = scenario;
	world->planner = planner;
	world->told = told;
	world->outcome = outcome;
	populate(world);
	for (int64_t now_ns = 0; now_ns < scenario->duration_ns && !status;
	     now_ns += WS_REPORT_NS) {
		int64_t began_ns = ws_now_ns();

		if (told)
			tell_the_truth(world);
		status = steer(world);
		if (!now_ns)
			outcome->planning_seconds = (double)(ws_now_ns() - began_ns) / WS_SECOND;
		if (!status)
			send_for_a_step(world, now_ns);
	}
	wind_up(world);
	free(world);
	return status;
}
