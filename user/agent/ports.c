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

static int attach(struct ws_loader *loader, const struct ifaddrs *interface, json_t *attached)
{
	const char *name = interface->ifa_name;

	/* An answer would leave by the slave that its child once came by, whatever the bond does.
	 */
	if (interface->ifa_flags & (IFF_MASTER | IFF_SLAVE))
		return ws_fail(EOPNOTSUPP,
			       "%s is a bond or part of one, where XDP is not supported", name);

	int status = ws_loader_attach(loader, name);

	if (!status) {
		fprintf(stderr, "attached to %s\n", name);
		json_array_append_new(attached, ws_json_text(name));
	}
	return status;
}

int ws_ports_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached)
{
	struct ifaddrs *all;
	int status = 0;

	if (getifaddrs(&all))
		return ws_fail_errno("cannot list the interfaces");
	for (const struct ifaddrs *one = all; one && !status; one = one->ifa_next) {
		const struct sockaddr_ll *link = (const struct sockaddr_ll *)one->ifa_addr;

		if (!link || link->sll_family != AF_PACKET ||
		    (count ? !is_named(one->ifa_name, names, count) :
			     link->sll_hatype != ARPHRD_ETHER || !(one->ifa_flags & IFF_UP)))
			continue;
		status = attach(loader, one, attached);
		if (status == -EOPNOTSUPP || (status && !count)) {
			fprintf(stderr, "left out: %s\n", ws_error());
			status = 0;
		}
	}
	freeifaddrs(all);
	return status;
}
