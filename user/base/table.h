/* Text files with a row of numbers on each line, as a person or a spreadsheet saves them. */
#pragma once

struct ws_table {
	int rows;
	int columns;
	double *cells;	   /* the caller frees them */
	char heading[128]; /* the last, or the start of it */
};

/*
 * Numbers are 0 or more, and spaces, tabs, commas or semicolons part them. Blank lines, headings
 * and what follows a # are left out. There is at least one row.
 */
int ws_read_table(const char *what, const char *path, struct ws_table *table);
