#include "tests/schedules/world.h"

#include "bpf/checksum.h"

#define START_NS (1000 * WS_SECOND)
#define PATIENCE_NS (300 * WS_SECOND) /* since any rank last retired a chunk */
#define GREETING_PAUSE_NS (5 * WS_MS)
#define ZERO_RUN 100 /* values */

struct world world;

/* The linker sends the library's questions about the time here. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) /* NOLINT(bugprone-reserved-*) */
{
	(void)clock;
	*now = ws_timespec(world.now_ns);
	return 0;
}

struct node *world_add_node(struct ws_endpoint address)
{
	struct node *node = &world.nodes[world.node_count++];

	*node = (struct node){ .address = address,
			       .wake = { .at_ns = world.now_ns, .on_packet = true } };
	TAILQ_INIT(&node->packets);
	TAILQ_INIT(&node->events);
	return node;
}

static void add_rank(const json_t *introductions)
{
	struct wiresum_comm *comm = ws_zeros(1, sizeof(*comm));
	int rank = world.node_count;

	ws_roster_read(&comm->roster, introductions);

	struct node *node = world_add_node(comm->roster.ranks[rank].udp);

	node->comm = comm;
	comm->crew = (struct ws_crew){ .rank = rank, .ranks = world.ranks };
	comm->caller_bell = -1;
	comm->stream.frozen = true;
	STAILQ_INIT(&comm->stream.requests);
	wires_open(&comm->stream.udp, node);
}

static double draw_chance(void)
{
	return roll(4) ? 0.3 / (1 << roll(6)) : 0;
}

void world_open(uint64_t seed)
{
	json_t *introductions = json_array();

	world = (struct world){ .dice.state = seed, .now_ns = START_NS, .progress_ns = START_NS };
	world.faults.loss = MAX(draw_chance(), 0.02);
	world.faults.duplicate = draw_chance();
	world.faults.delay = draw_chance();
	world.faults.damage = draw_chance() / 2;
	world.faults.forgery = draw_chance() / 2;
	world.faults.lane_loss = !roll(4);
	world.ranks = 2 + (int)roll(1 + roll(MOST_RANKS - 1));
	world.call_count = 1 + (int)roll(MOST_CALLS);

	uint32_t words = world.words = 1 + roll(roll(8) ? 8 : WS_MAX_WORDS);

	for (struct call *call = world.calls; call < world.calls + world.call_count; call++) {
		call->type = roll(2) ? WS_INT32 : WS_FLOAT32;
		call->count = roll(2 * words * (roll(12) ? 12 : 200));
		call->has_zeros = roll(2);
		call->has_own_zeros = roll(2);
	}
	for (int rank = 0; rank < world.ranks; rank++) {
		int host = roll(4) ? rank : 0;
		struct ws_ip ip = ws_ipv4(0x0a000001 + host);

		json_array_append_new(introductions,
				      json_pack("{si so so si si}", "host", host, "address",
						ws_json_ip(&ip), "seen", ws_json_ip(&ip), "port",
						5000 + rank, "mtu", 28 + ws_packet_bytes(words)));
	}
	while (world.node_count < world.ranks)
		add_rank(introductions);
	json_decref(introductions);
	captain_start();
}

/* Small whole numbers, so that every tree gives the same sum. */
static int32_t value_of(int rank, int call, size_t i)
{
	if (world.calls[call].has_zeros && ws_mix(call + 1, i / ZERO_RUN) % 3)
		return 0;
	if (world.calls[call].has_own_zeros && ws_mix(rank + 1, i / (7 * world.words)) % 2)
		return 0;
	return (int32_t)(ws_mix(ws_mix(rank + 1, call), i) >> 48) - (1 << 15);
}

static uint32_t bits_of(enum ws_type type, int32_t value)
{
	union {
		float value;
		uint32_t bits;
	} real = { (float)value };

	return type == WS_FLOAT32 ? real.bits : (uint32_t)value;
}

