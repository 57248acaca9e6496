/* The controller's log. */
#include <stdarg.h>
#include <stdio.h>

#include "user/base/error.h"
#include "user/controller/controller.h"

void ws_log(const char *what, const char *name, const char *format, ...)
{
	json_t *text = ws_json_text(name);
	char *quoted = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	char event[WS_MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(event, sizeof(event), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s %s %s\n", what, quoted, event);
	free(quoted);
	json_decref(text);
}
