/* Host lists and hostfiles, as launchers and people write them. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "user/base/hostlist.h"

struct row {
	const char *text;
	const char *outcome; /* the names, or after a ! a part of the error */
};

static void assert_outcome(int status, struct ws_hostlist *list, const char *wanted)
{
	char names[1000] = "";

	for (int i = 0; i < list->count && !status; i++)
		snprintf(strchr(names, 0), sizeof(names) - strlen(names), i ? " %s" : "%s",
			 list->names[i]);
	ws_hostlist_free(list);
	if (*wanted != '!')
		assert_string_equal(status ? ws_error() : names, wanted);
	else if (!status || !strstr(ws_error(), wanted + 1))
		fail_msg("wanted %s, and got %s", wanted, status ? ws_error() : names);
}

static void lists(void **state)
{
	static const struct row rows[] = {
		{ "h0,h5,h2", "h0 h5 h2" },
		{ " h0, h1  h2,", "h0 h1 h2" },
		{ "h0:2,h1,h2:0", "h0 h0 h1" },
		{ "gpu[08-10,7],x", "gpu08 gpu09 gpu10 gpu7 x" },
		{ "r[1-2]n[0, 3].lan:1", "r1n0.lan r1n3.lan r2n0.lan r2n3.lan" },
		{ "fd77::1,10.0.0.1:2", "fd77::1 10.0.0.1 10.0.0.1" },
		{ "h[3-1]", "!needs ranges" },
		{ "h[1", "!needs ranges" },
		{ "h[]", "!needs ranges" },
		{ "h[1-99999999999]", "!needs ranges" },
		{ "h1]", "!not a host's name" },
		{ ":3", "!not a host's name" },
		{ "h0:x", "!whole number" },
		{ "h[0-999999999][0-999999999]", "!at most 16384 ranks" },
	};

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(rows); i++) {
		struct ws_hostlist list = {};

		assert_outcome(ws_hostlist_parse(&list, rows[i].text, 1), &list, rows[i].outcome);
	}
}

static void hostfiles(void **state)
{
	static const struct row rows[] = {
		{ "h0 slots=1 max_slots=4\nh1\tslots = 3\nh2\n", "h0 h1 h1 h1 h2 h2" },
		{ "\xef\xbb\xbf# rack 1\r\n\r\nh0:1\r\n me@h1:1 # spare\r\n", "h0 h1" },
		{ "h[0-1] SLOTS=1\rh2:1 ifhn=10.0.0.2", "h0 h1 h2" },
		{ "h0\nh1 slots=two\n", "!:2: slots is 'two'" },
		{ "slots=2\n", "!:1: a line starts with a host's name" },
		{ "=", "!:1: a line starts with a host's name" },
	};

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(rows); i++) {
		struct ws_hostlist list = {};
		int fd = memfd_create("hostfile", 0);
		char path[40];

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		dprintf(fd, "%s", rows[i].text);
		assert_outcome(ws_hostlist_read(&list, path, 2), &list, rows[i].outcome);
		close(fd);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(lists), cmocka_unit_test(hostfiles) };

	return cmocka_run_group_tests_name("host lists", tests, NULL, NULL);
}
