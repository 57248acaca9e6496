/* Packet tables: frames in, then verdicts, counters and frames out, through BPF_PROG_TEST_RUN. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <string.h>

#include "aggregator.skel.h"
#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/rig.h"

#define CHILDREN 3
#define WORDS 5
#define PASSED WS_OUTCOMES /* not ours: no counter moves and no byte changes */

struct step {
	enum ws_kind kind;
	uint32_t child;
	int chunk; /* after the first */
	enum ws_outcome outcome;
	uint64_t word; /* the first of the answer's payload */
	void (*before_seal)(struct ws_header *header);
	void (*on_wire)(struct rig_frame *frame, size_t *bytes);
	bool names_next_plan;
};

struct scenario {
	const char *name;
	struct step steps[16];
};

#define EDIT(name, statement)                                                                      \
	static void name(struct ws_header *header)                                                 \
	{                                                                                          \
		statement;                                                                         \
	}
#define DAMAGE(name, statement)                                                                    \
	static void name(struct rig_frame *frame, size_t *bytes)                                   \
	{                                                                                          \
		(void)frame, (void)bytes;                                                          \
		statement;                                                                         \
	}

EDIT(old_key, header->key++)
EDIT(other_plan, header->plan++)
EDIT(other_tree, header->tree++)
EDIT(other_version, header->version++)
EDIT(other_count, header->call.remaining++)
EDIT(other_type, header->call.type = WS_INT32)
EDIT(other_op, header->call.op = WS_MAX)
EDIT(unknown_type, header->call.type = WS_TYPES)
EDIT(integer_mean, header->call.op = WS_AVG)
EDIT(unknown_encoding, header->call.encoding = WS_ENCODINGS)
EDIT(holds_next_plan, header->next_plan_ready = 1)
DAMAGE(arp, frame->eth.h_proto = htons(ETH_P_ARP))
DAMAGE(tcp, frame->ip.protocol = IPPROTO_TCP)
DAMAGE(other_port, frame->udp.dest = htons(53))
DAMAGE(in_transit, frame->ip.daddr++)
DAMAGE(fragment, frame->ip.frag_off = htons(100))
DAMAGE(ip_options, frame->ip.ihl = 6)
DAMAGE(runt, *bytes = RIG_OUTER_BYTES - 1)
DAMAGE(truncated, *bytes -= 1)
DAMAGE(ragged, frame->udp.len = htons(ntohs(frame->udp.len) - 1))
DAMAGE(no_payload, frame->udp.len = htons(sizeof(struct udphdr) + sizeof(struct ws_header)))
DAMAGE(no_length, frame->udp.len = 0)
DAMAGE(shortened, frame->udp.len = htons(ntohs(frame->udp.len) - WS_WORD_BYTES))
DAMAGE(bad_payload, frame->packet.payload[WORDS - 1] ^= 1ULL << 63)
DAMAGE(bad_chunk, frame->packet.header.chunk ^= 1)
DAMAGE(stranger_ip, frame->ip.saddr++)
DAMAGE(stranger_port, frame->udp.source++)

#define CALL_WORD(remaining, type, op) ((remaining) | 1ULL * (type) << 32 | 1ULL * (op) << 40)
#define SEND(child_, chunk_, ...)                                                                  \
	{                                                                                          \
		.kind = WS_CONTRIBUTION, .child = (child_), .chunk = (chunk_),                     \
		.outcome = __VA_ARGS__                                                             \
	}
#define ASK(child_, chunk_, ...)                                                                   \
	{                                                                                          \
		.kind = WS_QUERY, .child = (child_), .chunk = (chunk_), .outcome = __VA_ARGS__     \
	}
/* Child c gives 10^c + 1000 * chunk. */
#define SUM_OF(chunk) (111 + 3000 * (chunk))
#define WHOLE(chunk)                                                                               \
	SEND(2, chunk, WS_STORED), SEND(0, chunk, WS_STORED),                                      \
		SEND(1, chunk, WS_REDUCED, .word = SUM_OF(chunk))

