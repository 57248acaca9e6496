#include "user/proto/control.h"

#include <stdio.h>
#include <string.h>

#include "maps/wire.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define PATIENCE_NS (20 * WS_SECOND)
#define SPACE " \t\r\n"

int ws_read_token(const char *path, char token[WS_TOKEN_BYTES])
{
	char text[WS_TOKEN_BYTES];
	int status = ws_read_text("the token file", path, text, sizeof(text));

	if (status)
		return status;

	const char *start = text + strspn(text, SPACE);
	size_t length = 0;

	while (start[length] > ' ' && start[length] <= '~')
		length++;
	if (!length || start[length + strspn(start + length, SPACE)])
		return ws_fail(EINVAL, "the token file %s must hold one ASCII word", path);
	snprintf(token, WS_TOKEN_BYTES, "%.*s", (int)length, start);
	return 0;
}

json_t *ws_request(const char *verb, json_t *fields)
{
	json_t *request = json_pack("{ss si}", "request", verb, "version", WS_VERSION);

	json_object_update_new(request, fields);
	return request;
}

int ws_controller_ask(const struct ws_endpoint *controller, const char *verb, json_t *fields,
		      json_t **reply)
{
	struct ws_channel channel = { .fd = ws_tcp_connect(controller, ws_deadline(PATIENCE_NS)) };
	json_t *request = ws_request(verb, fields);

	*reply = NULL;
	ws_channel_send(&channel, request);
	json_decref(request);
	if (channel.fd < 0)
		return ws_fail(-channel.fd, "no controller: %s", ws_error());

	int status = ws_channel_await(&channel, ws_deadline(PATIENCE_NS), reply);

	ws_channel_close(&channel);
	if (status)
		return ws_fail(-status, "lost the controller: %s", ws_error());
	status = ws_status_of(*reply);
	if (!status)
		return 0;
	json_decref(*reply);
	*reply = NULL;
	return ws_fail(-status, "the controller refused: %s", ws_error());
}
