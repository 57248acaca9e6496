#include "user/base/table.h"

#include <ctype.h>
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define PADDING " \t\""
#define LARGEST 1e15

/* One kind to a line, so that a decimal comma is refused and not taken for two numbers. */
static const char *separators_in(const char *line)
{
	const char *comma = strchr(line, ',');

	if (strchr(line, ';'))
		return ";";
	return comma && !strchr(line, '\t') ? "," : " \t";
}

/* None of its words starts as a number does. */
static bool is_heading(const char *line)
{
	for (; *line; line += strcspn(line, PADDING ",;")) {
		line += strspn(line, PADDING ",;+-.");
		if (isdigit((unsigned char)*line))
			return false;
	}
	return true;
}

/* What a spreadsheet leaves in a cell that it cannot work out is no comment. */
static void cut_comment(char *line)
{
	static const char *const errors[] = { "#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
					      "#NUM!",	 "#REF!", "#VALUE!" };
	char *mark = line + strcspn(line, "#");

	for (size_t i = 0; i < WS_COUNT_OF(errors); i++) {
		if (ws_starts_with(mark, errors[i]))
			return;
	}
	*mark = '\0';
}

static int read_row(char *line, struct ws_table *table)
{
	const char *separators = separators_in(line);
	int count = table->rows * table->columns;
	int columns = 0;

	for (char *rest, *word = strtok_r(line, separators, &rest); word;
	     word = strtok_r(NULL, separators, &rest)) {
		char *end;

		word += strspn(word, PADDING);

		double value = strtod(word, &end);

		if (!*word)
			continue;
		if (end[strspn(end, PADDING)] || !(value >= 0 && value <= LARGEST))
			return ws_fail(EINVAL, "'%.40s' is not a number from 0 to %g, such as 2.5",
				       word, LARGEST);
		columns++;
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
	char *rest = text;

	*table = (struct ws_table){};
	for (int number = 1; rest && !status; number++) {
		char *line = ws_take_line(&rest);

		cut_comment(line);
		if (table->rows || !is_heading(line))
			status = read_row(line, table);
		else if (line[strspn(line, PADDING ",;")])
			snprintf(table->heading, sizeof(table->heading), "%s", line);
		if (status)
			ws_set_error("%s:%d: %s", path, number, ws_error());
	}
	free(text);
	if (!status && !table->rows)
		return ws_fail(EINVAL, "%s %s has no numbers", what, path);
	return status;
}
