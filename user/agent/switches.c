#include "user/agent/switches.h"

#include <ifaddrs.h>
#include <netlink/route/addr.h>
#include <stdio.h>

#include "user/agent/netlink.h"
#include "user/agent/ports.h"
#include "user/base/error.h"

static const struct ifaddrs *interface_with(const struct ifaddrs *all, const char *address)
{
	for (; all; all = all->ifa_next) {
		int family = all->ifa_addr ? all->ifa_addr->sa_family : AF_UNSPEC;

		if (family != AF_INET && family != AF_INET6)
			continue;

		struct ws_ip ip = ws_from_sockaddr(all->ifa_addr).ip;

		if (!strcmp(ws_ip_text(&ip).text, address))
			break;
	}
	return all;
}

/* An interface that was down when the agent started has no program yet. */
static int attach(struct ws_engine *engine, char *name)
{
	size_t count = json_array_size(engine->interfaces);

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(json_string_value(json_array_get(engine->interfaces, i)), name))
			return 0;
	}

	int status = ws_ports_attach(&engine->loader, &name, 1, engine->interfaces);

	return status ?: json_array_size(engine->interfaces) > count ? 0 : -EOPNOTSUPP;
}

static int set_one(struct ws_engine *engine, const struct ifaddrs *interface, bool is_up)
{
	int status = is_up ? attach(engine, interface->ifa_name) : 0;

	if (status || is_up == !!(interface->ifa_flags & IFF_UP))
		return status;

	int error = ws_netlink_set_flags(interface->ifa_name, IFF_UP, is_up);

	if (error)
		return ws_fail(EIO, "cannot switch %s: %s", interface->ifa_name,
			       nl_geterror(error));
	fprintf(stderr, "%s is switched %s\n", interface->ifa_name, is_up ? "on" : "off");
	return 0;
}

void ws_switches_set(struct ws_engine *engine, json_t *wanted, bool ends, json_t *troubles)
{
	struct ifaddrs *all;
	const char *address;
	json_t *state;

	if (!json_object_size(wanted) || !engine->xdp || getifaddrs(&all))
		return;
	json_object_foreach(wanted, address, state) {
		const struct ifaddrs *interface = interface_with(all, address);
		bool is_up = json_is_true(state) && !ends;
		int status = interface ?
				     set_one(engine, interface, is_up) :
				     ws_fail(ENODEV, "no interface has the address %s", address);

		if (status) {
			fprintf(stderr, "%s\n", ws_error());
			json_object_set_new(troubles, address, ws_json_text(ws_error()));
		}
	}
	freeifaddrs(all);
}

static bool has_tentative_address(const char *interface)
{
	struct nl_sock *netlink = ws_netlink_open();
	int index = (int)if_nametoindex(interface);
	struct nl_cache *all = NULL;
	bool found = false;
	int error = netlink ? rtnl_addr_alloc_cache(netlink, &all) : -NLE_BAD_SOCK;

	for (struct nl_object *one = error ? NULL : nl_cache_get_first(all); one;
	     one = nl_cache_get_next(one))
		found |= rtnl_addr_get_ifindex((struct rtnl_addr *)one) == index &&
			 rtnl_addr_get_flags((struct rtnl_addr *)one) & IFA_F_TENTATIVE;
	nl_cache_free(all);
	nl_socket_free(netlink);
	return found;
}

json_t *ws_switches_settling(json_t *wanted)
{
	json_t *settling = json_object();
	struct ifaddrs *all;
	const char *address;
	json_t *state;

	if (!json_object_size(wanted) || getifaddrs(&all))
		return settling;
	json_object_foreach(wanted, address, state) {
		const struct ifaddrs *port = json_is_true(state) ? interface_with(all, address) :
								   NULL;

		if (port &&
		    (!(port->ifa_flags & IFF_RUNNING) || (port->ifa_addr->sa_family == AF_INET6 &&
							  has_tentative_address(port->ifa_name))))
			json_object_set_new(settling, address, json_true());
	}
	freeifaddrs(all);
	return settling;
}
