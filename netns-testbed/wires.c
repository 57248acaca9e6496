/* Builds the links. Each is two veth pairs, whose inner ends meet in the wires' namespace. */
#include <bpf/bpf.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "wire.skel.h"

#define QUEUE_MS 50
#define BURSTS_PER_SECOND 1000

static struct ifreq inner_end(int link, int side)
{
	struct ifreq request = {};

	snprintf(request.ifr_name, IFNAMSIZ, "w%d%c", link % 10000, side ? 'b' : 'a');
	return request;
}

static int add_veths(const struct tb_design *design)
{
	/* Faults are per frame, so no frames may cross as one large packet. */
	const char *segments = tb_has_faults(&design->faults) ? "gso_max_segs 1" : "";
	FILE *ip = tb_batch_open("ip");

	for (int i = 0; ip && i < 2 * design->link_count; i++) {
		const struct tb_end *end = &design->links[i / 2].ends[i % 2];

		fprintf(ip, "link add %s up mtu %ld type veth peer name %s mtu %ld %s netns %s\n",
			inner_end(i / 2, i % 2).ifr_name, design->mtu, end->interface, design->mtu,
			segments, tb_namespace(design->state.nodes[end->node].name).text);
	}
	return tb_batch_close(ip);
}

static int shape(const struct tb_design *design)
{
	uint64_t burst_bytes = MAX(design->rate_bps / 8 / BURSTS_PER_SECOND,
				   2 * (uint64_t)design->mtu + 100);
	FILE *tc = tb_batch_open("tc");

	for (int i = 0; tc && i < 2 * design->link_count; i++)
		fprintf(tc, "qdisc add dev %s root tbf rate %jubit burst %ju latency %dms\n",
			inner_end(i / 2, i % 2).ifr_name, design->rate_bps, burst_bytes, QUEUE_MS);
	return tb_batch_close(tc);
}

/* A veth takes frames from XDP only when it has NAPI, which GRO turns on. */
static int enable_napi(struct ifreq request)
{
	struct ethtool_value gro = { .cmd = ETHTOOL_SGRO, .data = 1 };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	request.ifr_data = (void *)&gro;

	int status = ioctl(fd, SIOCETHTOOL, &request) ?
			     ws_fail_errno("cannot turn on GRO for %s", request.ifr_name) :
			     0;

	close(fd);
	return status;
}

static int attach(const struct bpf_program *program, uint32_t ifindex)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, options, .prog_fd = bpf_program__fd(program));

	if (bpf_tc_hook_create(&hook) || bpf_tc_attach(&hook, &options))
		return ws_fail_errno("cannot attach a wire's program");
	return 0;
}

static int join_end(const struct tb_design *design, const struct wire_bpf *wire, int link, int side)
{
	uint32_t ifindex = if_nametoindex(inner_end(link, side).ifr_name);
	uint32_t other_end = if_nametoindex(inner_end(link, !side).ifr_name);
	bool faces_host = design->links[link].ends[side].node < design->state.hosts;

	if (bpf_map_update_elem(bpf_map__fd(wire->maps.other_ends), &ifindex, &other_end, BPF_ANY))
		return ws_fail_errno("cannot join a wire's ends");
	return attach(wire->progs.wire, ifindex) ?:
		       faces_host		 ? 0 :
						   enable_napi(inner_end(link, side));
}

static int join_ends(const struct tb_design *design, uint32_t delay_line_ifindex)
{
	struct wire_bpf *wire = wire_bpf__open();

	if (!wire)
		return ws_fail_errno("cannot open the wires' programs");
	wire->rodata->faults = design->faults;
	wire->rodata->delay_line_ifindex = delay_line_ifindex;

	int status = wire_bpf__load(wire) ? ws_fail_errno("cannot load the wires' programs") : 0;

	for (int i = 0; !status && i < 2 * design->link_count; i++)
		status = join_end(design, wire, i / 2, i % 2);
	if (!status && delay_line_ifindex)
		status = attach(wire->progs.rejoin, delay_line_ifindex);
	wire_bpf__destroy(wire); /* the filters keep the programs */
	return status;
}

int tb_wires_build(struct tb_design *design)
{
	int status = tb_enter(TB_WIRES);

	if (status)
		return status;
	tb_sysctl("ipv6/conf/default/disable_ipv6", "1"); /* a wire says nothing itself */

	int delay_line = design->faults.reorder ? tb_delay_line_start(&design->state, design->mtu) :
						  0;

	status = delay_line < 0 ? delay_line : add_veths(design);
	if (!status && design->rate_bps)
		status = shape(design);
	return status ?: join_ends(design, delay_line);
}
