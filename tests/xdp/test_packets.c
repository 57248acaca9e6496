/* Packet tables: frames in, then verdicts, counters and frames out, through BPF_PROG_TEST_RUN. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <string.h>

#include "aggregator.skel.h"
#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/frames.h"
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
	enum ws_kind answer; /* if it is not the usual one */
	uint64_t gift;	     /* the first word that the parent sends */
};

struct scenario {
	const char *name;
	struct step steps[16];
	bool has_parent;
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
EDIT(other_level, header->level++)
EDIT(other_tree, header->tree++)
EDIT(other_version, header->version++)
EDIT(other_count, header->call.remaining++)
EDIT(other_type, header->call.type = WS_INT32)
EDIT(other_op, header->call.op = WS_MAX)
EDIT(unknown_type, header->call.type = WS_TYPES)
EDIT(integer_mean, header->call.op = WS_AVG)
EDIT(unknown_encoding, header->call.encoding = WS_ENCODINGS)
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

#define SEND(child_, chunk_, ...)                                                                  \
	{                                                                                          \
		.kind = WS_CONTRIBUTION, .child = (child_), .chunk = (chunk_),                     \
		.outcome = __VA_ARGS__                                                             \
	}
#define ASK(child_, chunk_, ...)                                                                   \
	{                                                                                          \
		.kind = WS_QUERY, .child = (child_), .chunk = (chunk_), .outcome = __VA_ARGS__     \
	}
#define FROM_PARENT(kind_, chunk_, ...)                                                            \
	{                                                                                          \
		.kind = (kind_), .chunk = (chunk_), .outcome = __VA_ARGS__                         \
	}
#define DIFFER .answer = WS_MISMATCH
#define PARTIAL(chunk)                                                                             \
	SEND(2, chunk, WS_STORED), SEND(0, chunk, WS_STORED),                                      \
		SEND(1, chunk, WS_FORWARDED, .word = SUM_OF(chunk))
/* Child c gives 10^c + 1000 * chunk. */
#define SUM_OF(chunk) (111 + 3000 * (chunk))
#define WHOLE(chunk)                                                                               \
	SEND(2, chunk, WS_STORED), SEND(0, chunk, WS_STORED),                                      \
		SEND(1, chunk, WS_REDUCED, .word = SUM_OF(chunk))

static const struct scenario scenarios[] = {
	{ .name = "the last arrival makes the result", { WHOLE(0), WHOLE(1), WHOLE(2) } },
	{ .name = "chunks may finish out of order",
	  { SEND(0, 0, WS_STORED), WHOLE(3), SEND(1, 0, WS_STORED),
	    SEND(2, 0, WS_REDUCED, .word = SUM_OF(0)) } },
	{ .name = "a duplicate counts once",
	  { SEND(0, 0, WS_STORED), SEND(0, 0, WS_DROP_DUPLICATE), SEND(1, 0, WS_STORED),
	    SEND(1, 0, WS_DROP_DUPLICATE), SEND(2, 0, WS_REDUCED, .word = SUM_OF(0)) } },
	{ .name = "a repeat gets the stored result, also while the next lap gathers",
	  { WHOLE(0), SEND(2, 0, WS_REPEATED, .word = SUM_OF(0)), SEND(0, RIG_SLOTS, WS_STORED),
	    SEND(1, RIG_SLOTS, WS_STORED), SEND(2, 0, WS_REPEATED, .word = SUM_OF(0)),
	    SEND(2, RIG_SLOTS, WS_REDUCED, .word = SUM_OF(RIG_SLOTS)) } },
	{ .name = "an earlier lap is stale",
	  { WHOLE(0), WHOLE(RIG_SLOTS), SEND(0, 0, WS_DROP_STALE), ASK(0, 0, WS_DROP_STALE),
	    WHOLE(2 * RIG_SLOTS) } },
	{ .name = "a chunk beyond the window is early",
	  { SEND(0, RIG_SLOTS, WS_DROP_EARLY), WHOLE(0), WHOLE(RIG_SLOTS) } },
	{ .name = "a query names who is missing",
	  { ASK(0, 0, WS_QUERIED, .word = 7), SEND(2, 0, WS_STORED),
	    ASK(2, 0, WS_QUERIED, .word = 3), SEND(0, 0, WS_STORED),
	    ASK(1, 0, WS_QUERIED, .word = 2), SEND(1, 0, WS_REDUCED, .word = SUM_OF(0)),
	    ASK(0, 0, WS_QUERIED, .word = 0) } },
	{ .name = "unequal counts are told to all, and again to a repeat",
	  { SEND(1, 0, WS_STORED, .before_seal = other_count), SEND(0, 0, WS_STORED),
	    SEND(2, 0, WS_MISMATCHED, DIFFER), SEND(0, 0, WS_REPEATED, DIFFER) } },
	{ .name = "unequal types",
	  { SEND(0, 0, WS_STORED), SEND(1, 0, WS_STORED),
	    SEND(2, 0, WS_MISMATCHED, .before_seal = other_type, DIFFER) } },
	{ .name = "unequal ops",
	  { SEND(2, 0, WS_STORED, .before_seal = other_op), SEND(1, 0, WS_STORED),
	    SEND(0, 0, WS_MISMATCHED, DIFFER) } },
	{ .name = "below a root, the partial sum goes up and the parent's result comes down",
	  { PARTIAL(0), FROM_PARENT(WS_RESULT, 0, WS_RELAYED, .gift = 9, .word = 9),
	    SEND(1, 0, WS_REPEATED, .word = 9), ASK(1, 0, WS_QUERIED, .word = 0),
	    PARTIAL(RIG_SLOTS),
	    SEND(1, 0, WS_REPEATED, .word = SUM_OF(RIG_SLOTS)) /* which every child ignores */ },
	  true },
	{ .name = "a repeat sends the partial sum up again, even after a damaged result",
	  { PARTIAL(0), FROM_PARENT(WS_RESULT, 0, WS_DROP_CHECKSUM, .on_wire = bad_payload),
	    SEND(2, 0, WS_RESENT, .word = SUM_OF(0)), SEND(0, RIG_SLOTS, WS_DROP_EARLY) },
	  true },
	{ .name = "a query goes up, and its answer comes down to the child that asked",
	  { PARTIAL(0), ASK(2, 0, WS_ASKED_UP),
	    FROM_PARENT(WS_STATUS, 0, WS_QUERIED, .child = 2, .gift = 1 << RIG_PLACE, .word = 4),
	    FROM_PARENT(WS_STATUS, 0, WS_QUERIED, .child = 2, .gift = 1, .word = ~4ULL),
	    FROM_PARENT(WS_STATUS, 0, WS_QUERIED, .child = 1, .gift = 0, .word = 0) },
	  true },
	{ .name = "a result is taken once, from the parent, and only for a sum that went up",
	  { FROM_PARENT(WS_RESULT, 0, WS_DROP_STALE), PARTIAL(0),
	    FROM_PARENT(WS_RESULT, 0, WS_DROP_NOT_MEMBER, .on_wire = stranger_ip),
	    FROM_PARENT(WS_RESULT, 0, PASSED, .on_wire = in_transit),
	    FROM_PARENT(WS_MISMATCH, 0, WS_RELAYED, DIFFER),
	    FROM_PARENT(WS_RESULT, 0, WS_DROP_DUPLICATE), SEND(0, 0, WS_REPEATED, DIFFER) },
	  true },
	{ .name = "other traffic passes untouched",
	  { SEND(0, 0, PASSED, .on_wire = arp), SEND(0, 0, PASSED, .on_wire = tcp),
	    SEND(0, 0, PASSED, .on_wire = other_port), SEND(0, 0, PASSED, .on_wire = in_transit),
	    SEND(0, 0, PASSED, .on_wire = fragment), SEND(0, 0, PASSED, .on_wire = ip_options),
	    SEND(0, 0, PASSED, .on_wire = runt), WHOLE(0) } },
	{ .name = "damaged packets change nothing",
	  { SEND(0, 0, WS_DROP_MALFORMED, .on_wire = truncated),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = ragged),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = no_payload),
	    SEND(0, 0, WS_DROP_MALFORMED, .on_wire = no_length),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = shortened),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = bad_payload),
	    SEND(0, 0, WS_DROP_CHECKSUM, .on_wire = bad_chunk),
	    SEND(0, 0, WS_DROP_VERSION, .before_seal = other_version), WHOLE(0), WHOLE(1) } },
	{ .name = "other runs and strangers change nothing and get no answer",
	  { SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = old_key),
	    SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = other_level),
	    SEND(0, 0, WS_DROP_UNKNOWN_KEY, .before_seal = other_tree),
	    { .kind = WS_HELLO, .outcome = WS_DROP_UNKNOWN_KEY, .before_seal = old_key },
	    SEND(CHILDREN, 0, WS_DROP_NOT_MEMBER),
	    SEND(0, 0, WS_DROP_NOT_MEMBER, .on_wire = stranger_ip),
	    ASK(0, 0, WS_DROP_NOT_MEMBER, .on_wire = stranger_port),
	    WHOLE(0) } },
	{ .name = "what the aggregator cannot do is refused",
	  { SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = unknown_type),
	    SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = integer_mean),
	    SEND(0, 0, WS_DROP_UNSUPPORTED, .before_seal = unknown_encoding),
	    { .kind = WS_RESULT, .outcome = WS_DROP_NOT_MEMBER },
	    WHOLE(0) } },
	{ .name = "a child's address cannot be taken over",
	  { { .kind = WS_HELLO, .child = 1, .outcome = WS_WELCOMED },
	    { .kind = WS_HELLO, .child = 1, .outcome = WS_DROP_NOT_MEMBER, .on_wire = stranger_ip },
	    { .kind = WS_HELLO, .child = 1, .outcome = PASSED, .on_wire = in_transit },
	    WHOLE(0) } },
};

