#include "user/base/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "user/base/error.h"

bool ws_ethtool(const char *interface, void *command)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, IFNAMSIZ, "%s", interface);

	bool is_done = !ioctl(fd, SIOCETHTOOL, &request);

	close(fd);
	return is_done;
}

bool ws_has_gro(const char *interface)
{
	struct ethtool_value gro = { .cmd = ETHTOOL_GGRO };

	return ws_ethtool(interface, &gro) && gro.data;
}

int ws_turn_on_gro(const char *interface)
{
	if (!ws_ethtool(interface, &(struct ethtool_value){ .cmd = ETHTOOL_SGRO, .data = 1 }))
		return ws_fail_errno("cannot turn on GRO for %s", interface);
	return 0;
}
