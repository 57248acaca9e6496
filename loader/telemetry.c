/* What INT stamps, and where it reports. */
#include <bpf/bpf.h>

#include "aggregator.skel.h"
#include "loader/loader.h"
#include "user/base/error.h"

int ws_loader_set_node(const struct ws_loader *loader, const struct ws_int_node *node)
{
	if (bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.node), &(uint32_t){ 0 }, node,
				BPF_ANY))
		return ws_fail_errno("cannot describe the node to INT");
	return 0;
}

int ws_loader_set_port_load(const struct ws_loader *loader, uint32_t ifindex, uint32_t mbit)
{
	if (bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.port_mbit), &ifindex, &mbit,
				BPF_ANY))
		return ws_fail_errno("cannot give INT a port's load");
	return 0;
}

int ws_loader_reports_fd(const struct ws_loader *loader)
{
	return bpf_map__fd(loader->skeleton->maps.reports);
}
