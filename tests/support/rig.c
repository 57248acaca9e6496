#include "tests/support/rig.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <sched.h>
#include <string.h>

#include "aggregator.skel.h"
#include "bpf/seal.h"
#include "bpf/slot.h"
#include "egress_probe.skel.h"
#include "tests/support/check.h"

#define POOL_SLOTS 512
#define POOL_ROWS 4096
#define LOOPBACK_IFINDEX 1 /* on which test runs arrive */

static const struct ws_tree_key tree_key = { .key = RIG_KEY };

static void open_xdp(struct rig *rig)
{
	if (unshare(CLONE_NEWNET))
		fail_msg("the XDP tests need root: %s", strerror(errno));
	assert_ok(ws_loader_open(&rig->loader, POOL_SLOTS, POOL_ROWS));
	assert_ok(ws_loader_add_port(&rig->loader, LOOPBACK_IFINDEX));
	assert_ok(ws_loader_add_address(&rig->loader, rig_path(0).local_ip));

	struct aggregator_bpf *aggregator = rig->loader.skeleton;

	rig->probe = egress_probe_bpf__open();
	assert_non_null(rig->probe);
	assert_ok(
		bpf_map__reuse_fd(rig->probe->maps.cursors, bpf_map__fd(aggregator->maps.cursors)));
	assert_ok(bpf_map__reuse_fd(rig->probe->maps.children,
				    bpf_map__fd(aggregator->maps.children)));
	assert_ok(egress_probe_bpf__load(rig->probe));
}

struct rig *rig_open(bool in_xdp)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	rig->in_xdp = in_xdp;
	if (in_xdp)
		open_xdp(rig);
	else
		assert_true(ws_pool_allocate(&rig->pool, POOL_SLOTS, POOL_ROWS));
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
	struct ws_path paths[WS_MAX_CHILDREN];

	if (rig->in_xdp && rig->tree.children)
		ws_loader_remove_tree(&rig->loader, &tree_key, &rig->tree);
	rig->tree = (struct ws_tree){ .job = "rig",
				      .index = 3,
				      .children = children,
				      .divisor = children,
				      .slots = slots,
				      .first_slot = 5,
				      .first_row = 7 };
	rig->next_chunk = RIG_FIRST_CHUNK;
	if (!rig->in_xdp) {
		ws_pool_prepare(&rig->pool, &rig->tree, RIG_FIRST_CHUNK);
		return;
	}
	for (uint32_t child = 0; child < children; child++)
		paths[child] = rig_path(child);
	assert_ok(ws_loader_add_tree(&rig->loader, &tree_key, &rig->tree, RIG_FIRST_CHUNK));
	assert_ok(ws_loader_set_children(&rig->loader, &rig->tree, paths));
}

struct ws_path rig_path(uint32_t child)
{
	return (struct ws_path){ .ifindex = LOOPBACK_IFINDEX,
				 .local_mac = { 2, 0, 0, 0, 0, 0xfe },
				 .remote_mac = { 2, 0, 0, 0, 1, child },
				 .local_ip = htonl(0xc00002fe),
				 .remote_ip = htonl(0xc0000201 + child),
				 .remote_port = htons(40000 + child) };
}

struct ws_header rig_header(enum ws_kind kind, uint32_t child, uint32_t chunk, struct ws_call call)
{
	return (struct ws_header){ .version = WS_VERSION,
				   .kind = kind,
				   .chunk = chunk,
				   .key = RIG_KEY,
				   .call = call,
				   .child = child };
}

size_t rig_frame(struct rig_frame *frame, const struct ws_packet *packet, uint32_t words)
{
	struct ws_path path = rig_path(packet->header.child);
	uint16_t udp_bytes = sizeof(struct udphdr) + ws_packet_bytes(words);

	*frame = (struct rig_frame){
		.eth.h_proto = htons(ETH_P_IP),
		.ip = { .version = 4,
			.ihl = 5,
			.tot_len = htons(sizeof(struct iphdr) + udp_bytes),
			.ttl = 9,
			.protocol = IPPROTO_UDP,
			.saddr = path.remote_ip,
			.daddr = path.local_ip },
		.udp = { .source = path.remote_port,
			 .dest = htons(WS_AGGREGATOR_PORT),
			 .len = htons(udp_bytes) },
		.packet = *packet,
	};
	memcpy(frame->eth.h_dest, path.local_mac, ETH_ALEN);
	memcpy(frame->eth.h_source, path.remote_mac, ETH_ALEN);
	return RIG_OUTER_BYTES + ws_packet_bytes(words);
}

static int run(struct rig *rig, struct bpf_program *program, struct rig_frame *frame, size_t bytes)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = bytes,
		    .data_out = frame, .data_size_out = sizeof(*frame));

	assert_int_equal(bpf_prog_test_run_opts(bpf_program__fd(program), &options), 0);
	assert_int_equal(options.data_size_out, bytes);
	rig->program_ns += options.duration;
	return (int)options.retval;
}

int rig_ingress(struct rig *rig, struct rig_frame *frame, size_t bytes)
{
	return run(rig, rig->loader.skeleton->progs.wiresum_ingress, frame, bytes);
}

int rig_egress(struct rig *rig, struct rig_frame *frame, size_t bytes)
{
	return run(rig, rig->probe->progs.egress_probe, frame, bytes);
}

int rig_do_nothing(struct rig *rig, struct rig_frame *frame, size_t bytes)
{
	return run(rig, rig->probe->progs.do_nothing, frame, bytes);
}

/* Returns whether the packet has become a result. */
static bool offer(struct rig *rig, struct ws_packet *packet, uint32_t words)
{
	if (!rig->in_xdp) {
		static struct ws_work work;

		work.pool = rig->pool;
		work.packet = *packet;
		work.words = words;

		enum ws_outcome outcome = ws_slot_step(&rig->tree, &work);

		*packet = work.packet;
		return outcome == WS_REDUCED;
	}

	struct rig_frame frame;
	size_t bytes = rig_frame(&frame, packet, words);

	if (rig_ingress(rig, &frame, bytes) != XDP_REDIRECT)
		return false;
	for (uint32_t child = 0; child < rig->tree.children; child++) {
		struct rig_frame copy = frame;

		assert_int_equal(rig_egress(rig, &copy, bytes), XDP_PASS);
	}
	*packet = frame.packet;
	assert_int_equal(ws_intact_words(packet, ws_packet_bytes(words)), words);
	return true;
}

void rig_reduce(struct rig *rig, struct ws_call call, rig_row *rows, uint32_t words, rig_row result)
{
	uint32_t children = rig->tree.children;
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
	assert_int_equal(packet.header.kind, WS_RESULT);
	assert_int_equal(packet.header.chunk, rig->next_chunk++);
	memcpy(result, packet.payload, sizeof(rig_row));
}
