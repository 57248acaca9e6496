#include "user/base/text.h"

#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int ws_find_name(const char *what, const char *name, const void *table, size_t row_bytes)
{
	ws_set_error("there is no %s '%.40s': try", what, name);
	for (int row = 0;; row++) {
		const char *known = *(const char *const *)((const char *)table + row * row_bytes);

		if (!known)
			return -EINVAL;
		if (!strcmp(name, known))
			return row;
		ws_set_error("%s%s %s", ws_error(), row ? "," : "", known);
	}
}

int ws_read_text(const char *what, const char *path, char *text, size_t room)
{
	FILE *file = fopen(path, "re");
	size_t bytes = file ? fread(text, 1, room, file) : 0;
	int status = !file || ferror(file) ? ws_fail_errno("cannot read %s %s", what, path) : 0;

	if (file)
		fclose(file);
	if (status)
		return status;
	if (bytes == room)
		return ws_fail(EFBIG, "%s %s has over %zu bytes", what, path, room - 1);
	if (memchr(text, '\0', bytes))
		return ws_fail(EINVAL, "%s %s must be ASCII or UTF-8 text", what, path);
	text[bytes] = '\0';
	if (ws_starts_with(text, BYTE_ORDER_MARK))
		memmove(text, text + strlen(BYTE_ORDER_MARK), bytes + 1 - strlen(BYTE_ORDER_MARK));
	return 0;
}

int ws_read_long_text(const char *what, const char *path, char **text)
{
	*text = ws_zeros(WS_MOST_TEXT_BYTES + 1, 1);
	return ws_read_text(what, path, *text, WS_MOST_TEXT_BYTES + 1);
}

char *ws_take_line(char **text)
{
	bool is_crlf = ws_starts_with(*text + strcspn(*text, "\r\n"), "\r\n");
	char *line = strsep(text, "\r\n");

	if (is_crlf)
		++*text;
	return line;
}
