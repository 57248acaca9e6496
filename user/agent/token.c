#include "user/agent/token.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"

int ws_token_ensure(const char *path, char token[WS_TOKEN_BYTES])
{
	char folder[PATH_MAX];

	if (!access(path, F_OK))
		return ws_read_token(path, token);
	snprintf(folder, sizeof(folder), "%s", path);
	mkdir(dirname(folder), 0755);

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return ws_fail_errno("cannot make the token file %s", path);
	if (dprintf(fd, "%016" PRIx64 "%016" PRIx64 "\n", ws_random_u64(), ws_random_u64()) < 0) {
		int status = ws_fail_errno("cannot write the token file %s", path);

		close(fd);
		unlink(path);
		return status;
	}
	close(fd);
	fprintf(stderr,
		"made the token file %s: copy it to the other agents, and see `wiresum token` for jobs\n",
		path);
	return ws_read_token(path, token);
}
