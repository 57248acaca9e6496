/* Addresses, and the TCP connections that carry control messages. All sockets are non-blocking. */
#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <stdint.h>

struct ws_address_text {
	char text[INET_ADDRSTRLEN + sizeof(":65535")];
};

/* Takes "host" or "host:port". */
int ws_resolve(const char *text, uint16_t default_port, struct sockaddr_in *address);
struct ws_address_text ws_address_text(const struct sockaddr_in *address);
/* This machine's addresses, with loopback last; returns how many. */
int ws_local_addresses(struct in_addr *addresses, int most);
struct sockaddr_in ws_local_end(int fd);
struct sockaddr_in ws_remote_end(int fd);
/* The MTU of a connection's route. */
int ws_route_mtu(int fd);

/* Both return a socket. */
int ws_tcp_listen(const struct sockaddr_in *address);
int ws_tcp_connect(const struct sockaddr_in *address, int64_t deadline_ns);
/* Makes the kernels, which answer for a stopped process too, notice a lost host within 10 s. */
void ws_tcp_watch(int fd);

/* ppoll() until a time on the monotonic clock; returns how many are ready. */
int ws_poll_until(struct pollfd *fds, int count, int64_t deadline_ns);
