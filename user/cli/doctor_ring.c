#include <unistd.h>

#include "user/base/base.h"
#include "user/cli/doctor.h"

#define PATIENCE_NS (5 * WS_SECOND)

int ws_ring_open(struct ws_ring *ring, wiresum_comm *comm, struct ws_ports ports)
{
	int rank = wiresum_rank(comm);
	int next = (rank + 1) % wiresum_ranks(comm);
	int listener = ws_take_port(SOCK_STREAM, ports);
	uint16_t all[WS_MAX_RANKS] = {};

	*ring = (struct ws_ring){ -1, -1 };
	all[rank] = ws_local_end(listener).port;

	int status = wiresum_allreduce(comm, all, all, WS_MAX_RANKS, WIRESUM_UINT16, WIRESUM_OR);
	struct ws_endpoint place = ws_roster_dial(&comm->roster, rank, next);

	if (listener < 0)
		return listener;
	place.port = all[next];
	if (!status)
		status = MIN(ring->to_next = ws_tcp_connect(&place, ws_deadline(PATIENCE_NS)), 0);
	if (!status &&
	    ws_poll_until(&(struct pollfd){ listener, POLLIN, 0 }, 1, ws_deadline(PATIENCE_NS)))
		ring->from_previous = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	close(listener);
	if (!status && ring->from_previous < 0)
		return ws_fail(ETIMEDOUT, "no connection came to TCP port %u", all[rank]);
	return status;
}

int ws_ring_pass(const struct ws_ring *ring, size_t bytes)
{
	static char buffer[1 << 20];
	size_t to_send = bytes;
	size_t to_receive = bytes;

	while (to_send || to_receive) {
		struct pollfd fds[] = { { to_send ? ring->to_next : -1, POLLOUT, 0 },
					{ to_receive ? ring->from_previous : -1, POLLIN, 0 } };
		ssize_t sent = 0;
		ssize_t received = 0;

		if (!ws_poll_until(fds, 2, ws_deadline(PATIENCE_NS)))
			return ws_fail(ETIMEDOUT, "a connection stalled");
		if (fds[0].revents)
			sent = send(ring->to_next, buffer, MIN(to_send, sizeof(buffer)),
				    MSG_NOSIGNAL);
		if (fds[1].revents)
			received = recv(ring->from_previous, buffer,
					MIN(to_receive, sizeof(buffer)), 0);
		if (sent < 0 || received < 0 || (fds[1].revents && !received))
			return ws_fail(ECONNRESET, "a connection broke");
		to_send -= sent;
		to_receive -= received;
	}
	return 0;
}

void ws_ring_close(struct ws_ring *ring)
{
	if (ring->to_next >= 0)
		close(ring->to_next);
	if (ring->from_previous >= 0)
		close(ring->from_previous);
}
