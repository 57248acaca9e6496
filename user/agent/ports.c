#include "user/agent/ports.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <string.h>

#include "user/base/error.h"
#include "user/proto/message.h"

static bool is_named(const char *name, char *const *names, int count)
{
	for (int i = 0; i < count; i++) {
		if (if_nametoindex(names[i]) == if_nametoindex(name))
			return true;
	}
	return false;
}

/* An answer would leave by the slave that its child once came by, whatever the bond does. */
int ws_port_refuse_bond(const struct ws_port *port)
{
	if (port->flags & (IFF_MASTER | IFF_SLAVE))
		return ws_fail(EOPNOTSUPP,
			       "%s is a bond or part of one, where XDP is not supported",
			       port->name);
	return 0;
}

int ws_ports_visit(char *const *names, int count,
		   int (*visit)(const struct ws_port *port, void *context), void *context)
{
	struct ifaddrs *all;
	int status = 0;

	if (getifaddrs(&all))
		return ws_fail_errno("cannot list the interfaces");
	for (const struct ifaddrs *one = all; one && !status; one = one->ifa_next) {
		const struct sockaddr_ll *link = (const struct sockaddr_ll *)one->ifa_addr;

		if (link && link->sll_family == AF_PACKET &&
		    (count ? is_named(one->ifa_name, names, count) :
			     link->sll_hatype == ARPHRD_ETHER && one->ifa_flags & IFF_UP))
			status = visit(&(struct ws_port){ one->ifa_name, one->ifa_flags }, context);
	}
	freeifaddrs(all);
	return status;
}

struct attaching {
	struct ws_loader *loader;
	bool are_named;
	json_t *attached;
};

static int attach(const struct ws_port *port, void *context)
{
	const struct attaching *attaching = context;
	int status = ws_port_refuse_bond(port) ?: ws_loader_attach(attaching->loader, port->name);

	if (status && status != -EOPNOTSUPP && attaching->are_named)
		return status;
	if (status) {
		fprintf(stderr, "left out: %s\n", ws_error());
	} else {
		fprintf(stderr, "attached to %s\n", port->name);
		json_array_append_new(attaching->attached, ws_json_text(port->name));
	}
	return 0;
}

int ws_ports_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached)
{
	return ws_ports_visit(names, count, attach,
			      &(struct attaching){ loader, count > 0, attached });
}