static const struct scenario scenarios[] = {
	{ "the last arrival makes the result", { WHOLE(0), WHOLE(1), WHOLE(2) } },
	{ "chunks may finish out of order",
	  { SEND(0, 0, WS_STORED), WHOLE(3), SEND(1, 0, WS_STORED),
	    SEND(2, 0, WS_REDUCED, .word = SUM_OF(0)) } },
	{ "a duplicate counts once",
	  { SEND(0, 0, WS_STORED), SEND(0, 0, WS_DROP_DUPLICATE), SEND(1, 0, WS_STORED),
	    SEND(1, 0, WS_DROP_DUPLICATE), SEND(2, 0, WS_REDUCED, .word = SUM_OF(0)) } },
	{ "a repeat gets the stored result, also while the next lap gathers",
	  { WHOLE(0), SEND(2, 0, WS_REPEATED, .word = SUM_OF(0)), SEND(0, RIG_SLOTS, WS_STORED),
	    SEND(1, RIG_SLOTS, WS_STORED), SEND(2, 0, WS_REPEATED, .word = SUM_OF(0)),
	    SEND(2, RIG_SLOTS, WS_REDUCED, .word = SUM_OF(RIG_SLOTS)) } },
	{ "an earlier lap is stale",
	  { WHOLE(0), WHOLE(RIG_SLOTS), SEND(0, 0, WS_DROP_STALE), ASK(0, 0, WS_DROP_STALE),
	    WHOLE(2 * RIG_SLOTS) } },
	{ "a chunk beyond the window is early",
	  { SEND(0, RIG_SLOTS, WS_DROP_EARLY), WHOLE(0), WHOLE(RIG_SLOTS) } },
	{ "a query names who is missing",
	  { ASK(0, 0, WS_QUERIED, .word = 7), SEND(2, 0, WS_STORED),
	    ASK(2, 0, WS_QUERIED, .word = 3), SEND(0, 0, WS_STORED),
	    ASK(1, 0, WS_QUERIED, .word = 2), SEND(1, 0, WS_REDUCED, .word = SUM_OF(0)),
	    ASK(0, 0, WS_QUERIED, .word = 0) } },
	{ "unequal counts are told to all, and again to a repeat",
	  { SEND(1, 0, WS_STORED, .before_seal = other_count), SEND(0, 0, WS_STORED),
	    SEND(2, 0, WS_MISMATCHED, .word = CALL_WORD(WORDS + 1, WS_INT64, WS_SUM)),
	    SEND(0, 0, WS_REPEATED, .word = CALL_WORD(WORDS + 1, WS_INT64, WS_SUM)) } },
	{ "unequal types",
	  { SEND(0, 0, WS_STORED), SEND(1, 0, WS_STORED),
	    SEND(2, 0, WS_MISMATCHED, .before_seal = other_type,
		 .word = CALL_WORD(WORDS, WS_INT32, WS_SUM)) } },
	{ "unequal ops",
	  { SEND(2, 0, WS_STORED, .before_seal = other_op), SEND(1, 0, WS_STORED),
	    SEND(0, 0, WS_MISMATCHED, .word = CALL_WORD(WORDS, WS_INT64, WS_MAX)) } },
	{ "a result names the next plan only when every child holds it",
	  { SEND(0, 0, WS_STORED), SEND(1, 0, WS_STORED, .before_seal = holds_next_plan),
	    SEND(2, 0, WS_REDUCED, .before_seal = holds_next_plan, .word = SUM_OF(0)),
	    SEND(0, 1, WS_STORED, .before_seal = holds_next_plan),
	    SEND(1, 1, WS_STORED, .before_seal = holds_next_plan),
	    SEND(2, 1, WS_REDUCED, .before_seal = holds_next_plan, .word = SUM_OF(1),
		 .names_next_plan = true) } },
	{ "other traffic passes untouched",
	  { SEND(0, 0, PASSED, .on_wire = arp), SEND(0, 0, PASSED, .on_wire = tcp),
	    SEND(0, 0, PASSED, .on_wire = other_port), SEND(0, 0, PASSED, .on_wire = in_transit),
	    SEND(0, 0, PASSED, .on_wire = fragment), SEND(0, 0, PASSED, .on_wire = ip_options),
	    SEND(0, 0, PASSED, .on_wire = runt), WHOLE(0) } },
	{ "damaged packets change nothing",
	  { SEND(0, 0, WS_DROP_MALFORMED, .on_wire = truncated),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = ragged),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = no_payload),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = no_length),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = shortened),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = bad_payload),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = bad_chunk),
	    SEND(0, 0, WS_DROP_VERSION, .before_seal = other_version), WHOLE(0), WHOLE(1) } },
	{ "other runs and strangers change nothing and get no answer",
	  { SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = old_key),
	    SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = other_plan),
	    SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = other_tree),
	    { .kind = WS_HELLO, .outcome = WS_DROP_UNKNOWN_KEY, .before_seal = old_key },
	    SEND(CHILDREN, 0, WS_DROP_NOT_MEMBER),
	    SEND(0, 0, WS_DROP_NOT_MEMBER, .on_wire = stranger_ip),
	    ASK(0, 0, WS_DROP_NOT_MEMBER, .on_wire = stranger_port),
	    WHOLE(0) } },
	{ "what the aggregator cannot do is refused",
	  { SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = unknown_type),
	    SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = integer_mean),
	    SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = unknown_encoding),
	    { .kind = WS_RESULT, .outcome = WS_DROP_UNSUPPORTED },
	    WHOLE(0) } },
	{ "a hello gets a ticket for its path",
	  { { .kind = WS_HELLO, .child = 1, .outcome = WS_WELCOMED } } },
};

