/* Frames of two packets, runs of zeros, lanes, and answers that leave in bundles. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include "aggregator.skel.h"
#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/frames.h"
#include "tests/support/rig.h"
#include "user/base/ip.h"

#define CHILDREN 3
#define FULL sizeof(struct ws_packet)
#define MARK 0x0123456789abcdefULL

static struct rig *rig;
static struct rig_frame frame;
static size_t bytes;

static struct ws_header header_of(enum ws_kind kind, uint32_t child, uint32_t chunk)
{
	struct ws_call call = { .remaining = 9000 - WS_MAX_WORDS * chunk, .type = WS_INT64 };

	return rig_header(kind, child, RIG_FIRST_CHUNK + chunk, call);
}

/* Child c gives 10^c + 1000 * chunk, in every word. */
static struct ws_packet contribution(uint32_t child, uint32_t chunk, uint32_t words)
{
	static const uint64_t gifts[] = { 1, 10, 100 };
	struct ws_packet packet = { header_of(WS_CONTRIBUTION, child, chunk), {} };

	for (uint32_t i = 0; i < words; i++)
		packet.payload[i] = gifts[child] + 1000ULL * chunk;
	ws_seal(&packet.header, packet.payload, words);
	return packet;
}

static int offer(struct ws_path path, const struct ws_packet *packets, size_t length)
{
	bytes = frame_from(&frame, path, packets, length);
	return rig_stamp(rig, &frame, &bytes);
}

static int send_one(uint32_t child, uint32_t chunk)
{
	struct ws_packet packet = contribution(child, chunk, WS_MAX_WORDS);

	return offer(rig_link(rig, child)->path, &packet, FULL);
}

static int send_two(uint32_t child, uint32_t chunk, uint32_t second_words)
{
	struct ws_packet packets[] = { contribution(child, chunk, WS_MAX_WORDS),
				       contribution(child, chunk + 1, second_words) };

	return offer(rig_link(rig, child)->path, packets, FULL + ws_packet_bytes(second_words));
}

static int send_zeros(uint32_t child, uint32_t chunk, struct ws_zeros zeros)
{
	struct ws_packet packet = { header_of(WS_ZEROS, child, chunk), {} };

	memcpy(packet.payload, &zeros, sizeof(zeros));
	ws_seal(&packet.header, packet.payload, WS_ZEROS_WORDS);
	return offer(rig_path(child), &packet, ws_packet_bytes(WS_ZEROS_WORDS));
}

static struct ws_zeros run_of(uint32_t chunks)
{
	return (struct ws_zeros){ 77, WS_MAX_WORDS, chunks, WS_MAX_WORDS };
}

static void assert_result(struct ws_packet packet, uint32_t words, uint32_t chunk, uint64_t sum)
{
	assert_int_equal(ws_intact_words(&packet, ws_packet_bytes(words)), words);
	assert_int_equal(packet.header.kind, WS_RESULT);
	assert_int_equal(packet.header.chunk, RIG_FIRST_CHUNK + chunk);
	for (uint32_t i = 0; i < words; i++)
		assert_int_equal(packet.payload[i], sum);
}

static void assert_broadcast(size_t payload_bytes)
{
	uint32_t reached = 0;

	assert_int_equal(bytes, RIG_OUTER_BYTES + payload_bytes);
	for (int i = 0; i < CHILDREN; i++) {
		struct rig_frame copy = frame;

		assert_int_equal(rig_egress(rig, &copy, &bytes), XDP_PASS);
		assert_addressed(&copy, bytes, rig_path(copy.eth.h_dest[5]));
		reached |= 1U << copy.eth.h_dest[5];
	}
	assert_int_equal(reached, (1 << CHILDREN) - 1);
}

static int plant(void **state)
{
	(void)state;
	rig->loader.skeleton->bss->bundle_mark = 0;
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	return 0;
}

static void two_results_leave_in_the_frame_that_finished_them(void **state)
{
	(void)state;
	assert_int_equal(send_two(0, 0, 7), XDP_DROP);
	assert_int_equal(send_two(1, 0, 7), XDP_DROP);
	assert_int_equal(send_two(2, 0, 7), XDP_REDIRECT);
	assert_result(frame.packet, WS_MAX_WORDS, 0, 111);
	assert_result(frame.second, 7, 1, 3111);
	assert_broadcast(FULL + ws_packet_bytes(7));
}

