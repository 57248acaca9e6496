/* Named network namespaces, and iproute2 to set them up. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/error.h"

struct tb_path tb_namespace(const char *node)
{
	struct tb_path name;

	snprintf(name.text, sizeof(name.text), "%s-%s", tb_name(), node);
	return name;
}

static struct tb_path namespace_file(const char *node)
{
	struct tb_path path;

	snprintf(path.text, sizeof(path.text), "/run/netns/%.*s", NAME_MAX,
		 tb_namespace(node).text);
	return path;
}

/* Unlike `ip netns exec`, this leaves /sys, and so bpffs, as it is. */
int tb_enter(const char *node)
{
	int fd = open(namespace_file(node).text, O_RDONLY | O_CLOEXEC);
	int status = fd < 0 || setns(fd, CLONE_NEWNET) ? ws_fail_errno("cannot enter %s", node) : 0;

	if (fd >= 0)
		close(fd);
	return status;
}

bool tb_is_in(pid_t pid, const char *node)
{
	struct stat ours;
	struct stat theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	return !stat(namespace_file(node).text, &ours) && !stat(path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

int tb_sysctl(const char *name, const char *value)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);

	FILE *file = fopen(path, "we");

	if (file)
		fputs(value, file);
	return !file || fclose(file) ? ws_fail_errno("cannot set %s", path) : 0;
}

FILE *tb_batch_open(const char *tool)
{
	char command[64];

	snprintf(command, sizeof(command), "PATH=$PATH:/usr/sbin exec %s -batch -", tool);
	return popen(command, "we"); /* NOLINT(cert-env33-c): no user's text is in it */
}

int tb_batch_close(FILE *batch)
{
	return !batch || pclose(batch) ? ws_fail(EIO, "iproute2 could not set up the testbed") : 0;
}

static bool exists(const char *node)
{
	return !access(namespace_file(node).text, F_OK);
}

int tb_namespaces_check(const struct tb_state *state)
{
	for (int i = 0; i < state->node_count; i++) {
		if (exists(state->nodes[i].name))
			return ws_fail(
				EEXIST,
				"the namespace %s exists: is a testbed up? `wiresum testbed down` "
				"ends one, and WIRESUM_TESTBED names another",
				tb_namespace(state->nodes[i].name).text);
	}
	return 0;
}

int tb_namespaces_add(const struct tb_state *state)
{
	FILE *ip = tb_batch_open("ip");

	for (int i = 0; ip && i < state->node_count; i++)
		fprintf(ip, "netns add %s\n", tb_namespace(state->nodes[i].name).text);
	return tb_batch_close(ip);
}

int tb_namespaces_delete(const struct tb_state *state)
{
	FILE *ip = tb_batch_open("ip");

	for (int i = 0; ip && i < state->node_count; i++) {
		if (exists(state->nodes[i].name))
			fprintf(ip, "netns delete %s\n", tb_namespace(state->nodes[i].name).text);
	}
	return tb_batch_close(ip);
}
