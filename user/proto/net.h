/* Sockets of either IP version, and the TCP connections that carry control messages. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "user/base/ip.h"

union ws_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Both 0 is any port. */
struct ws_ports {
	uint16_t first;
	uint16_t last;
};

socklen_t ws_to_sockaddr(const struct ws_endpoint *endpoint, union ws_sockaddr *address);
struct ws_endpoint ws_from_sockaddr(const struct sockaddr *address);
/* Takes "host", "host:port" or "[address]:port". */
int ws_resolve(const char *text, uint16_t default_port, struct ws_endpoint *endpoint);

struct ws_endpoint ws_local_end(int fd);
struct ws_endpoint ws_remote_end(int fd);
/* Of a connection's route. */
int ws_route_mtu(int fd);
int64_t ws_round_trip_ns(int fd);

/* These return a non-blocking socket. One bound to no address has all, of both versions. */
int ws_tcp_listen(const struct ws_endpoint *endpoint);
/* Binds a free port of the range, and listens if that is for TCP. */
int ws_take_port(int type, struct ws_ports ports);
/* The connection may not be up yet; if it fails, that shows in its first use. */
int ws_tcp_start(const struct ws_endpoint *endpoint);
int ws_tcp_connect(const struct ws_endpoint *endpoint, int64_t deadline_ns);
/* Makes the kernels, which answer for a stopped process too, notice a lost host within 10 s. */
void ws_tcp_watch(int fd);

/* ppoll() until a time on the monotonic clock; returns how many are ready. */
int ws_poll_until(struct pollfd *fds, int count, int64_t deadline_ns);
