#include "user/agent/loads.h"

#include <linux/if.h>
#include <netlink/route/link.h>
#include <stdio.h>

#include "user/agent/netlink.h"
#include "user/base/base.h"

static void note(struct ws_load *port, struct rtnl_link *link, int64_t elapsed_ns)
{
	static const rtnl_link_stat_id_t counters[] = { RTNL_LINK_RX_BYTES, RTNL_LINK_TX_BYTES };

	port->ifindex = rtnl_link_get_ifindex(link);
	port->is_down = !(rtnl_link_get_flags(link) & IFF_LOWER_UP);
	for (int way = 0; way < 2; way++) {
		uint64_t bytes = rtnl_link_get_stat(link, counters[way]);

		if (port->readings && bytes >= port->bytes[way])
			port->bps[way] = 8e9 * (double)(bytes - port->bytes[way]) /
					 (double)elapsed_ns;
		port->bytes[way] = bytes;
	}
	port->readings = MIN(port->readings + 1, 2);
}

void ws_loads_read(struct ws_loads *loads, const json_t *interfaces)
{
	struct nl_sock *netlink = ws_netlink_open();
	int64_t now_ns = ws_now_ns();

	loads->count = (int)MIN(json_array_size(interfaces), WS_MAX_PORTS);
	for (int i = 0; i < loads->count; i++) {
		struct ws_load *port = &loads->ports[i];
		struct rtnl_link *link = NULL;

		snprintf(port->name, sizeof(port->name), "%s",
			 json_string_value(json_array_get(interfaces, i)));
		if (netlink && !rtnl_link_get_kernel(netlink, 0, port->name, &link))
			note(port, link, now_ns - loads->read_ns);
		else
			port->readings = 0;
		rtnl_link_put(link);
	}
	loads->read_ns = now_ns;
	nl_socket_free(netlink);
}

json_t *ws_loads_describe(const struct ws_loads *loads)
{
	json_t *ports = json_object();

	for (const struct ws_load *port = loads->ports; port < loads->ports + loads->count;
	     port++) {
		if (port->readings > 1)
			json_object_set_new(ports, port->name,
					    json_pack("{sI sI}", "in_bps", (json_int_t)port->bps[0],
						      "out_bps", (json_int_t)port->bps[1]));
	}
	return ports;
}
