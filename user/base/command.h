/* Programs that are a table of subcommands. */
#pragma once

#include <limits.h>
#include <stddef.h>

struct ws_command {
	const char *name;
	int (*run)(int argc, char **argv); /* returns an exit status, or a failure */
	const char *summary;		   /* NULL hides it */
};

/* Runs the command that argv[1] names, and returns an exit status. */
int ws_run_command(const char *program, const struct ws_command *commands, size_t count, int argc,
		   char **argv);
/* The path of a file in the running program's own folder. */
int ws_beside_program(const char *name, char path[PATH_MAX]);
