/* The `router` preset: each host has a link and a subnet of its own to r0, which forwards. */
#include "netns-testbed/testbed.h"

#define PREFIX "10.77."

void tb_router_design(struct tb_design *design, int hosts)
{
	struct tb_state *state = &design->state;

	*state = (struct tb_state){ .hosts = hosts, .head = hosts, .node_count = hosts + 2 };
	state->nodes[hosts] = (struct tb_node){ .name = "r0", .address = PREFIX "0.1" };
	state->nodes[hosts + 1] = (struct tb_node){ .name = TB_WIRES };
	design->link_count = hosts;
	for (uint8_t i = 0; i < (uint8_t)hosts; i++) {
		struct tb_link *link = &design->links[i];

		snprintf(state->nodes[i].name, TB_NAME_BYTES, "h%u", i);
		snprintf(state->nodes[i].address, TB_NAME_BYTES, PREFIX "%u.2", i);
		*link = (struct tb_link){ { { i, TB_HOST_INTERFACE }, { .node = hosts } } };
		snprintf(link->ends[1].interface, TB_NAME_BYTES, "to-h%u", i);
	}
}

int tb_router_configure(const struct tb_design *design, int node, FILE *ip)
{
	const struct tb_state *state = &design->state;

	if (node < state->hosts) {
		/* No default route: a look-up that is meant for the outside fails at once. */
		fprintf(ip, "address add %s/24 dev " TB_HOST_INTERFACE "\n",
			state->nodes[node].address);
		fprintf(ip, "route add " PREFIX "0.0/16 via " PREFIX "%d.1\n", node);
		return 0;
	}
	for (int i = 0; i < state->hosts; i++)
		fprintf(ip, "address add " PREFIX "%d.1/24 dev %s\n", i,
			design->links[i].ends[1].interface);
	return tb_sysctl("ipv4/ip_forward", "1");
}
