/* Control messages over a TCP connection, for programs that have no event loop. */
#pragma once

#include "user/proto/message.h"
#include "user/proto/net.h"

struct ws_bytes {
	char *data;
	size_t length;
};

/* Owns its socket, which is -1 when closed. */
struct ws_channel {
	int fd;
	struct ws_bytes in;
	struct ws_bytes out; /* what the socket has not taken yet */
};

#define WS_CLOSED_CHANNEL ((struct ws_channel){ .fd = -1 })

void ws_channel_close(struct ws_channel *channel);
struct pollfd ws_channel_pollfd(const struct ws_channel *channel);

/* Never blocks or fails: a broken connection shows in the next receive. */
void ws_channel_send(struct ws_channel *channel, const json_t *message);
/* The same, for a message that has been encoded already. NULL breaks the connection. */
void ws_channel_send_text(struct ws_channel *channel, const char *text);
/* Sends what is pending and takes one message, or leaves *message NULL if there is none yet. */
int ws_channel_receive(struct ws_channel *channel, json_t **message);
int ws_channel_await(struct ws_channel *channel, int64_t deadline_ns, json_t **message);
