#include "user/client/notice.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "user/base/error.h"

static atomic_flag said = ATOMIC_FLAG_INIT;

void ws_notice_forgo(void)
{
	atomic_flag_test_and_set(&said);
}

void ws_notice(const char *format, ...)
{
	char line[2 * WS_MESSAGE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (!atomic_flag_test_and_set(&said))
		fprintf(stderr, "wiresum: %s\n", line);
}
