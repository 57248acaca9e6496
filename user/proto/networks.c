#include "user/proto/networks.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/checksum.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/ethtool.h"
#include "user/proto/net.h"

#define ASSUMED_MBIT 10000 /* for a virtual NIC that states no speed */

int ws_interface_mtu(const char *name)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {};

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);

	int mtu = ioctl(fd, SIOCGIFMTU, &request) ? 0 : request.ifr_mtu;

	close(fd);
	return mtu;
}

static void describe_interface(int fd, const char *name, struct ws_network *network)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };
	struct vlan_ioctl_args vlan = { .cmd = GET_VLAN_VID_CMD };
	int32_t mbit = ws_ethtool(name, &settings) ? (int32_t)ethtool_cmd_speed(&settings) : 0;

	snprintf(network->interface, sizeof(network->interface), "%s", name);
	ws_ethtool(name, &driver);
	if (strcmp(driver.driver, "bridge") != 0)
		network->rate_bps = (mbit > 0 ? mbit : ASSUMED_MBIT) * 1000000ULL;
	network->is_nic = mbit > 0 && strchr(driver.bus_info, ':');
	network->mtu = ws_interface_mtu(name);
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
					      .prefix = prefix_of(one->ifa_netmask),
					      .is_dead = !(one->ifa_flags & IFF_RUNNING) };

		if (ws_ip_is_loopback(&network.ip) || IN6_IS_ADDR_LINKLOCAL(&network.ip))
			continue;
		describe_interface(fd, one->ifa_name, &network);
		networks[count++] = network;
	}
	close(fd);
	freeifaddrs(all);
	return count;
}

int ws_choose_network(const char *interfaces, struct ws_network *chosen)
{
	struct ws_network *networks = ws_zeros(WS_MAX_NETWORKS, sizeof(*networks));
	int count = ws_list_networks(networks, WS_MAX_NETWORKS);
	bool found = false;

	for (const char *name = interfaces; *name && !found; name += strspn(name, ", ")) {
		size_t length = strcspn(name, ", ");

		for (const struct ws_network *one = networks; one < networks + count; one++) {
			if (strlen(one->interface) != length ||
			    strncmp(one->interface, name, length) != 0 ||
			    (found && (ws_ip_is_v4(&chosen->ip) || !ws_ip_is_v4(&one->ip))))
				continue;
			*chosen = *one;
			found = true;
		}
		name += length;
	}
	free(networks);
	return found ? 0 :
		       ws_fail(ENODEV,
			       "no such interface is up with an address that other hosts can reach");
}

uint64_t ws_host_id(void)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	uint64_t boot[4] = {};
	struct stat stack;
	bool is_known = read(fd, boot, sizeof(boot)) > 0 &&
			!stat("/proc/thread-self/ns/net", &stack);
	uint64_t id = is_known ? stack.st_ino : ws_random_u64();

	if (fd >= 0)
		close(fd);
	for (size_t i = 0; i < WS_COUNT_OF(boot); i++)
		id = ws_mix(ws_mix(id, 0), boot[i]);
	return id;
}
