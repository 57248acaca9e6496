/* Relays the crew's events, and changes plans at random moments to trees of random shapes. */
#include "bpf/link.h"
#include "tests/schedules/world.h"
#include "user/base/base.h"
#include "user/proto/plans.h"

enum shape { ON_HOSTS, ON_AN_AGENT, ON_BOTH, ON_TWO_LEVELS, SHAPES };

static struct {
	int64_t number; /* of the latest plan */
	bool is_on_trial;
	bool wants_another;
	int greeted;
	int mishaps_left;
	double mishap_chance;
} captain;

static void post(struct node *to, json_t *event)
{
	const struct parcel *last = TAILQ_LAST(&to->events, parcels);
	struct parcel *parcel = ws_zeros(1, sizeof(*parcel));

	parcel->due_ns = world.now_ns + (WS_US << roll(12));
	parcel->due_ns = MAX(parcel->due_ns, last ? last->due_ns : 0);
	parcel->event = json_incref(event);
	TAILQ_INSERT_TAIL(&to->events, parcel, link);
}

static void broadcast(int from, const char *name, json_t *fields)
{
	const json_t *list = json_object_get(fields, "to");

	json_object_update_new(fields, json_pack("{ss si}", "event", name, "rank", from));
	for (size_t i = 0; i < (list ? json_array_size(list) : (size_t)world.ranks); i++) {
		size_t to = list ? (size_t)json_integer_value(json_array_get(list, i)) : i;

		if (to < (size_t)world.ranks)
			post(&world.nodes[to], fields);
	}
	json_decref(fields);
}

static void take_report(const char *name, const json_t *report)
{
	bool is_trouble = !strcmp(name, "trouble");

	if (ws_number_in(report, "number") != captain.number ||
	    !(is_trouble || captain.is_on_trial))
		return;
	if (is_trouble) {
		captain.wants_another = true;
	} else if (ws_status_of(report)) {
		broadcast(0, "forget", json_object());
		captain.is_on_trial = false;
		captain.wants_another = true;
		captain.greeted = 0;
	} else if (++captain.greeted == world.ranks) {
		broadcast(0, "switch", json_pack("{si}", "words", world.words));
		captain.is_on_trial = false;
	}
}

void ws_crew_tell(struct ws_crew *crew, const char *event, json_t *fields)
{
	if (strcmp(event, "greeted") != 0 && strcmp(event, "trouble") != 0) {
		broadcast(crew->rank, event, fields ?: json_object());
		return;
	}
	take_report(event, fields);
	json_decref(fields);
}

void ws_crew_tell_one(struct ws_crew *crew, int64_t rank, const char *event, json_t *fields)
{
	json_object_set_new(fields, "to", json_pack("[I]", (json_int_t)rank));
	ws_crew_tell(crew, event, fields);
}

json_t *ws_crew_next(struct ws_crew *crew)
{
	struct parcels *events = &world.nodes[crew->rank].events;
	struct parcel *parcel = TAILQ_FIRST(events);

	if (!parcel || parcel->due_ns > world.now_ns)
		return NULL;

	json_t *event = parcel->event;

	TAILQ_REMOVE(events, parcel, link);
	free(parcel);
	return event;
}

void ws_crew_relay(struct ws_crew *crew)
{
	(void)crew;
}

void ws_crew_close(struct ws_crew *crew)
{
	(void)crew;
}

static struct ws_ip agent_ip(int number)
{
	return ws_ipv4(0x0a000100 + number);
}

/* A root, and perhaps two agents below it that share the members. */
static void plant_agents(struct ws_tree *tree, int members, bool has_leaves)
{
	enum ws_site_kind kind = roll(2) ? WS_IN_XDP : WS_IN_AGENT;

	tree->site_count = has_leaves ? 3 : 1;
	for (int site = 0; site < tree->site_count; site++)
		tree->sites[site] =
			(struct ws_site){ kind, world.node_count + site,
					  .up = { site ? 0 : -1, agent_ip(world.node_count) } };
	for (int member = 0; member < members; member++) {
		int site = has_leaves ? 1 + member % 2 : 0;

		tree->first[member] = (struct ws_hop){ site, agent_ip(world.node_count + site) };
	}
}

static void start_agents(const struct ws_plan *plan, const struct ws_roster *roster)
{
	const struct ws_tree *tree = plan->trees;

	for (int site = 0; site < tree->site_count && tree->sites[0].kind != WS_IN_RANK; site++) {
		struct ws_standing standing = ws_site_standing(tree, &roster->demand, site);
		struct ws_stage stage = ws_stage_for(tree, &roster->demand, standing, site > 0);
		struct ws_stage_key key = { plan->key, 0, standing.level };
		struct ws_endpoint parent = { .ip = tree->sites[site].up.ip,
					      .port = WS_AGGREGATOR_PORT };
		struct node *agent = world_add_node((struct ws_endpoint){
			.ip = agent_ip(world.node_count), .port = WS_AGGREGATOR_PORT });

		wires_open(&agent->udp, agent);
		agent->is_xdp = tree->sites[site].kind == WS_IN_XDP;
		agent->station = ws_station_new(&agent->udp);

		struct ws_link *link = ws_station_add(agent->station, &key, &stage, &parent);

		if (site)
			agent->uplink = (struct ws_uplink){ link,
							    ws_hello_from(&key, standing.place),
							    .words = world.words };
	}
}

static void propose(void)
{
	static struct ws_plan plan;
	const struct ws_roster *roster = &world.nodes[0].comm->roster;
	int members = roster->demand.member_count;
	enum shape shape = world.node_count + 3 <= MOST_NODES ? roll(SHAPES) : ON_HOSTS;

	ws_plan_on_hosts(&roster->demand, &plan);
	if (shape != ON_HOSTS)
		plant_agents(plan.trees, members, shape == ON_TWO_LEVELS && members > 1);
	plan.tree_count = shape == ON_AN_AGENT ? 1 : plan.tree_count;
	plan.key = ws_roll(&world.dice);
	plan.turn = 1 << roll(10);
	for (int i = 0; i < plan.tree_count; i++) {
		plan.trees[i].slots = 1 + roll(roll(4) ? 8 : 64);
		plan.trees[i].weight >>= shape == ON_BOTH ? roll(4) : 0;
	}
	start_agents(&plan, roster);
	captain.is_on_trial = true;
	captain.wants_another = false;
	captain.greeted = 0;
	world.tally.plans++;
	broadcast(0, "plan",
		  json_pack("{so sI}", "plan", ws_plan_to_json(&plan, &roster->demand), "number",
			    (json_int_t)++captain.number));
}

void captain_start(void)
{
	captain.number = 0;
	captain.mishaps_left = (int)roll(4);
	captain.mishap_chance = 1.0 / (8 << roll(6));
	propose();
}

void captain_step(void)
{
	const struct ws_course *course = world.nodes[0].comm->course;
	bool is_switching = captain.greeted == world.ranks &&
			    !(course && course->number == captain.number);

	if (course && captain.mishaps_left && happens(captain.mishap_chance)) {
		struct node *last = &world.nodes[world.node_count - 1];
		struct node *victim = last - roll(2);

		captain.mishaps_left--;
		if (victim->station && roll(2)) {
			victim->stopped_until_ns = WS_NEVER;
			world.tally.crashes++;
		} else {
			captain.wants_another = true;
		}
	}
	if (captain.wants_another && !captain.is_on_trial && !is_switching)
		propose();
}
