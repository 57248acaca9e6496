#include "user/proto/message.h"

#include <string.h>

#include "user/base/error.h"

json_t *ws_json_text(const char *text)
{
	json_t *string = json_string(text);
	char *plain = string ? NULL : strdup(text);

	if (!plain)
		return string;
	for (char *c = plain; *c; c++) {
		if (*c & 0x80)
			*c = '?';
	}
	string = json_string(plain);
	free(plain);
	return string;
}

json_int_t ws_number_in(const json_t *message, const char *field)
{
	return json_integer_value(json_object_get(message, field));
}

const char *ws_text_in(const json_t *message, const char *field)
{
	return json_string_value(json_object_get(message, field)) ?: "";
}

bool ws_flag_in(const json_t *message, const char *field)
{
	return json_is_true(json_object_get(message, field));
}

json_t *ws_json_ip(const struct ws_ip *ip)
{
	return json_string(ws_ip_text(ip).text);
}

struct ws_ip ws_ip_in(const json_t *message, const char *field)
{
	struct ws_ip ip;

	ws_ip_parse(ws_text_in(message, field), &ip);
	return ip;
}

json_t *ws_failure_message(int status)
{
	return json_pack("{si so}", "error", -status, "message", ws_json_text(ws_error()));
}

int ws_status_of(const json_t *message)
{
	int code = (int)ws_number_in(message, "error");

	return code ? ws_fail(code, "%s", ws_text_in(message, "message")) : 0;
}
