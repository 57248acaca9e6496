#include "user/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "user/base/text.h"

static _Thread_local char message[WS_MESSAGE_BYTES];

__attribute__((format(printf, 1, 0))) static void set_message(const char *format, va_list args)
{
	char text[WS_MESSAGE_BYTES];

	vsnprintf(text, sizeof(text), format, args);
	memcpy(message, text, sizeof(message));
}

void ws_set_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(format, args);
	va_end(args);
}

int ws_set_system_error(const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	set_message(format, args);
	va_end(args);
	ws_set_error("%s: %s", message, strerror(code));
	return code;
}

const char *ws_error(void)
{
	return message;
}

int ws_exit_status(int status)
{
	if (status >= 0)
		return status;

	char shown[4 * WS_MESSAGE_BYTES] = "";
	char *end = shown;

	for (const char *c = message; *c; c++) { /* it may quote anyone's names */
		if (*c != '\n' && ws_take_control(&c))
			end += sprintf(end, "\\x%02x", (unsigned char)*c);
		else
			*end++ = *c;
	}
	fprintf(stderr, "wiresum: %s\n", shown);
	return 1;
}
