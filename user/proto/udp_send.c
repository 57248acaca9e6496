/* Packets are gathered into frames, and frames into bundles, which the kernel cuts up again. */
#include <netinet/udp.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/proto/udp_parts.h"

#define SEND_PACKETS 176
#define MOST_SEGMENTS 44 /* full packets in one UDP_SEGMENT datagram */
#define FEWEST_SEGMENTS 4
#define FIRST_SEGMENTS 8
#define BUNDLE_NS (0.75 * WS_MS)

struct ws_udp_outbox {
	bool can_segment;
	size_t bundle;	     /* packets in one datagram, at most */
	int lanes[WS_LANES]; /* sockets: -1 until used, and the first's if there is no other */
	int packets;
	int messages;
	struct ws_path last_path;
	struct mmsghdr sends[SEND_PACKETS];
	int sockets[SEND_PACKETS];
	union ws_sockaddr destinations[SEND_PACKETS];
	union ws_segment_control controls[SEND_PACKETS];
	struct iovec pieces[2 * SEND_PACKETS]; /* header and payload */
	struct ws_header headers[SEND_PACKETS];
	__u64 staged[SEND_PACKETS][WS_MAX_WORDS];
};

struct ws_udp_outbox *ws_outbox_new(int fd, bool has_lanes)
{
	struct ws_udp_outbox *outbox = calloc(1, sizeof(*outbox));

	if (!outbox)
		return NULL;
	outbox->can_segment = !setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &(int){ 0 }, sizeof(int));
	outbox->bundle = FIRST_SEGMENTS;
	for (int lane = 0; lane < WS_LANES; lane++)
		outbox->lanes[lane] = lane && has_lanes ? -1 : fd;
	return outbox;
}

void ws_outbox_free(struct ws_udp_outbox *outbox)
{
	for (int lane = 1; outbox && lane < WS_LANES; lane++) {
		if (outbox->lanes[lane] >= 0 && outbox->lanes[lane] != outbox->lanes[0])
			close(outbox->lanes[lane]);
	}
	free(outbox);
}

static int socket_of(struct ws_udp_outbox *outbox, int lane)
{
	if (outbox->lanes[lane] < 0) {
		int fd = ws_udp_socket((struct ws_ports){});

		outbox->lanes[lane] = fd < 0 ? outbox->lanes[0] : fd;
	}
	return outbox->lanes[lane];
}

/* A shaper cuts up a datagram that is longer than its burst, and then pays for every packet. */
void ws_udp_expect_rate(struct ws_udp *udp, double packets_per_ns)
{
	udp->outbox->bundle = (size_t)MIN(MAX(packets_per_ns * BUNDLE_NS + 0.5, FEWEST_SEGMENTS),
					  MOST_SEGMENTS);
}

static bool is_same_way(const struct ws_path *a, const struct ws_path *b)
{
	return ws_same_endpoint(&a->remote, &b->remote) && a->lane == b->lane &&
	       a->frame_packets == b->frame_packets;
}

static bool may_share_a_frame(const struct ws_header *a, const struct ws_header *b)
{
	return a->key == b->key && a->tree == b->tree && a->level == b->level && a->kind == b->kind;
}

/* The kernel cuts a datagram into equal segments, of which only the last may be shorter. */
static bool extend_last_message(struct ws_udp_outbox *outbox, const struct ws_path *to,
				const struct ws_header *header, size_t payload_bytes)
{
	if (!outbox->messages || !is_same_way(&outbox->last_path, to))
		return false;

	struct msghdr *message = &outbox->sends[outbox->messages - 1].msg_hdr;
	size_t full = message->msg_iov[1].iov_len;
	size_t packets = message->msg_iovlen / 2;
	size_t in_frame = full == WS_MAX_PAYLOAD_BYTES ?
				  MAX(MIN(to->frame_packets, WS_MAX_FRAME_PACKETS), 1) :
				  1;
	size_t bundle = ws_ip_is_loopback(&to->remote.ip) ? MOST_SEGMENTS : outbox->bundle;

	if (payload_bytes > full || message->msg_iov[message->msg_iovlen - 1].iov_len != full)
		return false;
	if (packets % in_frame ? !may_share_a_frame(header - 1, header) :
				 !outbox->can_segment || packets + in_frame > bundle)
		return false;
	message->msg_iovlen += 2;
	if (packets == in_frame) {
		struct cmsghdr *control = (struct cmsghdr *)&outbox->controls[outbox->messages - 1];

		message->msg_control = control;
		message->msg_controllen = CMSG_SPACE(sizeof(uint16_t));
		*control = (struct cmsghdr){ CMSG_LEN(sizeof(uint16_t)), IPPROTO_UDP, UDP_SEGMENT };
		*(uint16_t *)CMSG_DATA(control) = in_frame * (sizeof(struct ws_header) + full);
	}
	return true;
}

void ws_udp_queue(struct ws_udp *udp, const struct ws_path *to, const struct ws_header *header,
		  const void *payload, uint32_t words)
{
	struct ws_udp_outbox *outbox = udp->outbox;
	struct iovec *pieces = &outbox->pieces[2L * outbox->packets];
	struct ws_header *kept = &outbox->headers[outbox->packets];

	if (ws_inbox_mail(udp, to, header, payload, words))
		return;
	*kept = *header;
	pieces[0] = (struct iovec){ kept, sizeof(*header) };
	pieces[1] = (struct iovec){ (void *)payload, (size_t)words * WS_WORD_BYTES };
	if (!extend_last_message(outbox, to, kept, pieces[1].iov_len)) {
		union ws_sockaddr *name = &outbox->destinations[outbox->messages];

		outbox->last_path = *to;
		outbox->sockets[outbox->messages] = socket_of(outbox, to->lane);
		outbox->sends[outbox->messages++].msg_hdr =
			(struct msghdr){ .msg_name = name,
					 .msg_namelen = ws_to_sockaddr(&to->remote, name),
					 .msg_iov = pieces,
					 .msg_iovlen = 2 };
	}
	if (++outbox->packets == SEND_PACKETS)
		ws_udp_flush(udp);
}

__u64 *ws_udp_stage(struct ws_udp *udp)
{
	return udp->outbox->staged[udp->outbox->packets];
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
	struct ws_udp_outbox *outbox = udp->outbox;
	union source_control control;

	if (outbox->messages == 1 && ws_ip_is_set(&udp->source))
		name_source(&outbox->sends[0].msg_hdr, &control, &udp->source);
	for (int next = 0, end = 0; next < outbox->messages;) {
		while (end < outbox->messages && outbox->sockets[end] == outbox->sockets[next])
			end++;

		int sent = sendmmsg(outbox->sockets[next], &outbox->sends[next], end - next, 0);

		udp->send_error = sent < 0 ? errno : 0;
		if (udp->send_error == EIO) /* the device cannot checksum segments */
			outbox->can_segment = false;
		next += MAX(sent, 1);
	}
	outbox->packets = outbox->messages = 0;
}
