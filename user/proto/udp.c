#include "user/proto/udp.h"

#include <netinet/udp.h>
#include <unistd.h>

#include "bpf/seal.h"
#include "user/base/base.h"
#include "user/base/error.h"

#define WANTED_BUFFER_BYTES (2 << 20)
#define CHARGE_PER_PACKET 4096 /* the most that drivers commonly charge a socket for a frame */
#define SEND_PACKETS 128
#define MOST_SEGMENTS 44 /* full packets in one UDP_SEGMENT datagram */
#define FEWEST_SEGMENTS 4
#define FIRST_SEGMENTS 8
#define BUNDLE_NS (WS_MS / 2.0)
#define RECEIVE_MESSAGES 32
#define RECEIVE_BYTES 65536 /* UDP_GRO may deliver this much; pages never used cost nothing */
#define RECEIVE_ROUNDS 8

union segment_control {
	char bytes[CMSG_SPACE(sizeof(int))];
	size_t alignment;
};

struct ws_udp_batches {
	bool can_segment;
	size_t bundle; /* packets in one datagram, at most */
	int packets;
	int messages;
	struct mmsghdr sends[SEND_PACKETS];
	struct ws_endpoint last_destination;
	union ws_sockaddr destinations[SEND_PACKETS];
	union segment_control send_controls[SEND_PACKETS];
	struct iovec pieces[2 * SEND_PACKETS]; /* header and payload */
	struct ws_header headers[SEND_PACKETS];
	struct mmsghdr receives[RECEIVE_MESSAGES];
	union ws_sockaddr sources[RECEIVE_MESSAGES];
	struct iovec spaces[RECEIVE_MESSAGES];
	union segment_control receive_controls[RECEIVE_MESSAGES];
	__u64 staged[SEND_PACKETS][WS_MAX_WORDS];
	_Alignas(8) char received[RECEIVE_MESSAGES]
				 [RECEIVE_BYTES + 64]; /* on different cache sets */
};

static uint32_t grow_buffer(int fd, int option)
{
	int bytes = WANTED_BUFFER_BYTES;

	setsockopt(fd, SOL_SOCKET, option, &bytes, sizeof(bytes));
	getsockopt(fd, SOL_SOCKET, option, &bytes, &(socklen_t){ sizeof(bytes) });
	return bytes / CHARGE_PER_PACKET;
}

int ws_udp_open(struct ws_udp *udp, struct ws_ports ports)
{
	struct ws_udp_batches *batches = calloc(1, sizeof(*batches));

	*udp = (struct ws_udp){ .batches = batches };
	udp->fd = ws_take_port(SOCK_DGRAM, ports);
	if (udp->fd < 0)
		return udp->fd;
	if (!batches)
		return ws_fail(ENOMEM, "out of memory");

	uint32_t receive_packets = grow_buffer(udp->fd, SO_RCVBUF);
	uint32_t send_packets = grow_buffer(udp->fd, SO_SNDBUF);

	udp->buffer_packets = MIN(receive_packets, send_packets);
	setsockopt(udp->fd, IPPROTO_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DO }, sizeof(int));
	setsockopt(udp->fd, IPPROTO_IPV6, IPV6_DONTFRAG, &(int){ 1 }, sizeof(int));
	setsockopt(udp->fd, IPPROTO_UDP, UDP_GRO, &(int){ 1 }, sizeof(int));
	batches->can_segment = !setsockopt(udp->fd, IPPROTO_UDP, UDP_SEGMENT, &(int){ 0 },
					   sizeof(int));
	batches->bundle = FIRST_SEGMENTS;
	for (int i = 0; i < RECEIVE_MESSAGES; i++) {
		batches->spaces[i] = (struct iovec){ batches->received[i], RECEIVE_BYTES };
		batches->receives[i].msg_hdr =
			(struct msghdr){ .msg_name = &batches->sources[i],
					 .msg_namelen = sizeof(union ws_sockaddr),
					 .msg_iov = &batches->spaces[i],
					 .msg_iovlen = 1,
					 .msg_control = &batches->receive_controls[i],
					 .msg_controllen = sizeof(union segment_control) };
	}
	return 0;
}

void ws_udp_close(struct ws_udp *udp)
{
	if (udp->fd >= 0)
		close(udp->fd);
	free(udp->batches);
	*udp = (struct ws_udp){ .fd = -1 };
}

/* A shaper cuts up a datagram that is longer than its burst, and then pays for every packet. */
void ws_udp_expect_rate(struct ws_udp *udp, double packets_per_ns)
{
	udp->batches->bundle = (size_t)MIN(MAX(packets_per_ns * BUNDLE_NS + 0.5, FEWEST_SEGMENTS),
					   MOST_SEGMENTS);
}

