/*
 * Lowers a high link by swapping two lanes along a chain of flows: one moves over, pushes another
 * back at its far gate, and so on to a gate that has room. No gate's higher link of the two rises
 * to where the first was. With equal flows and links such a chain exists whenever two links of a
 * gate differ by two flows, so each gate ends up even: an optimal edge colouring.
 */
#include <limits.h>

#include "user/base/base.h"
#include "user/plan/routings.h"

#define RELIEFS_PER_FLOW 16 /* far more than are ever of use */

/* In flows that are looked at. Past that, only those at their hosts' full rate simply move over. */
#define PATIENCE 20000
#define PATIENCE_PER_FLOW 200 /* that has changed */

/*
 * Short chains come first, so that few flows move. Each must gain a part of the link's height, and
 * only if that is overloaded; half of a flow at its hosts' full rate is always enough.
 */
static const struct effort {
	int longest;
	double least_gain;
} efforts[] = { { 1, 0.01 }, { 3, 0.02 }, { 12, 0.05 }, { INT_MAX, 0.15 } };

/* A flow that is to move to the other lane, and the gate at which that has yet to be made good. */
struct push {
	struct ws_flow *flow;
	int gate;
	int cause; /* the push before it in the chain, or -1 */
	int length;
};

struct search {
	struct ws_spread *spread;
	int lane_sum; /* of the two */
	const struct effort *effort;
	int64_t patience;
	int root; /* the gate of the high link */
	double ceiling;
	struct push *pushes;
	int count;
	unsigned *marks; /* by gate */
	unsigned mark;
};

static struct ws_track *track_ahead(const struct search *search, int gate,
				    const struct ws_flow *flow)
{
	return ws_track_at(search->spread, gate, search->lane_sum - flow->lane);
}

/* Whether a gate can bear it if one flow moves over, and another or NULL moves back. */
static bool bears(const struct search *search, int gate, const struct ws_flow *over,
		  const struct ws_flow *back)
{
	const struct ws_track *from = ws_track_at(search->spread, gate, over->lane);
	const struct ws_track *to = track_ahead(search, gate, over);
	int side = gate % 2;
	int64_t from_bps = -ws_flow_weight(over, from, side, NULL);
	int64_t to_bps = ws_flow_weight(over, to, side, back);
	double ceiling = search->ceiling;

	if (back) {
		from_bps += ws_flow_weight(back, from, side, over);
		to_bps -= ws_flow_weight(back, to, side, NULL);
	}
	if (gate != search->root)
		ceiling = MAX(ceiling, MAX(ws_track_height(from, 0), ws_track_height(to, 0)));
	return MAX(ws_track_height(from, from_bps), ws_track_height(to, to_bps)) <= ceiling;
}

static int add_push(struct search *search, struct ws_flow *flow, int gate, int cause)
{
	search->marks[gate] = search->mark;
	search->pushes[search->count] = (struct push){
		flow, gate, cause, cause < 0 ? 1 : search->pushes[cause].length + 1
	};
	return search->count++;
}

/*
 * Finds the shortest chain that goes on from the latest push, and returns its last push or -1.
 * With `opening`, the flow that left the root, it may also end there.
 */
static int find_chain(struct search *search, const struct ws_flow *opening)
{
	for (int i = search->count - 1; i < search->count; i++) {
		struct push push = search->pushes[i];
		int side = push.gate % 2;
		struct ws_flow *back;

		if (bears(search, push.gate, push.flow, NULL))
			return i;
		if (push.length >= search->effort->longest)
			continue;
		LIST_FOREACH(back, &track_ahead(search, push.gate, push.flow)->flows,
			     on_track[side]) {
			int next = back->gates[!side];
			bool closes = opening && next == search->root;

			search->patience--;
			if ((closes ? !bears(search, next, opening, back) :
				      search->marks[next] == search->mark) ||
			    !bears(search, push.gate, push.flow, back) ||
			    !ws_flow_can_take(search->spread, back, push.flow->lane))
				continue;
			add_push(search, back, next, i);
			if (closes)
				return search->count - 1;
		}
	}
	return -1;
}

