#include "user/controller/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/proto/message.h"

static int read_file(const char *path, FILE *file, int version, json_t **content)
{
	json_error_t error;

	*content = json_loadf(file, 0, &error);
	if (!*content)
		return ws_fail(EINVAL, "%s:%d: %s; mend the file, or move it away", path,
			       error.line, error.text);
	if (ws_number_in(*content, "version") != version)
		return ws_fail(EINVAL, "%s is of version %lld, and this wiresum reads version %d",
			       path, ws_number_in(*content, "version"), version);
	return 0;
}

int ws_store_read(const char *folder, const char *name, int version, json_t **content)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	*content = NULL;

	FILE *file = fopen(path, "re");

	if (!file)
		return errno == ENOENT ? 0 : ws_fail_errno("cannot read %s", path);

	int status = read_file(path, file, version, content);

	fclose(file);
	if (status) {
		json_decref(*content);
		*content = NULL;
	}
	return status;
}

static int replace(int folder, const char *name, const json_t *content)
{
	char draft[NAME_MAX + 1];

	snprintf(draft, sizeof(draft), "%s.new", name);

	int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	bool has_failed = !file || json_dumpf(content, file, JSON_COMPACT) || fflush(file) ||
			  fsync(fd) || renameat(folder, draft, folder, name);
	int error = has_failed ? errno ?: EIO : 0;

	if (file)
		fclose(file);
	if (has_failed)
		unlinkat(folder, draft, 0);
	else
		fsync(folder);
	return error;
}

int ws_store_write(const char *folder, const char *name, int version, json_t *content)
{
	int fd = mkdir(folder, 0755) && errno != EEXIST ?
			 -1 :
			 open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error = errno;

	if (fd >= 0) {
		json_object_set_new(content, "version", json_integer(version));
		error = replace(fd, name, content);
		close(fd);
	}
	json_decref(content);
	errno = error;
	return error ? ws_fail_errno("cannot write %s in %s, the agent's --state", name, folder) :
		       0;
}
