#include "user/agent/check.h"

#include <bpf/libbpf.h>
#include <net/if.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/utsname.h>

#include "user/agent/loop.h"
#include "user/agent/ports.h"
#include "user/base/error.h"
#include "user/base/finding.h"
#include "user/proto/networks.h"

/* From linux/netdev.h, which is newer than the oldest headers that we build with. */
enum { DEVICE_GET = 1 };
enum { IFINDEX = 1, XDP_FEATURES = 3 };
enum { BASIC = 1, REDIRECT = 2, FRAGMENTS = 32 };

#define MOST_MTU_IN_ONE_PAGE 3000 /* drivers differ */

static void check_kernel(void)
{
	struct ws_loader loader;
	struct utsname system;

	uname(&system);

	int status = ws_loader_open(&loader, 1, 1);

	if (status == -EPERM)
		ws_finding(WS_NOTE, "kernel",
			   "%s; only root can try the XDP programs, which a worker does not need",
			   system.release);
	else if (status)
		ws_finding(WS_NOTE, "kernel", "on %s an agent would sum in userspace: %s",
			   system.release, ws_error());
	else
		ws_finding(WS_FINE, "kernel", "%s loads the XDP programs", system.release);
	if (!status)
		ws_loader_close(&loader);
}

static int on_features(struct nl_msg *reply, void *features)
{
	const struct nlattr *found = nlmsg_find_attr(nlmsg_hdr(reply), GENL_HDRLEN, XDP_FEATURES);

	if (found)
		*(int64_t *)features = (int64_t)nla_get_u64(found);
	return NL_OK;
}

/* -1 where the kernel does not say. */
static int64_t xdp_features_of(uint32_t ifindex)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct nl_msg *request = nlmsg_alloc();
	int family = socket && request && !genl_connect(socket) ?
			     genl_ctrl_resolve(socket, "netdev") :
			     -1;
	int64_t features = -1;

	if (family >= 0) {
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, DEVICE_GET, 1);
		nla_put_u32(request, IFINDEX, ifindex);
		nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_features, &features);
		if (nl_send_auto(socket, request) >= 0)
			nl_recvmsgs_default(socket);
	}
	nlmsg_free(request);
	nl_socket_free(socket);
	return features;
}

/* 0 for none. */
static uint32_t program_on(const char *name)
{
	uint32_t id = 0;

	return if_nametoindex(name) && !bpf_xdp_query_id((int)if_nametoindex(name), 0, &id) ? id :
											      0;
}

static int check_port(const struct ws_port *port, void *unused)
{
	int64_t features = xdp_features_of(if_nametoindex(port->name));
	uint32_t program = program_on(port->name);

	(void)unused;
	if (ws_port_refuse_bond(port))
		ws_finding(WS_NOTE, "XDP", "%s", ws_error());
	else if (program && program == program_on(WS_LOOP_NEAR_END))
		ws_finding(WS_FINE, "XDP", "%s has the agent's program", port->name);
	else if (program)
		ws_finding(WS_NOTE, "XDP",
			   "%s has another program (id %u), so an agent cannot attach", port->name,
			   program);
	else if (features < 0)
		ws_finding(WS_NOTE, "XDP",
			   "before Linux 6.3, only an agent's attempt shows whether %s has it",
			   port->name);
	else if (!(features & BASIC) || !(features & REDIRECT))
		ws_finding(
			WS_NOTE, "XDP",
			"%s has no native XDP with redirects; for a bridge or a VLAN, the interfaces beneath it count",
			port->name);
	else if (!(features & FRAGMENTS) && ws_interface_mtu(port->name) > MOST_MTU_IN_ONE_PAGE)
		ws_finding(WS_NOTE, "XDP",
			   "%s has native XDP, but may need an MTU of %d or less for it",
			   port->name, MOST_MTU_IN_ONE_PAGE);
	else
		ws_finding(WS_FINE, "XDP", "%s has native XDP", port->name);
	return 0;
}

void ws_agent_check(void)
{
	check_kernel();
	if (ws_ports_visit(NULL, 0, check_port, NULL))
		ws_finding(WS_NOTE, "XDP", "%s", ws_error());
}
