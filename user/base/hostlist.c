#include "user/base/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/base/units.h"

#define NAME_BYTES 256
#define MOST_DIGITS 9
#define MOST_RANGES 8 /* in one name */
#define SPACE " \t\r\n"

struct range {
	long first;
	long last;
	int width;
};

static int add_name(struct ws_hostlist *list, const char *name, long ranks)
{
	if (list->count + ranks > WS_MOST_LISTED_RANKS)
		return ws_fail(E2BIG, "a list has at most %d ranks", WS_MOST_LISTED_RANKS);
	while (ranks--)
		WS_APPEND(list->names, list->count,
			  memcpy(ws_zeros(strlen(name) + 1, 1), name, strlen(name)));
	return 0;
}

static bool take_number(const char **text, long *number)
{
	size_t digits = strspn(*text, "0123456789");

	*number = strtol(*text, NULL, 10);
	*text += digits;
	return digits && digits <= MOST_DIGITS;
}

/* It ends before a comma or the closing bracket. */
static bool take_range(const char **text, struct range *range)
{
	const char *start = *text;
	bool is_good = take_number(text, &range->first);

	range->width = (int)(*text - start);
	range->last = range->first;
	if (**text == '-') {
		++*text;
		is_good &= take_number(text, &range->last);
	}
	return is_good && range->first <= range->last && (**text == ',' || **text == ']');
}

/* Writes the name with these numbers in its brackets, counted from 0, the last changing fastest. */
static int spell(const char *pattern, const long *picks, long *counts, char name[NAME_BYTES])
{
	const char *text = pattern;
	int length = 0;

	for (int bracket = 0; *text && length < NAME_BYTES - MOST_DIGITS - 1;) {
		if (*text != '[' && *text != ']') {
			name[length++] = *text++;
			continue;
		}
		if (*text == ']' || bracket == MOST_RANGES)
			break;
		for (counts[bracket] = 0; *text++ != ']';) {
			long pick = picks[bracket] - counts[bracket];
			struct range range;

			if (!take_range(&text, &range))
				return ws_fail(EINVAL, "'%.60s' needs ranges such as h[0-3,07]",
					       pattern);
			if (pick >= 0 && pick <= range.last - range.first)
				length += snprintf(name + length, NAME_BYTES - length, "%0*ld",
						   range.width, range.first + pick);
			counts[bracket] += range.last - range.first + 1;
		}
		bracket++;
	}
	name[length] = '\0';
	return *text || !length ? ws_fail(EINVAL, "'%.60s' is not a host's name", pattern) : 0;
}

/* Slurm's ranges. An IPv6 address has several colons, and so no count. */
static int add_item(struct ws_hostlist *list, char *item, long ranks)
{
	char *colon = strchr(item, ':');
	long picks[MOST_RANGES] = {};
	long counts[MOST_RANGES] = {};
	char name[NAME_BYTES];
	int status = 0;

	if (colon && colon == strrchr(item, ':')) {
		*colon = '\0';
		status = ws_parse_count("a host's count", colon + 1, 0, WS_MOST_LISTED_RANKS,
					&ranks);
	}
	item = strchr(item, '@') ? strchr(item, '@') + 1 : item;
	for (int bracket = 0; bracket >= 0 && ranks && !status;) {
		status = spell(item, picks, counts, name) ?: add_name(list, name, ranks);
		for (bracket = MOST_RANGES - 1;
		     bracket >= 0 && ++picks[bracket] >= counts[bracket];)
			picks[bracket--] = 0;
	}
	return status;
}

int ws_hostlist_parse(struct ws_hostlist *list, const char *text, long ranks)
{
	char *item = ws_zeros(strlen(text) + 1, 1);
	int status = 0;

	while (!status && *(text += strspn(text, SPACE ",;\""))) {
		size_t length = 0;

		for (bool in_range = false; *text && (in_range || !strchr(SPACE ",;\"", *text));) {
			in_range = *text == '[' || (in_range && *text != ']');
			item[length] = *text++;
			length += !isspace((unsigned char)item[length]);
		}
		item[length] = '\0';
		status = add_item(list, item, ranks);
	}
	free(item);
	return status;
}

/* Cuts the last `key=value` off the line, and returns the key, or NULL if there is none. */
static const char *take_setting(char *line, char **value)
{
	char *key = strrchr(line, '=');

	if (!key)
		return NULL;
	*value = key + 1 + strspn(key + 1, SPACE);
	(*value)[strcspn(*value, SPACE ",;\"")] = '\0';
	do
		*key = '\0';
	while (key > line && isspace((unsigned char)*--key));
	while (key > line && !strchr(SPACE ",;", *key))
		key--;
	*key = '\0';
	return key == line ? "" : key + 1;
}

static int read_line(struct ws_hostlist *list, char *line, long ranks)
{
	const char *key;
	char *value;

	line[strcspn(line, "#")] = '\0';
	while ((key = take_setting(line, &value))) {
		bool counts = !strcasecmp(key, "slots") || !strcasecmp(key, "cpu") ||
			      !strcasecmp(key, "count");

		if (!line[strspn(line, SPACE)])
			return ws_fail(EINVAL, "a line starts with a host's name");
		if (counts && ws_parse_count(key, value, 0, WS_MOST_LISTED_RANKS, &ranks))
			return -EINVAL;
	}
	return ws_hostlist_parse(list, line, ranks);
}

int ws_hostlist_read(struct ws_hostlist *list, const char *path, long ranks)
{
	char *text;
	int status = ws_read_long_text("the hostfile", path, &text);
	char *rest = text;

	for (int number = 1; rest && !status; number++) {
		status = read_line(list, ws_take_line(&rest), ranks);
		if (status)
			ws_set_error("%s:%d: %s", path, number, ws_error());
	}
	free(text);
	return status;
}

void ws_hostlist_free(struct ws_hostlist *list)
{
	while (list->count)
		free(list->names[--list->count]);
	free(list->names);
	list->names = NULL;
}
