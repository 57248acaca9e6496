#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/proto/udp_parts.h"

#define WANTED_BUFFER_BYTES (2 << 20)
#define CHARGE_PER_PACKET 4096 /* the most that drivers commonly charge a socket for a frame */

static void ask_for_buffer(int fd, int option)
{
	setsockopt(fd, SOL_SOCKET, option, &(int){ WANTED_BUFFER_BYTES }, sizeof(int));
}

static uint32_t packets_in_buffer(int fd, int option)
{
	int bytes = 0;

	getsockopt(fd, SOL_SOCKET, option, &bytes, &(socklen_t){ sizeof(bytes) });
	return bytes / CHARGE_PER_PACKET;
}

int ws_udp_socket(struct ws_ports ports)
{
	int fd = ws_take_port(SOCK_DGRAM, ports);

	if (fd < 0)
		return fd;
	ask_for_buffer(fd, SO_SNDBUF);
	setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DO }, sizeof(int));
	setsockopt(fd, IPPROTO_IPV6, IPV6_DONTFRAG, &(int){ 1 }, sizeof(int));
	return fd;
}

int ws_udp_open(struct ws_udp *udp, struct ws_ports ports)
{
	*udp = (struct ws_udp){ .fd = ws_udp_socket(ports) };
	if (udp->fd < 0)
		return udp->fd;
	ask_for_buffer(udp->fd, SO_RCVBUF);
	udp->buffer_packets = MIN(packets_in_buffer(udp->fd, SO_RCVBUF),
				  packets_in_buffer(udp->fd, SO_SNDBUF));
	udp->outbox = ws_outbox_new(udp->fd, !ports.last);
	udp->inbox = ws_inbox_new(udp->fd);
	return udp->outbox && udp->inbox ? 0 : ws_fail(ENOMEM, "out of memory");
}

void ws_udp_close(struct ws_udp *udp)
{
	if (udp->fd >= 0)
		close(udp->fd);
	ws_outbox_free(udp->outbox);
	free(udp->inbox);
	*udp = (struct ws_udp){ .fd = -1 };
}
