/* Names, and text files as editors save them. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define WS_MOST_TEXT_BYTES (16 << 20)

/* Whether the text is at a control character in UTF-8. Then it moves to the byte with its code. */
static inline bool ws_take_control(const char **text)
{
	const unsigned char *c = (const unsigned char *)*text;
	bool is_c1 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

	*text += is_c1;
	return is_c1 || c[0] < ' ' || c[0] == 0x7f;
}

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
/* Reads the whole of a file that may be that long. The caller frees the text, even on failure. */
int ws_read_long_text(const char *what, const char *path, char **text);
/* Takes the next line off the text, which becomes NULL after the last. */
char *ws_take_line(char **text);
