#include "user/base/finding.h"

#include <stdarg.h>
#include <stdio.h>

static bool has_fault;

void ws_finding(enum ws_verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "FAULT" };
	va_list args;

	has_fault |= verdict == WS_FAULT;
	printf("%-6s%s: ", words[verdict], topic);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
}

bool ws_found_a_fault(void)
{
	return has_fault;
}