static struct rig *rig;

static uint32_t internet_sum(uint32_t sum, const void *start, size_t bytes)
{
	const uint8_t *data = start;

	for (size_t i = 0; i < bytes; i += 2)
		sum += data[i] << 8 | data[i + 1];
	return sum % 0xffff;
}

static void assert_addressed(const struct rig_frame *frame, size_t bytes, uint32_t child)
{
	const uint8_t *ip = (const uint8_t *)frame + sizeof(struct ethhdr);
	size_t udp_bytes = bytes - offsetof(struct rig_frame, udp);
	struct ws_path path = rig_path(child);

	assert_memory_equal(frame->eth.h_dest, path.remote_mac, ETH_ALEN);
	assert_memory_equal(frame->eth.h_source, path.local_mac, ETH_ALEN);
	assert_int_equal(ntohs(frame->eth.h_proto), ETH_P_IP);
	assert_int_equal(frame->ip.saddr, path.local_ip);
	assert_int_equal(frame->ip.daddr, path.remote_ip);
	assert_int_equal(ntohs(frame->ip.tot_len), bytes - sizeof(struct ethhdr));
	assert_int_equal(internet_sum(0, ip, sizeof(struct iphdr)), 0);
	assert_int_equal(ntohs(frame->udp.source), WS_AGGREGATOR_PORT);
	assert_int_equal(frame->udp.dest, path.remote_port);
	assert_int_not_equal(frame->udp.check, 0);
	/* The two addresses are the last 8 bytes before the UDP header. */
	assert_int_equal(internet_sum(IPPROTO_UDP + udp_bytes, ip + 12, 8 + udp_bytes), 0);
}

static void assert_ticket(uint64_t ticket, uint32_t child)
{
	struct ws_path path = rig_path(child);
	struct ws_greeting greeting;

	assert_ok(ws_loader_redeem_ticket(&rig->loader, ticket, &greeting));
	assert_int_equal(greeting.key, RIG_KEY);
	assert_int_equal(greeting.child, child);
	assert_memory_equal(&greeting.path, &path, sizeof(path));
	assert_int_equal(ws_loader_redeem_ticket(&rig->loader, ticket, &greeting), -EACCES);
}

static void assert_answer(const struct step *step, const struct rig_frame *frame, size_t bytes)
{
	bool to_all = step->outcome == WS_REDUCED || step->outcome == WS_MISMATCHED;
	struct ws_packet answer = frame->packet;
	uint64_t reached = 0;

	assert_int_equal(ws_intact_words(&answer, bytes - RIG_OUTER_BYTES), WORDS);
	assert_int_equal(answer.header.chunk, RIG_FIRST_CHUNK + step->chunk);
	assert_int_equal(answer.header.next_plan_ready, step->names_next_plan);
	if (step->kind == WS_HELLO) {
		assert_int_equal(answer.header.kind, WS_WELCOME);
		assert_ticket(answer.payload[0], step->child);
	} else {
		enum ws_kind sum_kind = step->word >> 32 ? WS_MISMATCH : WS_RESULT;

		assert_int_equal(answer.header.kind, step->kind == WS_QUERY ? WS_STATUS : sum_kind);
		assert_int_equal(answer.payload[0], step->word);
	}
	for (int i = 0; i < (to_all ? CHILDREN : 1); i++) {
		struct rig_frame copy = *frame;

		assert_int_equal(rig_egress(rig, &copy, bytes), XDP_PASS);
		assert_addressed(&copy, bytes, copy.eth.h_dest[5]);
		reached |= 1ULL << copy.eth.h_dest[5];
	}
	assert_int_equal(reached, to_all ? (1U << CHILDREN) - 1 : 1U << step->child);
}

