/* Text files with a row of numbers on each line, as a person or a spreadsheet saves them. */
#pragma once

#define WS_MOST_TEXT_BYTES (16 << 20)

struct ws_table {
	int rows;
	int columns;
	double *cells;	   /* the caller frees them */
	char heading[128]; /* the last, or the start of it */
};

/* Reads the whole of a file that may be that long. The caller frees the text, even on failure. */
int ws_read_long_text(const char *what, const char *path, char **text);
/* Takes the next line off the text, which becomes NULL after the last. */
char *ws_take_line(char **text);
/*
 * Numbers are 0 or more, and spaces, tabs, commas or semicolons part them. Blank lines, headings
 * and what follows a # are left out. There is at least one row.
 */
int ws_read_table(const char *what, const char *path, struct ws_table *table);