/* In place, and perhaps before the last has ended. */
static void make_call(struct node *node)
{
	struct wiresum_comm *comm = node->comm;
	int number = node->calls_made++;
	struct call call = world.calls[number];
	uint32_t *values = ws_zeros(call.count, sizeof(*values));

	for (size_t i = 0; i < call.count; i++)
		values[i] = bits_of(call.type, value_of(comm->crew.rank, number, i));
	node->requests[number] = (struct wiresum_request){
		.comm = comm,
		.number = comm->calls_started++,
		.tensor = { (char *)values, (char *)values, .bytes = call.count * sizeof(*values) },
		.type = call.type,
		.started_ns = world.now_ns,
		.deadline_ns = WS_NEVER,
	};
	comm->stream.now_ns = world.now_ns;
	ws_stream_submit(&comm->stream, &node->requests[number]);
	node->call_ns = world.now_ns + (WS_US << roll(14));
}

static bool has_call_to_make(const struct node *node)
{
	return node->comm && node->comm->course && !node->comm->status &&
	       node->calls_made < world.call_count;
}

static int64_t due_ns(const struct node *node)
{
	int64_t at_ns = MIN(node->wake.at_ns, has_call_to_make(node) ? node->call_ns : WS_NEVER);

	if (node->wake.on_packet && !TAILQ_EMPTY(&node->packets))
		at_ns = MIN(at_ns, TAILQ_FIRST(&node->packets)->due_ns);
	if (!TAILQ_EMPTY(&node->events))
		at_ns = MIN(at_ns, TAILQ_FIRST(&node->events)->due_ns);
	return MAX(at_ns, node->stopped_until_ns);
}

static void run_agent(struct node *agent)
{
	ws_udp_receive(&agent->udp, agent->is_xdp ? xdp_take : ws_station_take, agent->station);
	ws_station_flush(agent->station);
	if (agent->wake.at_ns > world.now_ns)
		return;
	agent->wake.at_ns = WS_NEVER;
	if (agent->uplink.link && !ws_uplink_is_ready(&agent->uplink)) {
		ws_uplink_greet(&agent->uplink, &agent->udp);
		agent->wake.at_ns = world.now_ns + GREETING_PAUSE_NS;
	}
}

static void run_rank(struct node *node)
{
	uint64_t head = node->comm->stream.head;

	ws_comm_take_events(node->comm);
	if (has_call_to_make(node) && node->call_ns <= world.now_ns)
		make_call(node);
	node->wake = ws_comm_step(node->comm);
	if (node->comm->stream.head != head)
		world.progress_ns = world.now_ns;
	if (happens(0.002))
		node->stopped_until_ns = world.now_ns + (WS_US << roll(21));
}

static bool is_through(const struct node *node)
{
	return node->comm->status ||
	       (node->calls_made == world.call_count && node->requests[world.call_count - 1].done);
}

bool world_step(void)
{
	struct node *next = world.nodes;
	int through = 0;

	captain_step();
	for (struct node *node = world.nodes; node < world.nodes + world.node_count; node++) {
		next = due_ns(node) < due_ns(next) ? node : next;
		through += node->comm && is_through(node);
	}
	if (through == world.ranks || due_ns(next) > world.progress_ns + PATIENCE_NS)
		return false;
	world.now_ns = MAX(due_ns(next), world.now_ns + WS_US);
	if (next->comm)
		run_rank(next);
	else
		run_agent(next);
	return true;
}

static bool is_right(const struct wiresum_request *request, int call)
{
	for (size_t i = 0; i < world.calls[call].count; i++) {
		int32_t sum = 0;

		for (int rank = 0; rank < world.ranks; rank++)
			sum += value_of(rank, call, i);
		if (((uint32_t *)request->tensor.output)[i] != bits_of(request->type, sum))
			return false;
	}
	return true;
}

const char *world_verdict(void)
{
	for (const struct node *node = world.nodes; node < world.nodes + world.ranks; node++) {
		if (node->comm->status)
			return node->comm->message;
		if (!is_through(node))
			return "a call never ended";
		for (int call = 0; call < world.call_count; call++) {
			if (!is_right(&node->requests[call], call))
				return "a sum is wrong";
		}
	}
	return NULL;
}

void world_close(void)
{
	for (struct node *node = world.nodes; node < world.nodes + world.node_count; node++) {
		for (int call = 0; call < node->calls_made; call++) {
			free(node->requests[call].tensor.output);
			free(node->requests[call].message);
		}
		if (node->comm)
			ws_comm_close(node->comm);
		free(node->comm);
		ws_station_free(node->station);
		parcels_free(&node->packets);
		parcels_free(&node->events);
	}
}