static void take_step(const struct step *step)
{
	static const uint64_t gifts[] = { 1, 10, 100, 5 };
	const struct ws_call call = { .remaining = WORDS, .type = WS_INT64, .op = WS_SUM };
	struct ws_packet packet = {
		rig_header(step->kind, step->child, RIG_FIRST_CHUNK + step->chunk, call),
		{ gifts[step->child] + 1000ULL * step->chunk, random_bits(), random_bits() },
	};
	uint64_t before[WS_OUTCOMES];
	uint64_t after[WS_OUTCOMES];
	struct rig_frame sent;

	if (step->before_seal)
		step->before_seal(&packet.header);
	ws_seal(&packet.header, packet.payload, WORDS);

	size_t bytes = rig_frame(&sent, &packet, WORDS);

	if (step->on_wire)
		step->on_wire(&sent, &bytes);

	struct rig_frame frame = sent;

	assert_ok(ws_loader_read_outcomes(&rig->loader, before));

	int verdict = rig_ingress(rig, &frame, bytes);

	assert_ok(ws_loader_read_outcomes(&rig->loader, after));
	for (unsigned i = 0; i < WS_OUTCOMES; i++) {
		if (after[i] - before[i] != (i == step->outcome))
			fail_msg("wanted outcome %u, but counter %u rose by %d", step->outcome, i,
				 (int)(after[i] - before[i]));
	}
	if (step->outcome == PASSED) {
		assert_int_equal(verdict, XDP_PASS);
		assert_memory_equal(&frame, &sent, bytes);
	} else if (step->outcome == WS_STORED || step->outcome > WS_WELCOMED) {
		assert_int_equal(verdict, XDP_DROP);
	} else {
		assert_int_equal(verdict, XDP_REDIRECT);
		assert_answer(step, &frame, bytes);
	}
}

static void play(void **state)
{
	const struct scenario *scenario = *state;
	struct ws_tree_counters totals;
	uint64_t results = 0;

	rig_plant(rig, CHILDREN, RIG_SLOTS);
	for (const struct step *step = scenario->steps; step->kind; step++) {
		take_step(step);
		results += step->outcome == WS_REDUCED;
	}
	assert_ok(ws_loader_read_tree_counters(&rig->loader, rig->tree.index, &totals));
	assert_int_equal(totals.chunks, results);
	assert_int_equal(totals.bytes, results * WORDS * WS_WORD_BYTES);
}

/* Kernels differ by a factor in what they count, and refuse a program at a million. */
static void the_verifier_has_room_to_spare(void **state)
{
	struct bpf_prog_info info = {};
	int program = bpf_program__fd(rig->loader.skeleton->progs.wiresum_ingress);

	(void)state;
	assert_int_equal(bpf_obj_get_info_by_fd(program, &info, &(__u32){ sizeof(info) }), 0);
	print_message("verified instructions: %u\n", info.verified_insns);
	assert_in_range(info.verified_insns, 1, 500000);
}

int main(void)
{
	struct CMUnitTest tests[WS_COUNT_OF(scenarios) + 1] = {
		[WS_COUNT_OF(scenarios)] = cmocka_unit_test(the_verifier_has_room_to_spare),
	};

	for (size_t i = 0; i < WS_COUNT_OF(scenarios); i++)
		tests[i] = (struct CMUnitTest){ .name = scenarios[i].name,
						.test_func = play,
						.initial_state = (void *)&scenarios[i] };
	rig = rig_open(true);

	int failures = cmocka_run_group_tests_name("packet tables", tests, NULL, NULL);

	rig_close(rig);
	return failures;
}
