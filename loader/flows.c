/* The hosts that XDP watches, and what they have sent. */
#include <bpf/bpf.h>

#include "aggregator.skel.h"
#include "loader/loader.h"
#include "user/base/error.h"

int ws_loader_watch(const struct ws_loader *loader, const struct ws_ip *host, bool is_wanted)
{
	int fd = bpf_map__fd(loader->skeleton->maps.watched);
	int status = 0;

	if (!is_wanted)
		bpf_map_delete_elem(fd, host);
	else if (bpf_map_update_elem(fd, host, &(uint8_t){ 1 }, BPF_ANY))
		status = ws_fail_errno("cannot watch more than %d hosts", WS_MOST_WATCHED);
	loader->skeleton->bss->is_watching = !bpf_map_get_next_key(fd, NULL, &(struct ws_ip){});
	return status;
}

uint32_t ws_loader_take_flows(const struct ws_loader *loader,
			      struct ws_flow_key keys[WS_MOST_FLOWS], uint64_t bytes[WS_MOST_FLOWS])
{
	uint32_t count = WS_MOST_FLOWS;
	int status = bpf_map_lookup_and_delete_batch(bpf_map__fd(loader->skeleton->maps.flows),
						     NULL, &(uint32_t){ 0 }, keys, bytes, &count,
						     NULL);

	return status && status != -ENOENT ? 0 : count;
}
