/* What a command finds when it starts in a node. */
#include <string.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/command.h"
#include "user/base/error.h"
#include "user/base/hostlist.h"

static int prepend(const char *variable, const char *beside_program)
{
	const char *rest = ws_env(variable, "");
	char folder[PATH_MAX];
	char *list;
	int status = ws_beside_program(beside_program, folder);

	if (status)
		return status;
	if (asprintf(&list, "%s%s%s", folder, *rest ? ":" : "", rest) < 0)
		return ws_fail_errno("cannot set %s", variable);
	setenv(variable, list, 1);
	free(list);
	return 0;
}

int tb_move_into(const struct tb_state *state, int node)
{
	const struct tb_node *head = &state->nodes[state->head];

	setenv("WIRESUM_CONFIG", "/dev/null", 0); /* this machine's own is for another network */
	setenv("STATE_DIRECTORY", tb_file("").text, 1); /* for an agent that is started by hand */
	if (head->daemon) {
		setenv("WIRESUM_CONTROLLER", head->address, 1);
		setenv("WIRESUM_TOKEN_FILE", tb_file("token").text, 1);
	}

	int status = prepend("PATH", "") ?: prepend("LD_LIBRARY_PATH", "");

	status = status ?: prepend("PYTHONPATH", "python");
	return status ?: tb_enter(state->nodes[node].name);
}

static int find_host(const struct tb_state *state, const char *name)
{
	int node = tb_find_node(state, name);

	return node < 0 || state->nodes[node].is_host ? node :
							ws_fail(EINVAL, "%s is not a host", name);
}

int tb_parse_hosts(const struct tb_state *state, const char *list, int nodes[TB_MAX_NODES])
{
	struct ws_hostlist hosts = {};
	int status = list ? ws_hostlist_parse(&hosts, list, 1) : 0;
	int count = 0;

	for (int node = 0; !list && node < state->node_count; node++) {
		if (state->nodes[node].is_host)
			nodes[count++] = node;
	}
	if (!status && list && (!hosts.count || hosts.count > TB_MAX_NODES))
		status = ws_fail(EINVAL, "--hosts takes 1 to %d names", TB_MAX_NODES);
	for (; !status && count < hosts.count; count++) {
		nodes[count] = find_host(state, hosts.names[count]);
		status = MIN(nodes[count], 0);
	}
	ws_hostlist_free(&hosts);
	return status ?: count;
}

void tb_set_number(const char *variable, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	setenv(variable, text, 1);
}

int tb_exec(char **command)
{
	if (!*command)
		return ws_fail(EINVAL, "name a command after --");
	execvp(command[0], command);
	return ws_fail_errno("cannot run %s", command[0]);
}
