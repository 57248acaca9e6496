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

json_t *ws_request(const char *verb, json_t *fields)
{
	json_t *request = json_pack("{ss si}", "request", verb, "version", WS_VERSION);

	json_object_update_new(request, fields);
	return request;
}

int ws_controller_show(const struct ws_endpoint *controller, json_t **report)
{
	struct ws_channel channel = { .fd = ws_tcp_connect(controller, ws_deadline(PATIENCE_NS)) };

	*report = NULL;
	if (channel.fd < 0)
		return ws_fail(-channel.fd, "no controller: %s", ws_error());

	json_t *request = ws_request("show", NULL);

	ws_channel_send(&channel, request);
	json_decref(request);

	int status = ws_channel_await(&channel, ws_deadline(PATIENCE_NS), report);

	ws_channel_close(&channel);
	if (status)
		return ws_fail(-status, "lost the controller: %s", ws_error());
	status = ws_status_of(*report);
	if (status)
		json_decref(*report);
	return status ? ws_fail(-status, "the controller refused: %s", ws_error()) : 0;
}
