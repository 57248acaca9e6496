#include "user/agent/loads.h"

#include <linux/if.h>
#include <netlink/msg.h>
#include <netlink/route/link.h>
#include <stdio.h>

#include "user/agent/netlink.h"
#include "user/base/base.h"

#define QUIET_READINGS 10
/* A keepalive and its answer in one reading are less, and probes are more. */
#define CHATTER_BPS 2e4

struct reading {
	struct ws_loads *loads;
	int64_t elapsed_ns;
};

static void note(struct ws_load *port, const struct rtnl_link_stats64 *counters, int64_t elapsed_ns)
{
	const uint64_t bytes[] = { counters->rx_bytes, counters->tx_bytes };

	port->has_fallen_silent = port->bps[0] > CHATTER_BPS && bytes[0] == port->bytes[0];
	for (int way = 0; way < 2; way++) {
		if (port->readings && bytes[way] >= port->bytes[way])
			port->bps[way] = 8e9 * (double)(bytes[way] - port->bytes[way]) /
					 (double)elapsed_ns;
		port->bytes[way] = bytes[way];
	}
	port->quiet_readings = MAX(port->bps[0], port->bps[1]) > CHATTER_BPS ?
				       0 :
				       MIN(port->quiet_readings + 1, QUIET_READINGS);
	port->readings = MIN(port->readings + 1, 2);
	port->is_listed = true;
}

static int on_counters(struct nl_msg *message, void *context)
{
	const struct reading *reading = context;
	struct ws_loads *loads = reading->loads;
	const struct if_stats_msg *about = nlmsg_data(nlmsg_hdr(message));
	struct rtnl_link_stats64 counters = {};

	nla_memcpy(&counters,
		   nlmsg_find_attr(nlmsg_hdr(message), sizeof(*about), IFLA_STATS_LINK_64),
		   sizeof(counters));
	for (struct ws_load *port = loads->ports; port < loads->ports + loads->count; port++) {
		if (port->ifindex == about->ifindex)
			note(port, &counters, reading->elapsed_ns);
	}
	return NL_OK;
}

/* One request for them all costs a tenth of describing each link. */
static int read_counters(struct ws_loads *loads, int64_t elapsed_ns)
{
	struct if_stats_msg request = { .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64) };
	struct reading reading = { loads, elapsed_ns };

	nl_socket_modify_cb(loads->netlink, NL_CB_VALID, NL_CB_CUSTOM, on_counters, &reading);

	int error = nl_send_simple(loads->netlink, RTM_GETSTATS, NLM_F_DUMP, &request,
				   sizeof(request));

	return error < 0 ? error : nl_recvmsgs_default(loads->netlink);
}

/* The kernel's own news of a carrier may be a second late. */
static void read_carrier(const struct ws_loads *loads, struct ws_load *port)
{
	struct rtnl_link *link = NULL;

	if (!rtnl_link_get_kernel(loads->netlink, (int)port->ifindex, NULL, &link))
		port->is_down = !(rtnl_link_get_flags(link) & IFF_LOWER_UP);
	port->quiet_readings *= !port->is_down;
	rtnl_link_put(link);
}

void ws_loads_follow(struct ws_loads *loads, const json_t *interfaces)
{
	for (int i = loads->count; i < (int)MIN(json_array_size(interfaces), WS_MAX_PORTS); i++) {
		struct ws_load *port = &loads->ports[loads->count++];

		snprintf(port->name, sizeof(port->name), "%s",
			 json_string_value(json_array_get(interfaces, i)));
		port->ifindex = if_nametoindex(port->name);
	}
}

void ws_loads_close(struct ws_loads *loads)
{
	nl_socket_free(loads->netlink);
	loads->netlink = NULL;
}

void ws_loads_read(struct ws_loads *loads, bool have_links_changed)
{
	int64_t now_ns = ws_now_ns();

	loads->netlink = loads->netlink ?: ws_netlink_open();
	if (loads->netlink && read_counters(loads, now_ns - loads->read_ns))
		ws_loads_close(loads);
	for (struct ws_load *port = loads->ports; port < loads->ports + loads->count; port++) {
		if (!port->is_listed)
			port->readings = 0;
		else if (loads->netlink &&
			 (have_links_changed || port->is_down || port->has_fallen_silent))
			read_carrier(loads, port);
		port->is_listed = false;
	}
	loads->read_ns = now_ns;
}

bool ws_load_is_news(const struct ws_load *port)
{
	return port->readings > 1 && port->quiet_readings < QUIET_READINGS;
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
