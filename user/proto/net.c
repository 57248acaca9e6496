#include "user/proto/net.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"

socklen_t ws_to_sockaddr(const struct ws_endpoint *endpoint, union ws_sockaddr *address)
{
	if (ws_ip_is_v4(&endpoint->ip)) {
		address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
						    .sin_port = htons(endpoint->port),
						    .sin_addr.s_addr = ws_ip_v4(&endpoint->ip) };
		return sizeof(address->v4);
	}
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					     .sin6_port = htons(endpoint->port) };
	memcpy(&address->v6.sin6_addr, &endpoint->ip, sizeof(endpoint->ip));
	return sizeof(address->v6);
}

struct ws_endpoint ws_from_sockaddr(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const void *)address;
	const struct sockaddr_in *v4 = (const void *)address;
	struct ws_endpoint endpoint = {};

	if (address->sa_family == AF_INET) {
		ws_ip_set_v4(&endpoint.ip, v4->sin_addr.s_addr);
		endpoint.port = ntohs(v4->sin_port);
	} else if (address->sa_family == AF_INET6) {
		memcpy(&endpoint.ip, &v6->sin6_addr, sizeof(endpoint.ip));
		endpoint.port = ntohs(v6->sin6_port);
	}
	return endpoint;
}

int ws_resolve(const char *text, uint16_t default_port, struct ws_endpoint *endpoint)
{
	const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	const char *colon = strchrnul(bracket ?: text, ':');
	const char *start = bracket ? text + 1 : text;
	struct addrinfo *found;
	char host[NI_MAXHOST];
	long port = default_port;

	*endpoint = (struct ws_endpoint){ .port = default_port };
	if (ws_ip_parse(text, &endpoint->ip))
		return 0;
	if (*colon && ws_parse_count("its port", colon + 1, 1, UINT16_MAX, &port))
		return ws_fail(EINVAL, "cannot use '%s': %s", text, ws_error());
	snprintf(host, sizeof(host), "%.*s", (int)((bracket ?: colon) - start), start);

	int status = getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
				 &found);

	if (status)
		return ws_fail(EHOSTUNREACH, "cannot find an address for '%s': %s", host,
			       gai_strerror(status));
	*endpoint = ws_from_sockaddr(found->ai_addr);
	endpoint->port = port;
	freeaddrinfo(found);
	return 0;
}

struct ws_endpoint ws_local_end(int fd)
{
	union ws_sockaddr address = {};

	getsockname(fd, &address.any, &(socklen_t){ sizeof(address) });
	return ws_from_sockaddr(&address.any);
}

struct ws_endpoint ws_remote_end(int fd)
{
	union ws_sockaddr address = {};

	getpeername(fd, &address.any, &(socklen_t){ sizeof(address) });
	return ws_from_sockaddr(&address.any);
}

static struct tcp_info connection_info(int fd)
{
	struct tcp_info info = {};

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info;
}

int ws_route_mtu(int fd)
{
	return (int)connection_info(fd).tcpi_pmtu;
}

int64_t ws_round_trip_ns(int fd)
{
	return connection_info(fd).tcpi_rtt * WS_US;
}

static int open_socket(int type, const union ws_sockaddr *address)
{
	int fd = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return ws_fail_errno("cannot make a socket");
	setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	/* Also to dial: a retry may get the very port that it dials, where one is to listen. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ type == SOCK_STREAM }, sizeof(int));
	return fd;
}

static int close_and_return(int fd, int status)
{
	close(fd);
	return status;
}

static int bind_socket(int type, const struct ws_endpoint *endpoint)
{
	union ws_sockaddr address;
	socklen_t bytes = ws_to_sockaddr(endpoint, &address);
	int fd = open_socket(type, &address);

	if (fd == -EAFNOSUPPORT && !ws_ip_is_set(&endpoint->ip)) { /* a kernel without IPv6 */
		bytes = ws_to_sockaddr(&(struct ws_endpoint){ ws_ipv4(0), endpoint->port, {} },
				       &address);
		fd = open_socket(type, &address);
	}
	if (fd < 0 || !bind(fd, &address.any, bytes))
		return fd;
	return close_and_return(fd, ws_fail_errno("cannot take %s %s",
						  type == SOCK_STREAM ? "TCP" : "UDP",
						  ws_endpoint_text(endpoint).text));
}

int ws_tcp_listen(const struct ws_endpoint *endpoint)
{
	int fd = bind_socket(SOCK_STREAM, endpoint);

	if (fd < 0 || !listen(fd, SOMAXCONN))
		return fd;
	return close_and_return(fd, ws_fail_errno("cannot listen on %s",
						  ws_endpoint_text(endpoint).text));
}

int ws_take_port(int type, struct ws_ports ports)
{
	uint32_t count = ports.last - ports.first + 1;
	uint32_t start = ws_random_u64() % count;
	int fd = -EADDRINUSE;

	for (uint32_t i = 0; i < count && fd == -EADDRINUSE; i++) {
		struct ws_endpoint any = { .port = ports.first + (start + i) % count };

		fd = type == SOCK_STREAM ? ws_tcp_listen(&any) : bind_socket(type, &any);
	}
	if (fd == -EADDRINUSE && count > 1)
		ws_set_error("every %s port from %u to %u is in use",
			     type == SOCK_STREAM ? "TCP" : "UDP", ports.first, ports.last);
	return fd;
}

static int fail_to_connect(int fd, const struct ws_endpoint *endpoint, int error)
{
	return close_and_return(fd, ws_fail(error, "cannot connect to %s: %s",
					    ws_endpoint_text(endpoint).text, strerror(error)));
}

int ws_tcp_start(const struct ws_endpoint *endpoint)
{
	union ws_sockaddr address;
	socklen_t bytes = ws_to_sockaddr(endpoint, &address);
	int fd = open_socket(SOCK_STREAM, &address);

	if (fd < 0)
		return fd;
	if (connect(fd, &address.any, bytes) && errno != EINPROGRESS)
		return fail_to_connect(fd, endpoint, errno);

	struct ws_endpoint local = ws_local_end(fd);

	if (ws_same_endpoint(&local, endpoint)) /* it would connect to itself */
		return fail_to_connect(fd, endpoint, ECONNREFUSED);
	ws_tcp_watch(fd);
	return fd;
}

int ws_tcp_connect(const struct ws_endpoint *endpoint, int64_t deadline_ns)
{
	int fd = ws_tcp_start(endpoint);
	int error = ETIMEDOUT;

	if (fd < 0)
		return fd;
	if (ws_poll_until(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, deadline_ns))
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	return error ? fail_to_connect(fd, endpoint, error) : fd;
}

void ws_tcp_watch(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 2 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ 10000 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	/* A lone message that is lost a few times must not wait twice as long each time. */
	setsockopt(fd, IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, &(int){ 1 }, sizeof(int));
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
