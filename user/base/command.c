#include "user/base/command.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/error.h"

static void print_usage(FILE *to, const char *program, const struct ws_command *commands,
			size_t count)
{
	fprintf(to, "Usage: %s COMMAND [--help] [ARGUMENT...]\n\n", program);
	for (size_t i = 0; i < count; i++) {
		if (commands[i].summary)
			fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].summary);
	}
}

int ws_run_command(const char *program, const struct ws_command *commands, size_t count, int argc,
		   char **argv)
{
	char title[64]; /* for argp's messages */
	const char *name = argc > 1 ? argv[1] : "";

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(name, commands[i].name)) {
			snprintf(title, sizeof(title), "%s %s", program, name);
			argv[1] = title;

			int status = commands[i].run(argc - 1, argv + 1);

			argv[1] = (char *)name;
			if (!status && (fflush(stdout) || ferror(stdout)))
				status = ws_fail(EIO, "cannot write the output");
			return ws_exit_status(status);
		}
	}
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout, program, commands, count);
		return 0;
	}
	if (*name)
		fprintf(stderr, "%s: there is no command '%s'\n", program, name);
	print_usage(stderr, program, commands, count);
	return 2;
}

int ws_beside_program(const char *name, char path[PATH_MAX])
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	if (!slash)
		return ws_fail_errno("cannot find this program's folder");
	snprintf(slash, path + PATH_MAX - slash, "%s%s", *name ? "/" : "", name);
	return 0;
}