static struct rig *rig;

static enum ws_kind answer_to(const struct step *step)
{
	if (step->answer)
		return step->answer;
	if (ws_answers_parent(step->outcome))
		return step->kind;
	if (step->outcome == WS_QUERIED)
		return WS_STATUS;
	return step->outcome == WS_WELCOMED ? WS_WELCOME : WS_RESULT;
}

static void assert_answer(const struct step *step, const struct rig_frame *frame, size_t bytes)
{
	bool goes_up = ws_answers_parent(step->outcome);
	bool to_all = ws_answers_all(step->outcome);
	struct ws_packet answer = frame->packet;
	uint32_t reached = 0;

	assert_int_equal(ws_intact_words(&answer, bytes - RIG_OUTER_BYTES), WORDS);
	assert_int_equal(answer.header.chunk, RIG_FIRST_CHUNK + step->chunk);
	assert_int_equal(answer.header.kind, answer_to(step));
	assert_int_equal(answer.header.level, 1 + goes_up);
	if (goes_up)
		assert_int_equal(answer.header.child, RIG_PLACE);
	if (answer.header.kind == WS_RESULT)
		assert_int_equal(answer.header.is_repeat, step->outcome == WS_REPEATED);
	if (step->outcome == WS_ASKED_UP)
		assert_int_equal(answer.header.query.trail & 0xff, step->child);
	else if (answer.header.kind != WS_MISMATCH)
		assert_int_equal(answer.payload[0], step->word);
	for (int i = 0; i < (to_all ? CHILDREN : 1); i++) {
		struct rig_frame copy = *frame;
		uint32_t link = goes_up ? WS_PARENT : step->child;

		assert_int_equal(rig_egress(rig, &copy, &bytes), XDP_PASS);
		link = to_all ? copy.eth.h_dest[5] : link;
		assert_addressed(&copy, bytes, rig_path(link));
		reached |= to_all << link % CHILDREN;
	}
	assert_int_equal(reached, to_all ? (1U << CHILDREN) - 1 : 0);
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

	if (ws_goes_down(step->kind))
		packet.payload[0] = step->gift;
	if (step->kind == WS_STATUS)
		packet.header.query.trail = step->child;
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
	struct ws_stage_counters totals;
	uint64_t results = 0;

	rig->has_parent = scenario->has_parent;
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	for (const struct step *step = scenario->steps; step->kind; step++) {
		take_step(step);
		results += ws_made_sum(step->outcome);
	}
	assert_ok(ws_loader_read_stage_counters(&rig->loader, rig->stage.index, &totals));
	assert_int_equal(totals.chunks, results);
	assert_int_equal(totals.bytes, results * WORDS * WS_WORD_BYTES);
}

