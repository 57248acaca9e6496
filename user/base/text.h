/* Names, and short text files as editors save them. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool ws_starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/*
 * Looks in a table whose rows start with their names, and whose last has none. Returns the row's
 * number, or fails and lists the names.
 */
int ws_find_name(const char *what, const char *name, const void *table, size_t row_bytes);

/* Gives a string without the byte-order mark. `what` names the file in an error. */
int ws_read_text(const char *what, const char *path, char *text, size_t room);
