#include "user/proto/control.h"

#include <stdio.h>
#include <string.h>

#include "maps/wire.h"
#include "user/base/base.h"
#include "user/base/error.h"

#define PATIENCE_NS (20 * WS_SECOND)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"

int ws_read_token(const char *path, char token[WS_TOKEN_BYTES])
{
	char text[WS_TOKEN_BYTES] = "";
	FILE *file = fopen(path, "re");

	if (!file)
		return ws_fail_errno("cannot read the token file %s", path);

	size_t bytes = fread(text, 1, sizeof(text) - 1, file);
	const char *start = text;
	size_t length = 0;

	fclose(file);
	if (!strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		start += strlen(BYTE_ORDER_MARK);
	start += strspn(start, SPACE);
	while (start[length] > ' ' && start[length] <= '~')
		length++;
	if (!length || start + length + strspn(start + length, SPACE) != text + bytes ||
	    bytes == sizeof(text) - 1)
		return ws_fail(EINVAL,
			       "the token file %s must hold one ASCII word of under %d bytes", path,
			       WS_TOKEN_BYTES - 1);
	snprintf(token, WS_TOKEN_BYTES, "%.*s", (int)length, start);
	return 0;
}

int ws_controller_connect(const char *host_and_port, struct ws_channel *channel)
{
	struct sockaddr_in address;
	int status = ws_resolve(host_and_port, WS_CONTROLLER_PORT, &address);
	int fd = status ?: ws_tcp_connect(&address, ws_now_ns() + PATIENCE_NS);

	if (fd < 0)
		return ws_fail(-fd, "no controller: %s", ws_error());
	*channel = (struct ws_channel){ .fd = fd };
	return 0;
}

int ws_controller_ask(struct ws_channel *channel, json_t *request, json_t **reply)
{
	json_object_set_new(request, "version", json_integer(WS_VERSION));
	ws_channel_send(channel, request);
	json_decref(request);

	int status = ws_channel_await(channel, ws_now_ns() + PATIENCE_NS, reply);

	if (status)
		return ws_fail(-status, "lost the controller: %s", ws_error());
	status = ws_status_of(*reply);
	if (status) {
		json_decref(*reply);
		return ws_fail(-status, "the controller refused: %s", ws_error());
	}
	return 0;
}