/* At 1 kbit/s a packet is over half a second's worth, and a burst is 16 of them. */
static void a_reserved_rate_holds_the_first_child_back(void **state)
{
	(void)state;
	rig->has_parent = false;
	rig->limit_kbit = 1;
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	rig->limit_kbit = 0;
	take_step(&(struct step){ WS_CONTRIBUTION, 0, .outcome = WS_STORED });
	for (int i = 0; i < 17; i++)
		take_step(&(struct step){ WS_CONTRIBUTION, 0, .outcome = WS_DROP_DUPLICATE });
	take_step(&(struct step){ WS_CONTRIBUTION, 0, 1, .outcome = WS_DROP_OVER_RATE });
	take_step(&(struct step){ WS_CONTRIBUTION, 1, 1, .outcome = WS_STORED });
}

/* Kernels differ by a factor in what they count, and refuse a program at a million. */
static void the_verifier_has_room_to_spare(void **state)
{
	struct bpf_prog_info info = {};
	int program = bpf_program__fd(rig->loader.skeleton->progs.wiresum_ingress);

	(void)state;
	assert_int_equal(bpf_obj_get_info_by_fd(program, &info, &(__u32){ sizeof(info) }), 0);
	print_message("verified instructions: %u\n", info.verified_insns);
	assert_in_range(info.verified_insns, 1, 600000);
}

int main(void)
{
	struct CMUnitTest tests[WS_COUNT_OF(scenarios) + 2] = {
		[WS_COUNT_OF(scenarios)] = cmocka_unit_test(the_verifier_has_room_to_spare),
		cmocka_unit_test(a_reserved_rate_holds_the_first_child_back),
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
