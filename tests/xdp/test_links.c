/* How children join a stage, over IPv4 and IPv6, with and without VLAN tags. */
#include <arpa/inet.h>
#include <linux/bpf.h>

#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/frames.h"
#include "tests/support/rig.h"
#include "user/base/ip.h"

#define CHILDREN 5
#define WORDS 7
#define HIDDEN_TAG 4 /* the child whose NIC takes its tag off */

static const struct ws_call call = { .type = WS_INT64, .op = WS_SUM };
static struct rig *rig;

static struct ws_path path_of(uint32_t child)
{
	struct ws_path path = rig_path(child);

	if (child & 1) {
		ws_ip_parse("2001:db8::fe", &path.local_ip);
		ws_ip_parse("2001:db8:ffff::ff00", &path.remote.ip);
		path.remote.ip.bytes[15] = child;
	}
	if (child == HIDDEN_TAG)
		path.local_ip = ws_ipv4(0xc6336401);
	path.vlan = child >= 2 ? htons(100 + child) : 0;
	return path;
}

static int offer(struct rig_frame *frame, size_t *bytes, struct ws_path path, enum ws_kind kind,
		 uint32_t child, uint64_t word)
{
	struct ws_packet packet = { rig_header(kind, child, rig->next_chunk, call), { word } };

	ws_seal(&packet.header, packet.payload, WORDS);
	path.vlan = child == HIDDEN_TAG ? 0 : path.vlan;
	*bytes = frame_from(frame, path, &packet, ws_packet_bytes(WORDS));
	return rig_ingress(rig, frame, *bytes);
}

/* Returns the ticket. */
static uint64_t hello(struct ws_path path, uint32_t child, uint64_t ticket,
		      enum ws_link_state wanted)
{
	struct rig_frame frame;
	size_t bytes;

	assert_int_equal(offer(&frame, &bytes, path, WS_HELLO, child, ticket), XDP_REDIRECT);
	assert_int_equal(rig_egress(rig, &frame, &bytes), XDP_PASS);

	struct ws_packet welcome = assert_addressed(&frame, bytes, path);

	assert_int_equal(welcome.header.terms.link_state, wanted);
	return welcome.payload[0];
}

static int plant(void **state)
{
	(void)state;
	rig_plant(rig, CHILDREN, RIG_SLOTS);
	for (uint32_t child = 0; child < CHILDREN; child++) {
		struct ws_path path = path_of(child);

		*rig_link(rig, child) = (struct ws_link){};
		assert_ok(ws_loader_add_address(&rig->loader, &path.local_ip,
						child == HIDDEN_TAG ? ntohs(path.vlan) : 0));
	}
	return 0;
}

static void a_ticket_proves_only_the_address_that_it_went_to(void **state)
{
	struct ws_path victim = path_of(1);
	struct rig_frame frame;
	size_t bytes;
	uint64_t ticket = hello(path_of(0), 0, 0, WS_LINK_OFFERED);

	(void)state;
	hello(path_of(0), 0, ticket + 1, WS_LINK_OFFERED);
	assert_int_not_equal(hello(victim, 0, ticket, WS_LINK_OFFERED), ticket);
	hello(victim, 0, ticket, WS_LINK_OFFERED);
	assert_int_equal(offer(&frame, &bytes, victim, WS_QUERY, 0, 0), XDP_DROP);
	assert_false(ws_links_can_open(&rig->loader.pool, &rig->stage));
}

static void each_child_gets_the_result_in_its_own_shape(void **state)
{
	(void)state;
	for (uint32_t child = 0; child < CHILDREN; child++)
		hello(path_of(child), child, hello(path_of(child), child, 0, WS_LINK_OFFERED),
		      WS_LINK_PROVEN);
	assert_true(ws_links_can_open(&rig->loader.pool, &rig->stage));
	assert_ok(ws_loader_open_stage(&rig->loader, &rig->stage));
	for (uint32_t last = 0; last < CHILDREN; last++, rig->next_chunk++) {
		struct rig_frame frame;
		uint32_t reached = 0;
		size_t bytes;

		hello(path_of(last), last, 0, WS_LINK_READY);
		for (uint32_t i = 1; i <= CHILDREN; i++) {
			uint32_t child = (last + i) % CHILDREN;

			assert_int_equal(offer(&frame, &bytes, path_of(child), WS_CONTRIBUTION,
					       child, 1U << child),
					 child == last ? XDP_REDIRECT : XDP_DROP);
		}
		for (uint32_t i = 0; i < CHILDREN; i++) {
			struct rig_frame copy = frame;
			size_t copy_bytes = bytes;

			assert_int_equal(rig_egress(rig, &copy, &copy_bytes), XDP_PASS);

			struct ws_packet result = assert_addressed(&copy, copy_bytes,
								   path_of(copy.eth.h_dest[5]));

			assert_int_equal(ws_intact_words(&result, ws_packet_bytes(WORDS)), WORDS);
			assert_int_equal(result.payload[0], (1 << CHILDREN) - 1);
			reached |= 1U << copy.eth.h_dest[5];
		}
		assert_int_equal(reached, (1 << CHILDREN) - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_ticket_proves_only_the_address_that_it_went_to, plant),
		cmocka_unit_test_setup(each_child_gets_the_result_in_its_own_shape, plant),
	};

	rig = rig_open(true);

	int failures = cmocka_run_group_tests_name("links", tests, NULL, NULL);

	rig_close(rig);
	return failures;
}
