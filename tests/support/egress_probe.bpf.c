/* The kernel test-runs no device-map program, so this runs the same code as an ordinary one. */
#include "bpf/fanout.h"

#define LOOPBACK_IFINDEX 1

SEC("xdp.frags")
int egress_probe(struct xdp_md *ctx)
{
	return ws_address_answer(ctx, LOOPBACK_IFINDEX);
}

/* What a test run counts when the program does nothing: mostly its own clock. */
SEC("xdp.frags")
int do_nothing(struct xdp_md *ctx)
{
	(void)ctx;
	return XDP_PASS;
}