static void a_frame_that_finishes_one_chunk_is_cut_short(void **state)
{
	(void)state;
	send_two(0, 0, WS_MAX_WORDS);
	send_one(1, 1);
	assert_int_equal(send_two(2, 0, WS_MAX_WORDS), XDP_REDIRECT);
	assert_result(frame.packet, WS_MAX_WORDS, 1, 3111);
	assert_broadcast(FULL);
}

static void a_new_result_goes_rather_than_a_repeated_one(void **state)
{
	for (uint32_t fresh = 0; fresh < 2; fresh++) {
		plant(state);
		send_two(0, 0, WS_MAX_WORDS);
		send_two(1, 0, WS_MAX_WORDS);
		send_one(2, !fresh);
		assert_int_equal(send_two(2, 0, WS_MAX_WORDS), XDP_REDIRECT);
		assert_result(frame.packet, WS_MAX_WORDS, fresh, 111 + 3000 * fresh);
		assert_broadcast(FULL);
	}
}

static void damage_to_one_packet_spares_the_other(void **state)
{
	struct ws_packet packets[] = { contribution(2, 0, WS_MAX_WORDS),
				       contribution(2, 1, WS_MAX_WORDS) };

	(void)state;
	send_two(0, 0, WS_MAX_WORDS);
	send_two(1, 0, WS_MAX_WORDS);
	packets[0].payload[9]++;
	assert_int_equal(offer(rig_path(2), packets, sizeof(packets)), XDP_REDIRECT);
	assert_int_equal(bytes, RIG_OUTER_BYTES + FULL);
	assert_result(frame.packet, WS_MAX_WORDS, 1, 3111);
}

static void a_longer_frame_is_dropped(void **state)
{
	struct ws_packet packets[] = { contribution(0, 0, WS_MAX_WORDS),
				       contribution(0, 1, WS_MAX_WORDS),
				       {} };

	(void)state;
	assert_int_equal(offer(rig_path(0), packets, 2 * FULL + WS_WORD_BYTES), XDP_DROP);
	send_one(1, 0);
	assert_int_equal(send_one(2, 0), XDP_DROP);
}

/* The rows still hold the last lap's values. */
static void a_run_of_zeros_stands_for_its_contributions(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < RIG_SLOTS * CHILDREN; i++)
		send_one(i % CHILDREN, i / CHILDREN);
	for (int copies = 0; copies < 2; copies++)
		assert_int_equal(send_zeros(1, RIG_SLOTS, run_of(3)), XDP_DROP);
	for (uint32_t chunk = RIG_SLOTS; chunk < RIG_SLOTS + 3; chunk++) {
		send_one(0, chunk);
		assert_int_equal(send_one(2, chunk), XDP_REDIRECT);
		assert_result(frame.packet, WS_MAX_WORDS, chunk, 101 + 2000 * chunk);
	}
	send_one(0, RIG_SLOTS + 3);
	assert_int_equal(send_one(2, RIG_SLOTS + 3), XDP_DROP);
}

static void zeros_that_come_last_are_refused_from_there_on(void **state)
{
	(void)state;
	send_one(0, 1);
	send_one(2, 1);
	assert_int_equal(send_zeros(1, 0, run_of(3)), XDP_REDIRECT);
	assert_int_equal(frame.packet.header.kind, WS_STATUS);
	assert_int_equal(frame.packet.header.chunk, RIG_FIRST_CHUNK + 1);
	assert_int_equal(frame.packet.header.query.stamp, 77);
	assert_int_equal(frame.packet.payload[0], 1 << 1);
	assert_int_equal(send_one(1, 1), XDP_REDIRECT);
	assert_result(frame.packet, WS_MAX_WORDS, 1, 3111);
	send_one(0, 0);
	assert_int_equal(send_one(2, 0), XDP_REDIRECT);
	assert_result(frame.packet, WS_MAX_WORDS, 0, 101);
}

