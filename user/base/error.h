/* Failures are a negative errno, with a message for the user that the calling thread holds. */
#pragma once

#include <errno.h>

#define WS_MESSAGE_BYTES 400

/* The arguments may include ws_error(), to put the last message in context. */
__attribute__((format(printf, 1, 2))) void ws_set_error(const char *format, ...);
/* The same, followed by errno's description. Returns errno. */
__attribute__((format(printf, 1, 2))) int ws_set_system_error(const char *format, ...);
const char *ws_error(void);

static inline int ws_negative(int code)
{
	return code > 0 ? -code : -EIO;
}

#define ws_fail(code, ...) (ws_set_error(__VA_ARGS__), ws_negative(code))
#define ws_fail_errno(...) ws_negative(ws_set_system_error(__VA_ARGS__))

/* For main(): prints the message if `status` is a failure, and returns an exit status. */
int ws_exit_status(int status);
