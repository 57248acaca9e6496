#include "user/proto/net.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"

int ws_resolve(const char *text, uint16_t default_port, struct sockaddr_in *address)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	const char *colon = strchrnul(text, ':');
	struct addrinfo *found;
	char host[NI_MAXHOST];
	long port = default_port;

	if (*colon && ws_parse_count("its port", colon + 1, 1, UINT16_MAX, &port))
		return ws_fail(EINVAL, "cannot use '%s': %s", text, ws_error());
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);

	int status = getaddrinfo(host, NULL, &hints, &found);

	if (status)
		return ws_fail(EHOSTUNREACH, "cannot find an IPv4 address for '%s': %s", host,
			       gai_strerror(status));
	memcpy(address, found->ai_addr, sizeof(*address));
	address->sin_port = htons(port);
	freeaddrinfo(found);
	return 0;
}

struct ws_address_text ws_address_text(const struct sockaddr_in *address)
{
	struct ws_address_text result;
	char host[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, &address->sin_addr, host, sizeof(host));
	snprintf(result.text, sizeof(result.text), "%s:%u", host, ntohs(address->sin_port));
	return result;
}

int ws_local_addresses(struct in_addr *addresses, int most)
{
	struct ifaddrs *all;
	int count = 0;

	if (getifaddrs(&all))
		return ws_fail_errno("cannot list this machine's addresses");
	for (const struct ifaddrs *one = all; one && count < most - 1; one = one->ifa_next) {
		if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
		    !(one->ifa_flags & IFF_UP))
			continue;

		struct in_addr address = ((const struct sockaddr_in *)one->ifa_addr)->sin_addr;

		if (ntohl(address.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET)
			addresses[count++] = address;
	}
	freeifaddrs(all);
	addresses[count++].s_addr = htonl(INADDR_LOOPBACK);
	return count;
}

struct sockaddr_in ws_local_end(int fd)
{
	struct sockaddr_in address = {};

	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return address;
}

struct sockaddr_in ws_remote_end(int fd)
{
	struct sockaddr_in address = {};

	getpeername(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return address;
}

int ws_route_mtu(int fd)
{
	int mtu = 576; /* what every IPv4 host takes */

	getsockopt(fd, IPPROTO_IP, IP_MTU, &mtu, &(socklen_t){ sizeof(mtu) });
	return mtu;
}

static int tcp_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	return fd < 0 ? ws_fail_errno("cannot make a socket") : fd;
}

int ws_tcp_listen(const struct sockaddr_in *address)
{
	int fd = tcp_socket();

	if (fd < 0)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (!bind(fd, (const struct sockaddr *)address, sizeof(*address)) && !listen(fd, SOMAXCONN))
		return fd;

	int status = ws_fail_errno("cannot listen on %s", ws_address_text(address).text);

	close(fd);
	return status;
}

int ws_tcp_connect(const struct sockaddr_in *address, int64_t deadline_ns)
{
	int fd = tcp_socket();
	int error = 0;

	if (fd < 0)
		return fd;
	/* A retry may be given the very port that it dials, and must not keep a listener off it. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)))
		error = errno;
	if (error == EINPROGRESS) {
		error = ETIMEDOUT;
		if (ws_poll_until(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, deadline_ns))
			getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	}

	struct sockaddr_in local = ws_local_end(fd);

	if (!error && !memcmp(&local, address, sizeof(local)))
		error = ECONNREFUSED; /* it has connected to itself */
	if (error) {
		close(fd);
		return ws_fail(error, "cannot connect to %s: %s", ws_address_text(address).text,
			       strerror(error));
	}
	ws_tcp_watch(fd);
	return fd;
}

void ws_tcp_watch(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 2 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ 10000 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

int ws_poll_until(struct pollfd *fds, int count, int64_t deadline_ns)
{
	int ready;

	do {
		struct timespec left = ws_timespec(MAX(deadline_ns - ws_now_ns(), 0));

		ready = ppoll(fds, count, deadline_ns == WS_NEVER ? NULL : &left, NULL);
	} while (ready < 0 && errno == EINTR);
	return MAX(ready, 0);
}
