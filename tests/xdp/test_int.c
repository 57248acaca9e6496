/* INT's source, transit and sink, byte by byte. */
#include <bpf/libbpf.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bpf/seal.h"
#include "tests/support/check.h"
#include "tests/support/frames.h"
#include "tests/support/rig.h"
#include "user/base/ip.h"
#include "user/telemetry/sighting.h"

#define NODE 0x0a0b0c0d
#define PROBE_KEY 0x5eed
#define SENT_NS 1000
#define ONES "\xff\xff\xff\xff"
#define BYTES(text) text, sizeof(text) - 1

/* The specification's example: node and queue, from a source that allowed 8 hops and stamped. */
#define PORT "\x1d\x2f"
#define INSTRUCTIONS "\x90\x00\x00\x00\x00\x00\x00\x00"
#define FIRST_HOP "\x00\x00\x00\x01\x00\x00\x00\x09"
#define OUR_HOP "\x0a\x0b\x0c\x0d" ONES

static struct rig *rig;
static struct ring_buffer *ring;
static struct ws_int_report report;

static int on_report(void *unused, void *data, size_t bytes)
{
	(void)unused;
	memcpy(&report, data, bytes);
	return 0;
}

static uint16_t sum_of(const void *data, size_t bytes, uint32_t sum)
{
	for (size_t i = 0; i < bytes; i++)
		sum += ((const uint8_t *)data)[i] << (i % 2 ? 0 : 8);
	return sum % 0xffff;
}

static uint16_t udp_sum(const struct rig_frame *frame)
{
	const char *addresses = (const char *)frame + offsetof(struct rig_frame, ip.saddr);

	return sum_of(addresses, 8 + ntohs(frame->udp.len), IPPROTO_UDP + ntohs(frame->udp.len));
}

/* Passes a UDP payload through, on its way to someone else. */
static void assert_stamps(const char *payload, size_t bytes, const char *wanted,
			  size_t wanted_bytes)
{
	struct rig_frame frame;
	size_t length = RIG_OUTER_BYTES + bytes;

	rig_frame(&frame, &(struct ws_packet){}, 1);
	memcpy((char *)&frame + RIG_OUTER_BYTES, payload, bytes);
	frame.ip.daddr = htonl(0xcb007105);
	frame.ip.tot_len = htons(length - ETH_HLEN);
	frame.udp.len = htons(sizeof(frame.udp) + bytes);
	frame.udp.check = htons(~udp_sum(&frame));
	frame.ip.check = htons(~sum_of((char *)&frame + ETH_HLEN, sizeof(frame.ip), 0));

	struct rig_frame before = frame;

	assert_int_equal(rig_stamp(rig, &frame, &length), XDP_PASS);
	assert_int_equal(length, RIG_OUTER_BYTES + wanted_bytes);
	assert_memory_equal((char *)&frame + RIG_OUTER_BYTES, wanted, wanted_bytes);
	assert_memory_equal(&frame, &before, ETH_HLEN + 2);
	assert_true(frame.ip.ttl == before.ip.ttl && frame.udp.source == before.udp.source);
	assert_int_equal(ntohs(frame.ip.tot_len), length - ETH_HLEN);
	assert_int_equal(ntohs(frame.udp.len), sizeof(frame.udp) + wanted_bytes);
	assert_int_equal(sum_of((char *)&frame + ETH_HLEN, sizeof(frame.ip), 0), 0);
	assert_int_equal(udp_sum(&frame), 0);
}

static void transit_adds_a_hop_as_the_specification_has_it(void **state)
{
	(void)state;
	assert_stamps(BYTES("\x14\x05" PORT "\x20\x00\x02\x07" INSTRUCTIONS FIRST_HOP "odd"),
		      BYTES("\x14\x07" PORT "\x20\x00\x02\x06" INSTRUCTIONS OUR_HOP FIRST_HOP
			    "odd"));
}

static void with_no_hops_left_it_sets_e(void **state)
{
	(void)state;
	assert_stamps(BYTES("\x14\x05" PORT "\x20\x00\x02\x00" INSTRUCTIONS FIRST_HOP),
		      BYTES("\x14\x05" PORT "\x24\x00\x02\x00" INSTRUCTIONS FIRST_HOP));
}

