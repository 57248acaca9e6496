#include "user/base/table.h"

#include <ctype.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define SEPARATORS " \t,;\""
#define LARGEST 1e15

int ws_read_long_text(const char *what, const char *path, char **text)
{
	*text = ws_zeros(WS_MOST_TEXT_BYTES + 1, 1);
	return ws_read_text(what, path, *text, WS_MOST_TEXT_BYTES + 1);
}

char *ws_take_line(char **text)
{
	bool is_crlf = ws_starts_with(*text + strcspn(*text, "\r\n"), "\r\n");
	char *line = strsep(text, "\r\n");

	*text += is_crlf;
	return line;
}

static int read_row(char *line, bool may_be_headings, struct ws_table *table)
{
	int count = table->rows * table->columns;
	int columns = 0;

	for (char *rest, *word = strtok_r(line, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest), columns++) {
		char *end;
		double value = strtod(word, &end);

		if (may_be_headings && !columns && isalpha((unsigned char)*word))
			return 1;
		if (*end || !(value >= 0 && value <= LARGEST))
			return ws_fail(EINVAL, "'%.40s' is not a number from 0 to %g", word,
				       LARGEST);
		WS_APPEND(table->cells, count, value);
	}
	if (columns && table->rows && columns != table->columns)
		return ws_fail(EINVAL, "it has %d numbers, and the rows before it %d", columns,
			       table->columns);
	table->columns = columns ?: table->columns;
	table->rows += columns > 0;
	return 0;
}

int ws_read_table(const char *what, const char *path, struct ws_table *table)
{
	char *text;
	int status = ws_read_long_text(what, path, &text);
	bool has_headings = false;
	char *rest = text;

	*table = (struct ws_table){};
	for (int number = 1; rest && status >= 0; number++) {
		char *line = ws_take_line(&rest);

		status = read_row(strsep(&line, "#"), !table->rows && !has_headings, table);
		has_headings |= status > 0;
		if (status < 0)
			ws_set_error("%s:%d: %s", path, number, ws_error());
	}
	free(text);
	if (status >= 0 && !table->rows)
		return ws_fail(EINVAL, "%s %s has no numbers", what, path);
	return MIN(status, 0);
}
