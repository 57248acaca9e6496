/* Random and mangled frames that no member has sent, into a stage in the middle of a sum. */
#include <linux/bpf.h>
#include <string.h>

#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/frames.h"
#include "tests/support/rig.h"
#include "user/base/ip.h"

#define CHILDREN 3
#define ROWS 64 /* more than the stage has */

static const struct ws_call call = { .type = WS_INT64, .op = WS_SUM };
static long rounds = 100000;

struct state {
	struct ws_slot slots[ROWS];
	struct ws_claim claims[ROWS];
	struct ws_row rows[ROWS];
	struct ws_link links[WS_LINKS_PER_STAGE];
};

static void copy_state(const struct rig *rig, struct state *state)
{
	memcpy(state->slots, rig->loader.pool.slots, sizeof(state->slots));
	memcpy(state->claims, rig->loader.pool.claims, sizeof(state->claims));
	memcpy(state->rows, rig->loader.pool.rows, sizeof(state->rows));
	memcpy(state->links, rig_link(rig, 0), sizeof(state->links));
}

static int contribute(struct rig *rig, uint32_t child, struct rig_frame *frame)
{
	struct ws_packet packet = { rig_header(WS_CONTRIBUTION, child, RIG_FIRST_CHUNK, call),
				    { 1 << child } };

	ws_seal(&packet.header, packet.payload, 1);
	return rig_ingress(rig, frame, rig_frame(frame, &packet, 1));
}

static void scribble(void *data, size_t bytes, uint32_t count)
{
	while (count--)
		((uint8_t *)data)[random_below(bytes)] = random_bits();
}

/* Nearly what a member would send, but with a wrong key or from another address. */
static size_t make_up(struct rig_frame *frame)
{
	uint32_t child = random_below(CHILDREN);
	uint32_t words = 1 + random_below(random_below(2) ? 8 : WS_MAX_WORDS);
	enum ws_kind kind = 1 + random_below(WS_STATUS);
	struct ws_packet packet = { .header = rig_header(kind, child, RIG_FIRST_CHUNK, call) };
	struct ws_path path = rig_path(ws_goes_down(kind) ? WS_PARENT : child);

	scribble(&packet.header, sizeof(packet.header), random_below(3));
	scribble(packet.payload, (size_t)words * WS_WORD_BYTES, random_below(100));
	if (random_below(2))
		packet.header.key = RIG_KEY ^ 1ULL << random_below(64);
	else if (random_below(2))
		path.remote.port = 1 + random_below(1000);
	else
		path.remote.ip = ws_ipv4(0xcb007100 + random_below(256));
	path.vlan = random_below(4) ? 0 : htons(7);
	ws_seal(&packet.header, packet.payload, words);

	size_t bytes = frame_from(frame, path, &packet, ws_packet_bytes(words));

	/* These are too many to restore an address or the key by chance. */
	if (!random_below(3))
		scribble(frame, bytes, 1 + random_below(bytes));
	return random_below(8) ? bytes : ETH_HLEN + random_below(bytes - ETH_HLEN);
}

static void noise_changes_nothing_and_gets_no_answer(void **unused)
{
	static struct state before;
	static struct state after;
	struct rig *rig = rig_open(true);
	long by_verdict[XDP_REDIRECT + 1] = {};
	struct rig_frame frame;

	(void)unused;
	rig->has_parent = true;
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	assert_int_equal(contribute(rig, 0, &frame), XDP_DROP);
	copy_state(rig, &before);
	for (long round = 0; round < rounds; round++) {
		size_t bytes = make_up(&frame);
		struct rig_frame sent = frame;

		by_verdict[rig_ingress(rig, &frame, bytes)]++;
		assert_true(!memcmp(&frame, &sent, bytes));
	}
	assert_true(by_verdict[XDP_PASS] && by_verdict[XDP_DROP]);
	assert_int_equal(by_verdict[XDP_PASS] + by_verdict[XDP_DROP], rounds);
	copy_state(rig, &after);
	assert_memory_equal(&after, &before, sizeof(after));
	assert_int_equal(contribute(rig, 1, &frame), XDP_DROP);
	assert_int_equal(contribute(rig, 2, &frame), XDP_REDIRECT);
	assert_int_equal(frame.packet.payload[0], 7);
	rig_close(rig);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(noise_changes_nothing_and_gets_no_answer),
	};

	if (!strcmp(argv[argc - 1], "--emulated"))
		rounds /= 20;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
