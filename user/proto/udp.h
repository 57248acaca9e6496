/* A UDP socket that sends and receives in batches and needs no privileges. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "maps/address.h"
#include "maps/wire.h"
#include "user/proto/net.h"

/* A NIC gives each flow to one core, so a rank may send from several ports. It receives on one. */
#define WS_LANES 8

struct ws_udp {
	int fd;
	uint32_t buffer_packets; /* that the smaller of the socket's buffers holds */
	int send_error;		 /* errno of the last send, if that failed */
	uint64_t damaged;
	struct ws_ip
		source; /* of what is flushed, a frame at a time; unset leaves it to the kernel */
	uint32_t mail_count; /* packets to itself, which never reach the socket */
	struct ws_udp_outbox *outbox;
	struct ws_udp_inbox *inbox;
};

/* Close it whether or not this succeeds. */
int ws_udp_open(struct ws_udp *udp, struct ws_ports ports);
void ws_udp_close(struct ws_udp *udp);

/* Sizes the bundles in which packets leave, as TCP does: to a moment's worth of this rate. */
void ws_udp_expect_rate(struct ws_udp *udp, double packets_per_ns);
/* Queues a sealed packet. The payload must stay as it is until the next flush. */
void ws_udp_queue(struct ws_udp *udp, const struct ws_path *to, const struct ws_header *header,
		  const void *payload, uint32_t words);
/* Room for the payload of the next packet to be queued. */
__u64 *ws_udp_stage(struct ws_udp *udp);
/* What cannot be sent is lost, and repaired like any other loss. */
void ws_udp_flush(struct ws_udp *udp);

/* Hands over the intact packets that have arrived, up to a limit; returns how many. */
typedef void ws_packet_handler(void *context, const struct ws_packet *packet, uint32_t words,
			       const struct ws_path *from);
int ws_udp_receive(struct ws_udp *udp, ws_packet_handler *handle, void *context);
int ws_udp_take_mail(struct ws_udp *udp, ws_packet_handler *handle, void *context);
