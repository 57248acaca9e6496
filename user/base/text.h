/* Short text files, as editors save them. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool ws_starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Gives a string without the byte-order mark. `what` names the file in an error. */
int ws_read_text(const char *what, const char *path, char *text, size_t room);
