/* Control messages over libevent's buffered sockets. */
#pragma once

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <unistd.h>

#include "user/proto/message.h"

/* Takes the socket, which may be a failure. Returns NULL on any. */
static inline struct bufferevent *ws_line_open(struct event_base *loop, int fd)
{
	struct bufferevent *socket =
		fd < 0 ? NULL : bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);

	if (socket)
		bufferevent_enable(socket, EV_READ);
	else if (fd >= 0)
		close(fd);
	return socket;
}

/* Takes the message. */
static inline void ws_line_write(struct bufferevent *socket, json_t *message)
{
	char *text = json_dumps(message, JSON_COMPACT);

	evbuffer_add_printf(bufferevent_get_output(socket), "%s\n", text ?: "");
	free(text);
	json_decref(message);
}

/* Returns whether a whole line had come. *message is NULL if that was not JSON. */
static inline bool ws_line_read(struct bufferevent *socket, json_t **message)
{
	size_t length;
	char *line = evbuffer_readln(bufferevent_get_input(socket), &length, EVBUFFER_EOL_LF);

	if (!line)
		return false;
	*message = json_loadb(line, length, 0, NULL);
	free(line);
	return true;
}
