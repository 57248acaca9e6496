/* Datagrams are cut into frames where GRO has gathered them, and frames into packets. */
#include <netinet/udp.h>

#include "bpf/seal.h"
#include "user/base/base.h"
#include "user/proto/udp_parts.h"

#define MOST_MESSAGES 32
#define FEWEST_MESSAGES 2
#define MESSAGE_BYTES 65536    /* UDP_GRO may deliver this much; pages never used cost nothing */
#define BATCH_BYTES (96 << 10) /* stay in the cache until they are read */
#define MESSAGES_AT_A_TIME 256
#define MOST_MAIL 512 /* more go by the socket */

struct ws_udp_inbox {
	uint16_t port;
	int batch; /* messages to ask for */
	struct mmsghdr messages[MOST_MESSAGES];
	union ws_sockaddr sources[MOST_MESSAGES];
	struct iovec spaces[MOST_MESSAGES];
	union ws_segment_control controls[MOST_MESSAGES];
	_Alignas(8) char received[MOST_MESSAGES][MESSAGE_BYTES + 64]; /* on different cache sets */
	struct letter {
		struct ws_path path;
		uint32_t words;
		struct ws_packet packet;
	} mail[MOST_MAIL];
};

struct ws_udp_inbox *ws_inbox_new(int fd)
{
	struct ws_udp_inbox *inbox = calloc(1, sizeof(*inbox));

	if (!inbox)
		return NULL;
	setsockopt(fd, IPPROTO_UDP, UDP_GRO, &(int){ 1 }, sizeof(int));
	inbox->port = ws_local_end(fd).port;
	inbox->batch = MOST_MESSAGES;
	for (int i = 0; i < MOST_MESSAGES; i++) {
		inbox->spaces[i] = (struct iovec){ inbox->received[i], MESSAGE_BYTES };
		inbox->messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &inbox->sources[i],
					 .msg_namelen = sizeof(union ws_sockaddr),
					 .msg_iov = &inbox->spaces[i],
					 .msg_iovlen = 1,
					 .msg_control = &inbox->controls[i],
					 .msg_controllen = sizeof(union ws_segment_control) };
	}
	return inbox;
}

bool ws_inbox_mail(struct ws_udp *udp, const struct ws_path *to, const struct ws_header *header,
		   const void *payload, uint32_t words)
{
	/* An agent takes no mail. */
	if (to->remote.port != udp->inbox->port || to->remote.port == WS_AGGREGATOR_PORT ||
	    !ws_ip_is_loopback(&to->remote.ip) || udp->mail_count == MOST_MAIL)
		return false;

	struct letter *letter = &udp->inbox->mail[udp->mail_count++];

	letter->path = *to;
	letter->words = words;
	letter->packet.header = *header;
	memcpy(letter->packet.payload, payload, (size_t)words * WS_WORD_BYTES);
	return true;
}

int ws_udp_take_mail(struct ws_udp *udp, ws_packet_handler *handle, void *context)
{
	uint32_t taken = 0;

	for (; taken < udp->mail_count; taken++) { /* the handler may add more */
		const struct letter *letter = &udp->inbox->mail[taken];

		handle(context, &letter->packet, letter->words, &letter->path);
	}
	udp->mail_count = 0;
	return (int)taken;
}

static size_t frame_bytes(const struct mmsghdr *message)
{
	const struct cmsghdr *control = CMSG_FIRSTHDR(&message->msg_hdr);

	if (control && control->cmsg_level == IPPROTO_UDP && control->cmsg_type == UDP_GRO)
		return *(const int *)CMSG_DATA(control);
	return message->msg_len;
}

static int hand_over(struct ws_udp *udp, const struct mmsghdr *message, ws_packet_handler *handle,
		     void *context)
{
	struct ws_path from = { .remote = ws_from_sockaddr(message->msg_hdr.msg_name) };
	const char *bytes = message->msg_hdr.msg_iov->iov_base;
	size_t frame = frame_bytes(message);
	int handled = 0;

	for (size_t start = 0; start < message->msg_len; start += frame) {
		size_t end = MIN(start + frame, message->msg_len);

		from.frame_packets = howmany(end - start, sizeof(struct ws_packet));
		for (size_t at = start; at < end; at += sizeof(struct ws_packet)) {
			const struct ws_packet *packet = (const void *)(bytes + at);
			uint32_t words = ws_intact_words(packet, MIN(sizeof(*packet), end - at));

			udp->damaged += !words;
			handled += !!words;
			if (words)
				handle(context, packet, words, &from);
		}
	}
	return handled;
}

int ws_udp_receive(struct ws_udp *udp, ws_packet_handler *handle, void *context)
{
	struct ws_udp_inbox *inbox = udp->inbox;
	int handled = 0;

	for (int taken = 0, asked = 0, count = 0; taken < MESSAGES_AT_A_TIME && count == asked;
	     taken += count) {
		size_t bytes = 1;

		asked = inbox->batch;
		count = recvmmsg(udp->fd, inbox->messages, asked, 0, NULL);
		for (struct mmsghdr *one = inbox->messages; one < inbox->messages + MAX(count, 0);
		     one++) {
			handled += hand_over(udp, one, handle, context);
			bytes += one->msg_len;
			one->msg_hdr.msg_namelen = sizeof(union ws_sockaddr);
			one->msg_hdr.msg_controllen = sizeof(union ws_segment_control);
		}
		if (count > 0)
			inbox->batch =
				(int)MIN(MAX((size_t)BATCH_BYTES * count / bytes, FEWEST_MESSAGES),
					 MOST_MESSAGES);
	}
	return handled;
}
