#include "user/proto/channel.h"

#include <string.h>
#include <unistd.h>

#include "user/base/error.h"

void ws_channel_close(struct ws_channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	free(channel->in.data);
	free(channel->out.data);
	*channel = WS_CLOSED_CHANNEL;
}

struct pollfd ws_channel_pollfd(const struct ws_channel *channel)
{
	return (struct pollfd){ .fd = channel->fd,
				.events = channel->out.length ? POLLIN | POLLOUT : POLLIN };
}

static int append(const char *data, size_t length, struct ws_bytes *bytes)
{
	char *grown = realloc(bytes->data, bytes->length + length);

	if (!grown)
		return -1;
	memcpy(grown + bytes->length, data, length);
	*bytes = (struct ws_bytes){ grown, bytes->length + length };
	return 0;
}

static void consume(struct ws_bytes *bytes, size_t length)
{
	bytes->length -= length;
	memmove(bytes->data, bytes->data + length, bytes->length);
}

static void flush(struct ws_channel *channel)
{
	if (!channel->out.length)
		return;

	ssize_t sent = send(channel->fd, channel->out.data, channel->out.length, MSG_NOSIGNAL);

	if (sent > 0)
		consume(&channel->out, sent);
}

void ws_channel_send_text(struct ws_channel *channel, const char *text)
{
	if (channel->fd < 0)
		return;
	if (!text || append(text, strlen(text), &channel->out) || append("\n", 1, &channel->out))
		shutdown(channel->fd, SHUT_RDWR);
	flush(channel);
}

void ws_channel_send(struct ws_channel *channel, const json_t *message)
{
	char *text = json_dumps(message, JSON_COMPACT);

	ws_channel_send_text(channel, text);
	free(text);
}

static char *line_end(const struct ws_bytes *bytes)
{
	return bytes->length ? memchr(bytes->data, '\n', bytes->length) : NULL;
}

int ws_channel_receive(struct ws_channel *channel, json_t **message)
{
	struct ws_bytes *in = &channel->in;

	*message = NULL;
	flush(channel);
	while (!line_end(in)) {
		char piece[16384];
		ssize_t length = recv(channel->fd, piece, sizeof(piece), 0);

		if (length < 0 && errno == EAGAIN)
			return 0;
		if (length == 0 || (length < 0 && errno == ECONNRESET))
			return ws_fail(ECONNRESET, "its connection closed");
		if (length < 0)
			return ws_fail_errno("its host does not answer");
		if (in->length > WS_MAX_MESSAGE_BYTES || append(piece, length, in))
			return ws_fail(EMSGSIZE, "it sent too long a message");
	}

	size_t length = line_end(in) - in->data + 1;

	*message = json_loadb(in->data, length, 0, NULL);
	consume(in, length);
	return *message ? 0 : ws_fail(EPROTO, "it does not speak wiresum's protocol");
}

int ws_channel_await(struct ws_channel *channel, int64_t deadline_ns, json_t **message)
{
	for (;;) {
		int status = ws_channel_receive(channel, message);
		struct pollfd ready = ws_channel_pollfd(channel);

		if (status || *message)
			return status;
		if (!ws_poll_until(&ready, 1, deadline_ns))
			return ws_fail(ETIMEDOUT, "it did not answer in time");
	}
}