/* The kernel cuts a datagram into equal segments, of which only the last may be shorter. */
static bool extend_last_message(struct ws_udp_batches *batches, const struct ws_endpoint *to,
				size_t payload_bytes)
{
	if (!batches->messages || !batches->can_segment)
		return false;

	struct msghdr *message = &batches->sends[batches->messages - 1].msg_hdr;
	size_t full = message->msg_iov[1].iov_len;

	if (!ws_same_endpoint(&batches->last_destination, to) || payload_bytes > full ||
	    message->msg_iov[message->msg_iovlen - 1].iov_len != full ||
	    message->msg_iovlen / 2 >=
		    (ws_ip_is_loopback(&to->ip) ? MOST_SEGMENTS : batches->bundle))
		return false;
	message->msg_iovlen += 2;
	message->msg_control = &batches->send_controls[batches->messages - 1];
	message->msg_controllen = CMSG_SPACE(sizeof(uint16_t));

	struct cmsghdr *control = message->msg_control;

	*control = (struct cmsghdr){ CMSG_LEN(sizeof(uint16_t)), IPPROTO_UDP, UDP_SEGMENT };
	*(uint16_t *)CMSG_DATA(control) = sizeof(struct ws_header) + full;
	return true;
}

void ws_udp_queue(struct ws_udp *udp, const struct ws_endpoint *to, const struct ws_header *header,
		  const void *payload, uint32_t words)
{
	struct ws_udp_batches *batches = udp->batches;
	struct iovec *pieces = &batches->pieces[2L * batches->packets];

	batches->headers[batches->packets] = *header;
	pieces[0] = (struct iovec){ &batches->headers[batches->packets], sizeof(*header) };
	pieces[1] = (struct iovec){ (void *)payload, (size_t)words * WS_WORD_BYTES };
	if (!extend_last_message(batches, to, pieces[1].iov_len)) {
		union ws_sockaddr *name = &batches->destinations[batches->messages];

		batches->last_destination = *to;
		batches->sends[batches->messages].msg_hdr =
			(struct msghdr){ .msg_name = name,
					 .msg_namelen = ws_to_sockaddr(to, name),
					 .msg_iov = pieces,
					 .msg_iovlen = 2 };
		batches->messages++;
	}
	if (++batches->packets == SEND_PACKETS)
		ws_udp_flush(udp);
}

__u64 *ws_udp_stage(struct ws_udp *udp)
{
	return udp->batches->staged[udp->batches->packets];
}

union source_control {
	char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	struct cmsghdr header;
};

static void name_source(struct msghdr *message, union source_control *control,
			const struct ws_ip *source)
{
	struct in_pktinfo v4 = { .ipi_spec_dst.s_addr = ws_ip_v4(source) };
	struct in6_pktinfo v6 = {};
	bool is_v4 = ws_ip_is_v4(source);
	size_t bytes = is_v4 ? sizeof(v4) : sizeof(v6);

	memcpy(&v6.ipi6_addr, source, sizeof(*source));
	*control = (union source_control){};
	control->header = (struct cmsghdr){ CMSG_LEN(bytes), is_v4 ? IPPROTO_IP : IPPROTO_IPV6,
					    is_v4 ? IP_PKTINFO : IPV6_PKTINFO };
	memcpy(CMSG_DATA(&control->header), is_v4 ? (void *)&v4 : (void *)&v6, bytes);
	message->msg_control = control;
	message->msg_controllen = CMSG_SPACE(bytes);
}

void ws_udp_flush(struct ws_udp *udp)
{
	struct ws_udp_batches *batches = udp->batches;
	union source_control control;

	if (batches->packets == 1 && ws_ip_is_set(&udp->source))
		name_source(&batches->sends[0].msg_hdr, &control, &udp->source);
	for (int next = 0; next < batches->messages;) {
		int sent = sendmmsg(udp->fd, &batches->sends[next], batches->messages - next, 0);

		udp->send_error = sent < 0 ? errno : 0;
		if (udp->send_error == EIO) /* the device cannot checksum segments */
			batches->can_segment = false;
		next += MAX(sent, 1);
	}
	batches->packets = batches->messages = 0;
}

static size_t segment_bytes(const struct mmsghdr *message)
{
	const struct cmsghdr *control = CMSG_FIRSTHDR(&message->msg_hdr);

	if (control && control->cmsg_level == IPPROTO_UDP && control->cmsg_type == UDP_GRO)
		return *(const int *)CMSG_DATA(control);
	return message->msg_len;
}

int ws_udp_receive(struct ws_udp *udp, ws_packet_handler *handle, void *context)
{
	struct ws_udp_batches *batches = udp->batches;
	int count = RECEIVE_MESSAGES;
	int handled = 0;

	for (int round = 0; round < RECEIVE_ROUNDS && count == RECEIVE_MESSAGES; round++) {
		count = recvmmsg(udp->fd, batches->receives, RECEIVE_MESSAGES, 0, NULL);
		for (int i = 0; i < count; i++) {
			struct mmsghdr *message = &batches->receives[i];
			struct ws_endpoint from = ws_from_sockaddr(&batches->sources[i].any);
			size_t segment = segment_bytes(message);

			for (size_t at = 0; at < message->msg_len; at += segment) {
				const struct ws_packet *packet = (void *)&batches->received[i][at];
				uint32_t words = ws_intact_words(
					packet, MIN(segment, message->msg_len - at));

				udp->damaged += !words;
				handled += !!words;
				if (words)
					handle(context, packet, words, &from);
			}
			message->msg_hdr.msg_namelen = sizeof(union ws_sockaddr);
			message->msg_hdr.msg_controllen = sizeof(union segment_control);
		}
	}
	return handled;
}
