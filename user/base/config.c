#include "user/base/config.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define MOST_BYTES 65536
#define BLANKS " \t"

static struct setting {
	const char *name;
	const char *value; /* in the file */
} settings[] = {
	{ .name = "WIRESUM_CONTROLLER" },   { .name = "WIRESUM_TOKEN_FILE" },
	{ .name = "WIRESUM_IFACE" },	    { .name = "WIRESUM_PORTS" },
	{ .name = "WIRESUM_TIMEOUT" },	    { .name = "WIRESUM_COMPRESS" },
	{ .name = "WIRESUM_REPRODUCIBLE" }, { .name = "WIRESUM_STATS" },
	{ .name = "WIRESUM_REQUIRE" },	    { .name = "WIRESUM_DISABLE" },
};

static struct {
	pthread_once_t once;
	int status;
	char message[WS_MESSAGE_BYTES];
	char text[MOST_BYTES + 1];
} file = { .once = PTHREAD_ONCE_INIT };

static struct setting *find(const char *name)
{
	for (size_t i = 0; i < WS_COUNT_OF(settings); i++) {
		if (!strcmp(settings[i].name, name))
			return &settings[i];
	}
	return NULL;
}

/* As a shell reads it: in quotes or one word, and then perhaps a comment. */
static int read_value(char *text, const char **value)
{
	char *start = text + strspn(text, BLANKS);
	bool is_quoted = *start == '"' || *start == '\'';
	bool is_comment = *start == '#' && start > text;
	char *end = is_quoted ? strchr(start + 1, *start) :
				start + (is_comment ? 0 : strcspn(start, BLANKS));

	if (!end)
		return ws_fail(EINVAL, "a quote is not closed");

	const char *rest = end + is_quoted + strspn(end + is_quoted, BLANKS);

	if (*rest && *rest != '#')
		return ws_fail(EINVAL, "'%s' follows the value: put a value with spaces in quotes",
			       rest);
	*end = '\0';
	*value = start + is_quoted;
	for (const char *c = *value; *c; c++) {
		if (ws_starts_with(c, "\u201c") || ws_starts_with(c, "\u2018") ||
		    ws_starts_with(c, "\u00a0"))
			return ws_fail(EINVAL, "the value has a curly quote or a no-break space");
	}
	return 0;
}

static int read_line(char *line)
{
	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return 0;
	if (ws_starts_with(line, "export "))
		line += strlen("export") + strspn(line + strlen("export"), BLANKS);

	char *name_end = line + strcspn(line, BLANKS "=");
	char *equals = name_end + strspn(name_end, BLANKS);

	if (*equals != '=')
		return ws_fail(EINVAL, "'%s' is not NAME=VALUE", line);
	*name_end = '\0';

	struct setting *setting = find(line);

	return setting ? read_value(equals + 1, &setting->value) :
			 ws_fail(EINVAL, "there is no setting '%s'", line);
}

int ws_config_read(const char *path)
{
	int status = ws_read_text("the settings file", path, file.text, sizeof(file.text));
	char *rest = file.text;

	if (status)
		return status;
	for (int number = 1; rest; number++) {
		if (read_line(ws_take_line(&rest)))
			return ws_fail(EINVAL, "%s:%d: %s", path, number, ws_error());
	}
	return 0;
}

static void load(void)
{
	const char *named = ws_env("WIRESUM_CONFIG", NULL);

	if (named || !access(WS_DEFAULT_CONFIG, F_OK))
		file.status = ws_config_read(named ?: WS_DEFAULT_CONFIG) ? -EINVAL : 0;
	snprintf(file.message, sizeof(file.message), "%s", ws_error());
}

int ws_config_check(void)
{
	pthread_once(&file.once, load);
	return file.status ? ws_fail(-file.status, "%s", file.message) : 0;
}

const char *ws_setting(const char *name, const char *otherwise)
{
	pthread_once(&file.once, load);

	const char *value = getenv(name) ?: find(name)->value;

	return value && *value ? value : otherwise;
}
