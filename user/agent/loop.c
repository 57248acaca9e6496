#include "user/agent/loop.h"

#include <net/if.h>
#include <netlink/route/link/veth.h>

#include "user/agent/netlink.h"
#include "user/base/error.h"
#include "user/base/ethtool.h"
#include "user/plan/plan.h"

#define FAR_END "wiresum1"
#define MTU 3000 /* holds the longest frame that XDP takes */

static int add_pair(struct nl_sock *netlink)
{
	struct rtnl_link *near = rtnl_link_veth_alloc();

	if (!near)
		return -NLE_NOMEM;

	struct rtnl_link *far = rtnl_link_veth_get_peer(near);

	rtnl_link_set_name(near, WS_LOOP_NEAR_END);
	rtnl_link_set_name(far, FAR_END);
	rtnl_link_set_mtu(near, MTU);
	rtnl_link_set_mtu(far, MTU);

	int error = rtnl_link_add(netlink, near, NLM_F_CREATE | NLM_F_EXCL);

	rtnl_link_put(far);
	rtnl_link_put(near);
	return error;
}

static int add_route(struct nl_sock *netlink, const struct ws_ip *ip)
{
	return ws_netlink_add_route(netlink, RT_TABLE_MAIN, ws_ip_text(ip).text, NULL,
				    (int)if_nametoindex(WS_LOOP_NEAR_END), NLM_F_EXCL);
}

int ws_loop_open(struct ws_loader *loader)
{
	const struct ws_ip v4 = ws_loop_address(true);
	const struct ws_ip v6 = ws_loop_address(false);
	struct nl_sock *netlink = ws_netlink_open();
	int error = netlink ? add_pair(netlink) : -NLE_BAD_SOCK;

	error = error ?: ws_netlink_set_flags(WS_LOOP_NEAR_END, IFF_UP | IFF_NOARP, true);
	error = error ?: ws_netlink_set_flags(FAR_END, IFF_UP | IFF_NOARP, true);
	error = error ?: add_route(netlink, &v4);
	if (!error)
		add_route(netlink, &v6); /* fails where IPv6 is off, and is not needed there */
	nl_socket_free(netlink);
	if (error)
		return ws_fail(EIO, "cannot make the veth " WS_LOOP_NEAR_END ": %s",
			       nl_geterror(error));

	int status = ws_loader_attach(loader, WS_LOOP_NEAR_END) ?:
								  ws_loader_attach(loader, FAR_END);

	status = status ?: ws_turn_on_gro(FAR_END);
	status = status ?: ws_loader_add_address(loader, &v4, 0);
	return status ?: ws_loader_add_address(loader, &v6, 0);
}

void ws_loop_close(void)
{
	struct nl_sock *netlink = ws_netlink_open();
	struct rtnl_link *link = NULL;

	if (netlink && !rtnl_link_get_kernel(netlink, 0, WS_LOOP_NEAR_END, &link) &&
	    rtnl_link_is_veth(link) && rtnl_link_get_link(link) == (int)if_nametoindex(FAR_END))
		rtnl_link_delete(netlink, link);
	rtnl_link_put(link);
	nl_socket_free(netlink);
}
