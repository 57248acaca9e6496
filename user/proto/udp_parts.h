/* What the files of udp.h share. */
#pragma once

#include "user/proto/udp.h"

union ws_segment_control {
	char bytes[CMSG_SPACE(sizeof(int))];
	size_t alignment;
};

/* udp.c: returns a socket that can send, or a status */
int ws_udp_socket(struct ws_ports ports);

/* udp_send.c. Lanes take ports of their own, so only where any will do. */
struct ws_udp_outbox *ws_outbox_new(int fd, bool has_lanes);
void ws_outbox_free(struct ws_udp_outbox *outbox);

/* udp_receive.c. Free the inbox with free(). */
struct ws_udp_inbox *ws_inbox_new(int fd);
/* Copies a packet that is for this very socket. Returns false for any other, or if it is full. */
bool ws_inbox_mail(struct ws_udp *udp, const struct ws_path *to, const struct ws_header *header,
		   const void *payload, uint32_t words);