static void set_mtu(int mtu)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_ok(ioctl(fd, SIOCSIFMTU, &(struct ifreq){ .ifr_name = "lo", .ifr_mtu = mtu }));
	close(fd);
}

static void past_the_mtu_it_sets_m(void **state)
{
	char payload[600] = "\x14\x05" PORT "\x20\x00\x02\x07" INSTRUCTIONS FIRST_HOP;
	char flagged[600] = "\x14\x05" PORT "\x22\x00\x02\x07" INSTRUCTIONS FIRST_HOP;
	char stamped[608] = "\x14\x07" PORT "\x20\x00\x02\x06" INSTRUCTIONS OUR_HOP FIRST_HOP;

	(void)state;
	set_mtu(28 + sizeof(stamped) - 1);
	assert_stamps(payload, sizeof(payload), flagged, sizeof(flagged));
	set_mtu(28 + sizeof(stamped));
	assert_stamps(payload, sizeof(payload), stamped, sizeof(stamped));
	set_mtu(1500);
}

/* Ports, latency, queue, departure, wide ports, utilisation, buffer, another domain's word. */
static void what_xdp_cannot_know_is_all_ones(void **state)
{
#define ASKS "\x77\x80\x12\x34\x80\x00\x00\x00"
	(void)state;
	assert_stamps(BYTES("\x14\x03" PORT "\x20\x00\x0a\x01" ASKS),
		      BYTES("\x14\x0d" PORT "\x20\x00\x0a\x00" ASKS
			    "\x00\x01\xff\xff" ONES ONES ONES ONES
			    "\x00\x00\x00\x01" ONES ONES ONES ONES));
}

static void what_makes_no_sense_passes_as_it_came(void **state)
{
#define UNTOUCHED(text) assert_stamps(BYTES(text), BYTES(text))
	(void)state;
	UNTOUCHED("\x14\x03" PORT "\x20\x00\x01\x07" INSTRUCTIONS); /* no room for a hop */
	UNTOUCHED("\x14\x09" PORT "\x20\x00\x02\x07" INSTRUCTIONS); /* longer than its packet */
	UNTOUCHED("\x14\x03" PORT "\x10\x00\x02\x07" INSTRUCTIONS); /* another version */
	UNTOUCHED("\x14\x03" PORT);
	UNTOUCHED("\x02\x04" ONES ONES ONES ONES ONES ONES ONES ONES ONES "no"); /* not a sample */
}

/* Returns the verdict, and has the report if there was one. */
static int offer(struct rig_frame *frame, size_t *bytes)
{
	int verdict = rig_stamp(rig, frame, bytes);

	report.bytes = 0;
	ring_buffer__consume(ring);
	return verdict;
}

static int offer_new(struct rig_frame *frame, size_t *bytes, struct ws_path path,
		     struct ws_packet packet, uint32_t words)
{
	ws_seal(&packet.header, packet.payload, words);
	*bytes = frame_from(frame, path, &packet, ws_packet_bytes(words));
	return offer(frame, bytes);
}

static void a_members_sample_is_reported_and_a_strangers_is_not(void **state)
{
	struct ws_packet sample = { rig_header(WS_SAMPLE, 1, 0, (struct ws_call){}), { SENT_NS } };
	uint8_t exported[WS_MOST_EXPORT_BYTES];
	struct ws_path path = rig_path(1);
	struct ws_sighting sighting = {};
	struct rig_frame frame;
	size_t bytes;

	(void)state;
	rig_plant(rig, 2, RIG_SLOTS);

	int64_t before_ns = ws_now_ns();

	assert_int_equal(offer_new(&frame, &bytes, path, sample, 1), XDP_DROP);
	assert_true(report.is_sink && ws_sighting_read(&report, &sighting));
	assert_true(sighting.has_link && ws_same_ip(&sighting.from, &path.remote.ip));
	assert_in_range(sighting.transit_ns + SENT_NS, before_ns, ws_now_ns());
	assert_int_equal(ws_sighting_export(&report, &sighting, NODE, 5, exported),
			 20 + 28 + 16 + 28);
	assert_memory_equal(
		exported,
		"\x20\x00\x00\x05\x0a\x0b\x0c\x0d\x14\x14\x00\x20\x00\x00\x77\x73\x00\x00\x00\x00\x45",
		21);
	assert_memory_equal(
		exported + 48,
		"\x14\x0a" PORT
		"\x28\x00\x07\x05\xc9\x00\x77\x73\xc0\x00\x00\x00\x0a\x0b\x0c\x0d\x00\x01\xff\xff",
		24);
	assert_memory_equal(exported + 80, ONES "\x00\x00\x00\x07" ONES, 12);
	report.packet[55] ^= 1;
	assert_false(ws_sighting_read(&report, &sighting));

	assert_int_equal(offer_new(&frame, &bytes, rig_path(0), sample, 1), XDP_DROP);
	assert_int_equal(report.bytes, 0);
}

