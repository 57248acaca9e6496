/* The kernel test-runs no device-map program, so this runs the same code as an ordinary one. */
#include "bpf/fanout.h"

#define LOOPBACK_IFINDEX 1

SEC("xdp.frags")
int egress_probe(struct xdp_md *ctx)
{
	return ws_address_copy(ctx, LOOPBACK_IFINDEX);
}