static void move_chain(struct search *search, int last, bool with_first)
{
	for (int i = last; i >= 0; i = search->pushes[i].cause) {
		struct ws_flow *flow = search->pushes[i].flow;

		if (with_first || search->pushes[i].cause >= 0)
			ws_flow_move(search->spread, flow, search->lane_sum - flow->lane);
	}
}

static bool has_partner(const struct search *search, const struct ws_flow *flow)
{
	const struct ws_flow *back;

	LIST_FOREACH(back, &track_ahead(search, search->root, flow)->flows,
		     on_track[search->root % 2]) {
		if (bears(search, search->root, flow, back))
			return true;
	}
	return false;
}

/* Where the root cannot take the flow as it is, a second chain starts there with a smaller one. */
static bool try_moving(struct search *search, struct ws_flow *flow)
{
	int root = search->root;
	bool is_plain = bears(search, root, flow, NULL);

	search->patience--;
	if (!is_plain && (search->patience <= 0 || !has_partner(search, flow)))
		return false;
	search->count = 0;
	search->marks[root] = ++search->mark;
	add_push(search, flow, flow->gates[!(root % 2)], -1);

	int first = find_chain(search, flow);
	int second = -1;

	if (first < 0)
		return false;
	if (!is_plain && search->pushes[first].gate != root) {
		search->mark++;
		for (int i = first; i >= 0; i = search->pushes[i].cause)
			search->marks[search->pushes[i].gate] = search->mark;
		add_push(search, flow, root, -1);
		second = find_chain(search, NULL);
		if (second < 0)
			return false;
	}
	move_chain(search, second, false);
	move_chain(search, first, true);
	return true;
}

static bool relieve(struct search *search, int lane)
{
	struct ws_spread *spread = search->spread;
	const struct ws_track *track = ws_track_at(spread, search->root, lane);
	struct ws_flow *flow;

	LIST_FOREACH(flow, &track->flows, on_track[search->root % 2]) {
		double height = ws_track_height(track, 0);

		if (search->patience <= 0 && flow->bps < flow->most_bps)
			continue;
		search->ceiling = MAX(height > 1 && search->patience > 0 ?
					      (1 - search->effort->least_gain) * height :
					      0,
				      ws_track_height(track, -flow->most_bps / 2));
		for (int other = 0; other < spread->lanes.lane_count; other++) {
			const struct ws_track *ahead = ws_track_at(spread, search->root, other);

			search->lane_sum = lane + other;
			if (ahead->capacity_bps > 0 &&
			    ws_track_height(ahead, 0) < search->ceiling &&
			    ws_flow_can_take(spread, flow, other) && try_moving(search, flow))
				return true;
		}
	}
	return false;
}

static bool relieve_gate(struct search *search)
{
	for (search->effort = efforts; search->effort < efforts + WS_COUNT_OF(efforts);
	     search->effort++) {
		for (int lane = 0; lane < search->spread->lanes.lane_count; lane++) {
			if (relieve(search, lane))
				return true;
		}
	}
	return false;
}

void ws_recolour(struct ws_spread *spread, int changes)
{
	int gates = 2 * spread->lanes.leaf_count;
	struct search search = { .spread = spread,
				 .patience = PATIENCE + (int64_t)PATIENCE_PER_FLOW * changes,
				 .pushes = ws_zeros(2 * gates + 2, sizeof(struct push)),
				 .marks = ws_zeros(gates, sizeof(unsigned)) };
	int64_t reliefs = (int64_t)RELIEFS_PER_FLOW * spread->flow_count;

	while (reliefs && (search.root = ws_spread_take_stirred(spread)) >= 0)
		reliefs -= relieve_gate(&search);
	free(search.marks);
	free(search.pushes);
}