/* The rig stands for each box in turn. */
static void follow_trail(const char *const texts[4], __be16 vlan)
{
	struct ws_packet packet = { { .version = WS_VERSION, .kind = WS_PROBE, .key = PROBE_KEY },
				    {} };
	struct ws_probe *probe = (struct ws_probe *)packet.payload;
	struct ws_path path = rig_path(0);
	struct ws_sighting sighting = {};
	struct rig_frame frame;
	size_t bytes;

	*probe = (struct ws_probe){ .sequence = 77, .length = 2 };
	for (size_t i = 0; i < 2; i++) {
		probe->arcs[i].number = 2 * (size_t)!vlan + i;
		ws_ip_parse(texts[2 * i], &probe->arcs[i].from);
		ws_ip_parse(texts[2 * i + 1], &probe->arcs[i].to);
		assert_ok(ws_loader_add_address(&rig->loader, &probe->arcs[i].to, 0));
	}
	path.remote.ip = probe->arcs[0].from;
	path.local_ip = probe->arcs[0].to;
	path.vlan = vlan;
	assert_int_equal(offer_new(&frame, &bytes, path, packet, sizeof(*probe) / 8), XDP_PASS);
	assert_true(!report.is_sink && ws_sighting_read(&report, &sighting) && sighting.sent == 77);
	assert_int_equal(offer(&frame, &bytes), XDP_DROP);
	assert_true(report.is_sink && ws_sighting_read(&report, &sighting) && sighting.sent == 1);
	assert_true(ws_same_ip(&sighting.from, &probe->arcs[1].from));
	assert_in_range(sighting.transit_ns, 1, 10 * WS_SECOND);

	packet.header.key++;
	assert_int_equal(offer_new(&frame, &bytes, path, packet, sizeof(*probe) / 8), XDP_DROP);
	assert_int_equal(report.bytes, 0);
}

static void a_probe_follows_its_trail_if_it_has_the_key(void **state)
{
	(void)state;
	follow_trail((const char *[]){ "198.51.100.1", "198.51.100.2", "198.51.100.5",
				       "198.51.100.6" },
		     0);
	follow_trail((const char *[]){ "2001:db8::1", "2001:db8::2", "2001:db8:1::1",
				       "2001:db8:1::2" },
		     htons(7));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(transit_adds_a_hop_as_the_specification_has_it),
		cmocka_unit_test(with_no_hops_left_it_sets_e),
		cmocka_unit_test(past_the_mtu_it_sets_m),
		cmocka_unit_test(what_xdp_cannot_know_is_all_ones),
		cmocka_unit_test(what_makes_no_sense_passes_as_it_came),
		cmocka_unit_test(a_members_sample_is_reported_and_a_strangers_is_not),
		cmocka_unit_test(a_probe_follows_its_trail_if_it_has_the_key),
	};

	rig = rig_open(true);
	ring = ring_buffer__new(ws_loader_reports_fd(&rig->loader), on_report, NULL, NULL);
	ws_loader_set_node(&rig->loader, &(struct ws_int_node){ .id = NODE,
								.busy_slots = 7,
								.probe_key = PROBE_KEY });

	int failures = cmocka_run_group_tests_name("INT", tests, NULL, NULL);

	ring_buffer__free(ring);
	rig_close(rig);
	return failures;
}
