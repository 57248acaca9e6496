#include "tests/support/rig.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <sched.h>
#include <string.h>

#include "aggregator.skel.h"
#include "bpf/seal.h"
#include "bpf/stage.h"
#include "egress_probe.skel.h"
#include "tests/support/check.h"
#include "user/base/ip.h"

#define POOL_SLOTS 512
#define POOL_ROWS 4096
#define LOOPBACK_IFINDEX 1 /* on which test runs arrive */

static const struct ws_stage_key stage_key = { .key = RIG_KEY, .level = 1 };

static void open_xdp(struct rig *rig)
{
	if (unshare(CLONE_NEWNET))
		fail_msg("the XDP tests need root: %s", strerror(errno));
	assert_ok(ws_loader_open(&rig->loader, POOL_SLOTS, POOL_ROWS));
	assert_ok(ws_loader_add_port(&rig->loader, LOOPBACK_IFINDEX));

	struct ws_path path = rig_path(0);

	assert_ok(ws_loader_add_address(&rig->loader, &path.local_ip, 0));

	struct aggregator_bpf *aggregator = rig->loader.skeleton;

	rig->probe = egress_probe_bpf__open();
	assert_non_null(rig->probe);
	assert_ok(
		bpf_map__reuse_fd(rig->probe->maps.cursors, bpf_map__fd(aggregator->maps.cursors)));
	assert_ok(bpf_map__reuse_fd(rig->probe->maps.links, bpf_map__fd(aggregator->maps.links)));
	assert_ok(egress_probe_bpf__load(rig->probe));
}

struct rig *rig_open(bool in_xdp)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	rig->in_xdp = in_xdp;
	if (in_xdp)
		open_xdp(rig);
	return rig;
}

void rig_close(struct rig *rig)
{
	if (rig->in_xdp) {
		egress_probe_bpf__destroy(rig->probe);
		ws_loader_close(&rig->loader);
	}
	ws_pool_free(&rig->pool);
	free(rig);
}

void rig_plant(struct rig *rig, uint32_t children, uint32_t slots)
{
	struct ws_path parent = rig_path(WS_PARENT);

	if (rig->in_xdp && rig->stage.children)
		ws_loader_remove_stage(&rig->loader, &stage_key, &rig->stage);
	rig->stage = (struct ws_stage){ .job = "rig",
					.index = 3,
					.children = children,
					.divisor = rig->is_above_level_1 ? 1 : children,
					.slots = slots,
					.first_slot = 5,
					.first_row = 7,
					.has_parent = rig->has_parent,
					.place = RIG_PLACE,
					.limit_kbit = rig->limit_kbit };
	rig->next_chunk = RIG_FIRST_CHUNK;
	if (rig->in_xdp) {
		assert_ok(ws_loader_add_stage(&rig->loader, &stage_key, &rig->stage, &parent.remote,
					      RIG_FIRST_CHUNK));
	} else {
		ws_pool_free(&rig->pool);
		assert_true(ws_pool_allocate(&rig->pool, &rig->stage));
		ws_pool_prepare(&rig->pool, &rig->stage, RIG_FIRST_CHUNK);
	}
	for (uint32_t link = 0; link < WS_LINKS_PER_STAGE; link++)
		*rig_link(rig, link) = (struct ws_link){ .path = rig_path(link),
							 .state = WS_LINK_READY };
	if (rig->in_xdp)
		assert_ok(ws_loader_open_stage(&rig->loader, &rig->stage));
}

struct ws_link *rig_link(const struct rig *rig, uint32_t link)
{
	return ws_link_at(rig->in_xdp ? &rig->loader.pool : &rig->pool, rig->stage.index, link);
}

struct ws_path rig_path(uint32_t link)
{
	return (struct ws_path){ .remote = { .ip = ws_ipv4(0xc0000201 + link),
					     .port = 40000 + link },
				 .local_ip = ws_ipv4(0xc00002fe),
				 .remote_mac = { 2, 0, 0, 0, 1, link },
				 .local_mac = { 2, 0, 0, 0, 0, 0xfe },
				 .ifindex = LOOPBACK_IFINDEX };
}

struct ws_header rig_header(enum ws_kind kind, uint32_t child, uint32_t chunk, struct ws_call call)
{
	return (struct ws_header){ .version = WS_VERSION,
				   .kind = kind,
				   .level = 1 + ws_goes_down(kind),
				   .chunk = chunk,
				   .key = RIG_KEY,
				   .call = call,
				   .child = child };
}

