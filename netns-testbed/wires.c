/* Builds the links. Each is two veth pairs, whose inner ends meet in the wires' namespace. */
#include <bpf/bpf.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/ethtool.h"
#include "wire.skel.h"

#define BURSTS_PER_SECOND 1000

struct tb_interface tb_inner_end(int end)
{
	struct tb_interface name;

	snprintf(name.text, sizeof(name.text), "w%d%c", end / 2 % 10000, end % 2 ? 'b' : 'a');
	return name;
}

static int add_veths(const struct tb_design *design)
{
	/* Faults are per frame, so no frames may cross as one large packet. */
	const char *segments = tb_has_faults(&design->faults) ? "gso_max_segs 1" : "";
	const struct ws_fabric *fabric = &design->fabric;
	FILE *ip = tb_batch_open("ip");

	for (int end = 0; ip && end < 2 * fabric->link_count; end++) {
		int mtu = fabric->links[end / 2].mtu;

		fprintf(ip, "link add %s up mtu %d type veth peer name %s mtu %d %s netns %s\n",
			tb_inner_end(end).text, mtu, tb_interface_at(fabric, end).text, mtu,
			segments, tb_namespace(fabric->nodes[ws_node_at(fabric, end)].name).text);
	}
	return tb_batch_close(ip);
}

void tb_shape(FILE *tc, int number, const struct ws_cable *link)
{
	uint64_t burst_bytes = MAX(link->rate_bps / 8 / BURSTS_PER_SECOND,
				   2 * (uint64_t)link->mtu + 100);

	for (int end = 2 * number; end < 2 * number + 2; end++) {
		fprintf(tc, "qdisc replace dev %s root ", tb_inner_end(end).text);
		if (link->rate_bps)
			fprintf(tc, "tbf rate %jubit burst %ju latency %jdus\n", link->rate_bps,
				burst_bytes, (intmax_t)MAX(link->queue_ns / WS_US, 1));
		else
			fputs("pfifo limit 10000\n", tc);
	}
}

static int shape(const struct ws_fabric *fabric)
{
	FILE *tc = tb_batch_open("tc");

	for (int i = 0; tc && i < fabric->link_count; i++) {
		if (fabric->links[i].rate_bps)
			tb_shape(tc, i, &fabric->links[i]);
	}
	return tb_batch_close(tc);
}

static int attach(const struct bpf_program *program, uint32_t ifindex)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex, .attach_point = BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, options, .prog_fd = bpf_program__fd(program));

	if (bpf_tc_hook_create(&hook) || bpf_tc_attach(&hook, &options))
		return ws_fail_errno("cannot attach a wire's program");
	return 0;
}

static int join_end(const struct ws_fabric *fabric, const struct wire_bpf *wire, int end)
{
	uint32_t ifindex = if_nametoindex(tb_inner_end(end).text);
	struct tb_wire_end value = { if_nametoindex(tb_inner_end(end ^ 1).text),
				     fabric->links[end / 2].delay_ns > 0 };

	if (bpf_map_update_elem(bpf_map__fd(wire->maps.ends), &ifindex, &value, BPF_ANY))
		return ws_fail_errno("cannot join a wire's ends");

	int status = attach(wire->progs.wire, ifindex);

	/* A veth takes frames from XDP only when it has NAPI, which GRO turns on. */
	return status || !fabric->nodes[ws_node_at(fabric, end)].agent ?
		       status :
		       ws_turn_on_gro(tb_inner_end(end).text);
}

static int join_ends(const struct tb_design *design, uint32_t delay_line_ifindex)
{
	struct wire_bpf *wire = wire_bpf__open();

	if (!wire)
		return ws_fail_errno("cannot open the wires' programs");
	wire->rodata->faults = design->faults;
	wire->rodata->delay_line_ifindex = delay_line_ifindex;

	int status = wire_bpf__load(wire) ? ws_fail_errno("cannot load the wires' programs") : 0;

	for (int i = 0; !status && i < 2 * design->fabric.link_count; i++)
		status = join_end(&design->fabric, wire, i);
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

	bool has_delays = design->faults.reorder;

	for (int i = 0; i < design->fabric.link_count; i++)
		has_delays |= design->fabric.links[i].delay_ns > 0;
	status = add_veths(design) ?: shape(&design->fabric);

	int delay_line = status || !has_delays ? status : tb_delay_line_start(design);

	return delay_line < 0 ? delay_line : join_ends(design, delay_line);
}