static void zeros_of_another_call_are_a_mismatch_and_unsound_ones_nothing(void **state)
{
	(void)state;
	send_zeros(1, 0, run_of(WS_MOST_ZEROS + 1));
	send_zeros(1, 0, (struct ws_zeros){ .chunks = 1, .words = WS_MAX_WORDS + 1 });
	send_one(0, 0);
	assert_int_equal(send_one(2, 0), XDP_DROP);
	send_zeros(1, 1, (struct ws_zeros){ .step = 1, .chunks = 2, .words = WS_MAX_WORDS });
	send_one(0, 2);
	assert_int_equal(send_one(2, 2), XDP_REDIRECT);
	assert_int_equal(frame.packet.header.kind, WS_MISMATCH);
}

static void a_lane_may_send_but_gets_no_answer(void **state)
{
	struct ws_packet packet = contribution(2, 0, WS_MAX_WORDS);
	struct ws_path lane = rig_path(2);
	struct ws_path stranger = rig_path(2);

	(void)state;
	lane.remote.port++;
	stranger.remote.ip = rig_path(9).remote.ip;
	send_one(0, 0);
	send_one(1, 0);
	assert_int_equal(offer(lane, &packet, FULL), XDP_DROP);
	rig_link(rig, 2)->has_lanes = true;
	assert_int_equal(offer(stranger, &packet, FULL), XDP_DROP);
	assert_int_equal(offer(lane, &packet, FULL), XDP_REDIRECT);
	assert_broadcast(FULL);
}

/* A test run shows the frame as it leaves for the last child. */
static void a_bundle_is_readdressed_for_each_child(void **state)
{
	for (uint32_t is_v6 = 0; is_v6 < 2; is_v6++) {
		plant(state);
		rig->loader.skeleton->bss->bundle_mark = MARK;
		for (uint32_t child = 0; child < CHILDREN; child++) {
			struct ws_link *link = rig_link(rig, child);

			link->takes_bundles = true;
			if (is_v6) {
				ws_ip_parse("2001:db8::fe", &link->path.local_ip);
				ws_ip_parse("2001:db8:ffff::ff00", &link->path.remote.ip);
				link->path.remote.ip.bytes[15] = child;
			}
			assert_int_equal(send_two(child, 0, 3),
					 child == CHILDREN - 1 ? XDP_PASS : XDP_DROP);
		}
		assert_int_equal(rig_bundles(rig, &frame, &bytes), TC_ACT_REDIRECT);
		assert_result(assert_addressed(&frame, bytes, rig_link(rig, CHILDREN - 1)->path),
			      WS_MAX_WORDS, 0, 111);
	}
}

static void tc_leaves_what_lacks_the_mark(void **state)
{
	static const uint64_t marks[][2] = { { MARK, MARK + 1 }, { 0, 0 } };
	struct ws_packet packet = contribution(0, 0, 1);

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(marks); i++) {
		rig->loader.skeleton->bss->bundle_mark = marks[i][0];
		bytes = frame_from(&frame, rig_path(0), &packet, ws_packet_bytes(1));
		memcpy(&frame, &marks[i][1], sizeof(marks[i][1]));

		struct rig_frame sent = frame;

		assert_int_equal(rig_bundles(rig, &frame, &bytes), TC_ACT_UNSPEC);
		assert_memory_equal(&frame, &sent, bytes);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, plant)
	const struct CMUnitTest tests[] = {
		TEST(two_results_leave_in_the_frame_that_finished_them),
		TEST(a_frame_that_finishes_one_chunk_is_cut_short),
		TEST(a_new_result_goes_rather_than_a_repeated_one),
		TEST(damage_to_one_packet_spares_the_other),
		TEST(a_longer_frame_is_dropped),
		TEST(a_run_of_zeros_stands_for_its_contributions),
		TEST(zeros_that_come_last_are_refused_from_there_on),
		TEST(zeros_of_another_call_are_a_mismatch_and_unsound_ones_nothing),
		TEST(a_lane_may_send_but_gets_no_answer),
		TEST(a_bundle_is_readdressed_for_each_child),
		TEST(tc_leaves_what_lacks_the_mark),
	};

	rig = rig_open(true);

	int failures = cmocka_run_group_tests_name("frames", tests, NULL, NULL);

	rig_close(rig);
	return failures;
}
