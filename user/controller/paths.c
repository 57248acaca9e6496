/* Tells the routed flows what their links can carry, and who else is on them. */
#include <math.h>
#include <stdio.h>

#include "user/base/base.h"
#include "user/controller/controller.h"

#define NOTABLE 0.1 /* of a link's capacity: a smaller change moves no flow */

void ws_paths_open(struct ws_controller *controller)
{
	struct ws_paths *paths = &controller->paths;

	ws_spread_open(&paths->spread, controller->fabric, controller->routing);

	int leaves = paths->spread.lanes.leaf_count;

	paths->addresses = ws_zeros(2 * controller->fabric->link_count, sizeof(struct ws_ip));
	paths->can_route = ws_zeros(leaves, sizeof(bool));
	paths->routes = ws_zeros(leaves, sizeof(void *));
	paths->watched = ws_zeros(leaves, sizeof(void *));
}

void ws_paths_close(struct ws_controller *controller)
{
	struct ws_paths *paths = &controller->paths;

	for (int leaf = 0; leaf < paths->spread.lanes.leaf_count; leaf++) {
		json_decref(paths->routes[leaf]);
		json_decref(paths->watched[leaf]);
	}
	free(paths->routes);
	free(paths->watched);
	free(paths->can_route);
	free(paths->addresses);
	ws_transfers_free(&paths->bytes);
	ws_spread_close(&paths->spread);
}

/* A link that no agent sees stays as it was. */
static void survey_link(struct ws_controller *controller, const struct ws_box **boxes, int link)
{
	const struct ws_fabric *fabric = controller->fabric;
	struct ws_paths *paths = &controller->paths;
	const int *nodes = fabric->links[link].nodes;
	bool is_down = false;

	if (fabric->nodes[nodes[0]].kind != WS_ROUTER ||
	    fabric->nodes[nodes[1]].kind != WS_ROUTER || fabric->links[link].is_switchable)
		return;
	for (int end = 2 * link; end < 2 * link + 2; end++) {
		if (ws_ip_is_set(&controller->end_addresses[end]))
			paths->addresses[end] = controller->end_addresses[end];
		is_down |= ws_box_has_lost(boxes[nodes[end % 2]], &paths->addresses[end]);
	}
	if ((!boxes[nodes[0]] && !boxes[nodes[1]]) || is_down == paths->spread.lanes.is_down[link])
		return;
	ws_spread_set_down(&paths->spread, link, is_down);
	ws_log("the link from", fabric->nodes[nodes[0]].name, "to %s is %s",
	       fabric->nodes[nodes[1]].name, is_down ? "down" : "up");
}

void ws_paths_survey(struct ws_controller *controller)
{
	if (!controller->fabric || controller->is_stopping)
		return;

	struct ws_paths *paths = &controller->paths;
	const struct ws_box **boxes = ws_zeros(controller->fabric->node_count, sizeof(void *));
	const struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		if (box->agent.node >= 0)
			boxes[box->agent.node] = box;
	}
	for (int link = 0; link < controller->fabric->link_count; link++)
		survey_link(controller, boxes, link);
	for (int leaf = 0; leaf < paths->spread.lanes.leaf_count; leaf++) {
		box = boxes[paths->spread.lanes.leaf_nodes[leaf]];
		paths->can_route[leaf] = box && box->routes;
	}
	free(boxes);
	paths->are_stale = true;
	ws_paths_settle(controller);
}

int ws_paths_take_carriers(struct ws_session *session, const json_t *request)
{
	if (!session->box)
		return ws_fail(EACCES, "only an agent that has enlisted has carriers");
	json_decref(session->box->dead_addresses);
	session->box->dead_addresses = json_incref(json_object_get(request, "dead"));
	ws_paths_survey(session->controller);
	return 0;
}

static void follow_track(struct ws_controller *controller, int gate, int lane, int end)
{
	struct ws_paths *paths = &controller->paths;
	const struct ws_track *track = ws_track_at(&paths->spread, gate, lane);
	bool is_open = gate % 2 == WS_DOWN ||
		       (paths->can_route[gate / 2] && ws_ip_is_set(&paths->addresses[end ^ 1]));
	double capacity_bps = ws_traffic_capacity_bps(&controller->traffic, end ^ gate % 2);
	double other_bps = controller->traffic.planned_bps[end / 2];
	double notable_bps = NOTABLE * capacity_bps;

	other_bps = other_bps < notable_bps ? 0 : other_bps;
	if (!is_open)
		ws_spread_set_track(&paths->spread, gate, lane, 0, 0);
	else if (fabs(capacity_bps - track->capacity_bps) >= notable_bps ||
		 fabs(other_bps - (double)track->other_bps) >= notable_bps)
		ws_spread_set_track(&paths->spread, gate, lane, capacity_bps, (int64_t)other_bps);
}

int ws_paths_settle(struct ws_controller *controller)
{
	struct ws_paths *paths = &controller->paths;
	struct ws_spread *spread = &paths->spread;

	if (!controller->fabric || (!paths->job_count && !paths->are_stale))
		return 0;
	ws_traffic_update(&controller->traffic, controller->traffic.now_ns);
	for (int gate = 0; gate < 2 * spread->lanes.leaf_count; gate++) {
		for (int lane = 0; lane < spread->lanes.lane_count; lane++) {
			int end = ws_lane_end(&spread->lanes, gate / 2, lane);

			if (end >= 0)
				follow_track(controller, gate, lane, end);
		}
	}
	paths->are_stale |= spread->changed_count || spread->has_new_links;

	int moved = ws_spread_settle(spread);

	if (moved && controller->routing->pins)
		fprintf(stderr, "%d routed flows move to other spines\n", moved);
	if (moved || paths->are_stale) {
		paths->are_stale = false;
		ws_itineraries_write(controller);
		ws_routes_order(controller);
	}
	return moved;
}
