/* Control messages are JSON objects, one to a line. These are the fields that all of them share. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "user/base/ip.h"

#define WS_MAX_MESSAGE_BYTES (4 << 20)

/* A JSON string of any text: if it is not UTF-8, its bytes beyond ASCII become '?'. */
json_t *ws_json_text(const char *text);
/* Keys and identifiers keep their 64 bits, as a signed number. */
static inline json_t *ws_json_u64(uint64_t value)
{
	return json_integer((json_int_t)value);
}
json_t *ws_json_ip(const struct ws_ip *ip);

/* Each gives 0, false or "" for a field that is absent or of another type. */
json_int_t ws_number_in(const json_t *message, const char *field);
const char *ws_text_in(const json_t *message, const char *field);
bool ws_flag_in(const json_t *message, const char *field);
struct ws_ip ws_ip_in(const json_t *message, const char *field);

/* A message for a failed status and this thread's ws_error(), and the way back. */
json_t *ws_failure_message(int status);
int ws_status_of(const json_t *message);