size_t rig_frame(struct rig_frame *frame, const struct ws_packet *packet, uint32_t words)
{
	struct ws_path path = rig_path(ws_goes_down(packet->header.kind) ? WS_PARENT :
									   packet->header.child);
	uint16_t udp_bytes = sizeof(struct udphdr) + ws_packet_bytes(words);

	*frame = (struct rig_frame){
		.eth.h_proto = htons(ETH_P_IP),
		.ip = { .version = 4,
			.ihl = 5,
			.tot_len = htons(sizeof(struct iphdr) + udp_bytes),
			.ttl = 9,
			.protocol = IPPROTO_UDP,
			.saddr = ws_ip_v4(&path.remote.ip),
			.daddr = ws_ip_v4(&path.local_ip) },
		.udp = { .source = htons(path.remote.port),
			 .dest = htons(WS_AGGREGATOR_PORT),
			 .len = htons(udp_bytes) },
		.packet = *packet,
	};
	memcpy(frame->eth.h_dest, path.local_mac, ETH_ALEN);
	memcpy(frame->eth.h_source, path.remote_mac, ETH_ALEN);
	return RIG_OUTER_BYTES + ws_packet_bytes(words);
}

static int run(struct rig *rig, struct bpf_program *program, struct rig_frame *frame, size_t *bytes)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = *bytes,
		    .data_out = frame, .data_size_out = sizeof(*frame));

	assert_int_equal(bpf_prog_test_run_opts(bpf_program__fd(program), &options), 0);
	*bytes = options.data_size_out;
	rig->program_ns += options.duration;
	return (int)options.retval;
}

int rig_stamp(struct rig *rig, struct rig_frame *frame, size_t *bytes)
{
	return run(rig, rig->loader.skeleton->progs.wiresum_ingress, frame, bytes);
}

int rig_ingress(struct rig *rig, struct rig_frame *frame, size_t bytes)
{
	size_t bytes_out = bytes;
	int verdict = rig_stamp(rig, frame, &bytes_out);

	assert_int_equal(bytes_out, bytes);
	return verdict;
}

int rig_egress(struct rig *rig, struct rig_frame *frame, size_t *bytes)
{
	return run(rig, rig->probe->progs.egress_probe, frame, bytes);
}

int rig_bundles(struct rig *rig, struct rig_frame *frame, size_t *bytes)
{
	return run(rig, rig->loader.skeleton->progs.wiresum_bundles, frame, bytes);
}

int rig_do_nothing(struct rig *rig, struct rig_frame *frame, size_t bytes)
{
	return run(rig, rig->probe->progs.do_nothing, frame, &bytes);
}

/* Returns whether the packet has become a sum. */
static bool offer(struct rig *rig, struct ws_packet *packet, uint32_t words)
{
	if (!rig->in_xdp) {
		static struct ws_work work;

		work.pool = rig->pool;
		work.packet = *packet;
		work.words = words;

		struct ws_path path = rig_path(packet->header.child);
		enum ws_outcome outcome = ws_stage_step(&rig->stage, &work, &path);

		*packet = work.packet;
		return ws_made_sum(outcome);
	}

	struct rig_frame frame;
	size_t bytes = rig_frame(&frame, packet, words);

	if (rig_ingress(rig, &frame, bytes) != XDP_REDIRECT)
		return false;
	for (uint32_t child = 0; child < rig->stage.children; child++) {
		struct rig_frame copy = frame;

		assert_int_equal(rig_egress(rig, &copy, &bytes), XDP_PASS);
	}
	*packet = frame.packet;
	assert_int_equal(ws_intact_words(packet, ws_packet_bytes(words)), words);
	return true;
}

void rig_reduce(struct rig *rig, struct ws_call call, rig_row *rows, uint32_t words, rig_row result)
{
	uint32_t children = rig->stage.children;
	uint32_t order[WS_MAX_CHILDREN] = {};
	struct ws_packet packet = {};

	for (uint32_t i = 0; i < children; i++) {
		uint32_t other = random_below(i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (uint32_t i = 0; i < children; i++) {
		packet.header = rig_header(WS_CONTRIBUTION, order[i], rig->next_chunk, call);
		memcpy(packet.payload, rows[order[i]], sizeof(rig_row));
		ws_seal(&packet.header, packet.payload, words);
		assert_int_equal(offer(rig, &packet, words), i == children - 1);
	}
	assert_int_equal(packet.header.kind, rig->has_parent ? WS_CONTRIBUTION : WS_RESULT);
	if (rig->has_parent) {
		struct ws_range range = ws_range_of(call, packet.payload, words);

		assert_memory_equal(&packet.header.range, &range, sizeof(range));
	}
	assert_int_equal(packet.header.chunk, rig->next_chunk++);
	memcpy(result, packet.payload, sizeof(rig_row));
}
