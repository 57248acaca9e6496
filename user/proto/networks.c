#include "user/proto/networks.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/proto/net.h"

#define ASSUMED_MBIT 10000 /* for a virtual NIC that states no speed */

static bool ask(int fd, const char *name, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	return !ioctl(fd, SIOCETHTOOL, &request);
}

static void describe_interface(int fd, const char *name, struct ws_network *network)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };
	struct vlan_ioctl_args vlan = { .cmd = GET_VLAN_VID_CMD };
	struct ifreq request = {};
	int32_t mbit = ask(fd, name, &settings) ? (int32_t)ethtool_cmd_speed(&settings) : 0;

	ask(fd, name, &driver);
	if (strcmp(driver.driver, "bridge") != 0)
		network->rate_bps = (mbit > 0 ? mbit : ASSUMED_MBIT) * 1000000ULL;
	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	network->mtu = ioctl(fd, SIOCGIFMTU, &request) ? 0 : request.ifr_mtu;
	snprintf(vlan.device1, sizeof(vlan.device1), "%s", name);
	/* Asked of any other device, the kernel would go and load the VLAN module. */
	if (strstr(driver.driver, "802.1Q") && !ioctl(fd, SIOCGIFVLAN, &vlan))
		network->vlan = vlan.u.VID;
}

static int prefix_of(const struct sockaddr *mask)
{
	struct ws_ip bits = ws_from_sockaddr(mask).ip;
	int prefix = mask->sa_family == AF_INET ? 80 : 0; /* ::ffff: counts for 16 more */

	for (size_t i = 0; i < sizeof(bits); i++)
		prefix += __builtin_popcount(bits.bytes[i]);
	return prefix;
}

int ws_list_networks(struct ws_network *networks, int most)
{
	struct ifaddrs *all;
	int count = 0;

	if (getifaddrs(&all))
		return ws_fail_errno("cannot list this machine's addresses");

	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	for (const struct ifaddrs *one = all; one && count < most; one = one->ifa_next) {
		int family = one->ifa_addr ? one->ifa_addr->sa_family : AF_UNSPEC;

		if ((family != AF_INET && family != AF_INET6) || !(one->ifa_flags & IFF_UP))
			continue;

		struct ws_network network = { .ip = ws_from_sockaddr(one->ifa_addr).ip,
					      .prefix = prefix_of(one->ifa_netmask) };

		if (ws_ip_is_loopback(&network.ip) || IN6_IS_ADDR_LINKLOCAL(&network.ip))
			continue;
		describe_interface(fd, one->ifa_name, &network);
		networks[count++] = network;
	}
	close(fd);
	freeifaddrs(all);
	return count;
}
