/* From flows' lanes to each leaf's routes, with the detours that keep a job off a dead link. */
#include "user/base/base.h"
#include "user/controller/controller.h"
#include "user/proto/orders.h"

/* An address under a leaf. */
struct place {
	struct ws_ip ip;
	int leaf;
};

static struct place place_of(const struct ws_controller *controller, int node)
{
	return (struct place){ controller->fabric->nodes[node].address,
			       controller->paths.spread.lanes.leaf_of[node] };
}

/* The first route for two addresses stands. */
static void add_route(struct ws_paths *paths, struct place from, struct place to, int lane)
{
	struct ws_route_key key = ws_route_key(&to.ip, &from.ip);
	int end = ws_lane_end(&paths->spread.lanes, from.leaf, lane);

	if (!json_object_get(paths->routes[from.leaf], key.text))
		json_object_set_new(paths->routes[from.leaf], key.text,
				    ws_json_ip(&paths->addresses[end ^ 1]));
}

/* Answers take a flow's lane back, so a ring that runs the other way collides no more. */
static void add_flows(struct ws_controller *controller, int side)
{
	struct ws_paths *paths = &controller->paths;
	const struct ws_flow *flow;

	WS_EACH_FLOW(flow, &paths->spread) {
		struct place from = place_of(controller, flow->hosts[side]);
		struct place to = place_of(controller, flow->hosts[!side]);

		if (flow->lane != WS_NO_LANE &&
		    ws_spread_can_route(&paths->spread, from.leaf, to.leaf, flow->lane))
			add_route(paths, from, to, flow->lane);
	}
}

/* Whether the leaf has a dead link in a lane in which the other, or any if that is -1, has none. */
static bool is_hurt(const struct ws_clos *lanes, int leaf, int other)
{
	for (int lane = 0; lane < lanes->lane_count; lane++) {
		if (ws_lane_end(lanes, leaf, lane) >= 0 && !ws_lane_is_live(lanes, leaf, lane) &&
		    (other < 0 || ws_lane_is_live(lanes, other, lane)))
			return true;
	}
	return false;
}

static void add_detour(struct ws_paths *paths, struct place from, struct place to)
{
	int count = paths->spread.lanes.lane_count;
	int first = from.ip.bytes[15] + to.ip.bytes[15];

	for (int i = 0; i < count && from.leaf != to.leaf; i++) {
		int lane = (first + i) % count;

		if (ws_spread_can_route(&paths->spread, from.leaf, to.leaf, lane)) {
			add_route(paths, from, to, lane);
			return;
		}
	}
}

/* A job's short messages go between any two of its hosts. */
static void detour_job(struct ws_controller *controller, const struct ws_routed *job)
{
	const struct ws_clos *lanes = &controller->paths.spread.lanes;

	for (int k = 0; k < job->host_count; k++) {
		struct place to = place_of(controller, job->hosts[k]);

		for (int i = is_hurt(lanes, to.leaf, -1) ? job->host_count : 0; i-- > 0;) {
			struct place from = place_of(controller, job->hosts[i]);

			if (is_hurt(lanes, to.leaf, from.leaf))
				add_detour(&controller->paths, from, to);
		}
	}
}

/* Either end may be the address of the very port that is dead. */
static void detour_both_ways(struct ws_paths *paths, struct place one, struct place other)
{
	const struct ws_clos *lanes = &paths->spread.lanes;

	if (MIN(one.leaf, other.leaf) >= 0 &&
	    (is_hurt(lanes, one.leaf, -1) || is_hurt(lanes, other.leaf, -1))) {
		add_detour(paths, one, other);
		add_detour(paths, other, one);
	}
}

/* The controller must go on reaching the leaves' agents, and its box the jobs' hosts. */
static void detour_control(struct ws_controller *controller)
{
	const int *leaf_of = controller->paths.spread.lanes.leaf_of;
	struct place home = { .leaf = WS_NO_LEAF };
	const struct ws_routed *job;
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.node >= 0 && ws_same_ip(&box->agent.seen, &box->session->local_ip))
			home = place_of(controller, box->agent.node);
	}
	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.node >= 0)
			detour_both_ways(&controller->paths,
					 (struct place){ box->session->local_ip, home.leaf },
					 (struct place){ box->agent.seen,
							 leaf_of[box->agent.node] });
	}
	TAILQ_FOREACH(job, &controller->paths.jobs, link) {
		for (int i = 0; i < job->host_count; i++)
			detour_both_ways(&controller->paths, home,
					 place_of(controller, job->hosts[i]));
	}
}

static void watch(struct ws_controller *controller, const struct ws_routed *job)
{
	for (int i = 0; i < job->host_count && job->team.pattern != WS_HALVING_DOUBLING; i++) {
		struct place host = place_of(controller, job->hosts[i]);

		json_object_set_new(controller->paths.watched[host.leaf], ws_ip_text(&host.ip).text,
				    json_true());
	}
}

void ws_itineraries_write(struct ws_controller *controller)
{
	struct ws_paths *paths = &controller->paths;
	const struct ws_routed *job;

	for (int leaf = 0; leaf < paths->spread.lanes.leaf_count; leaf++) {
		json_decref(paths->routes[leaf]);
		json_decref(paths->watched[leaf]);
		paths->routes[leaf] = json_object();
		paths->watched[leaf] = json_object();
	}
	TAILQ_FOREACH(job, &paths->jobs, link)
		watch(controller, job);
	if (!controller->routing->pins || !paths->job_count)
		return;
	add_flows(controller, WS_UP);
	add_flows(controller, WS_DOWN);
	TAILQ_FOREACH(job, &paths->jobs, link)
		detour_job(controller, job);
	detour_control(controller);
}
