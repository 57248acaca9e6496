/* The processes that outlive `up`: agents, and the delay line. */
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "maps/wire.h"
#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/command.h"
#include "user/base/error.h"
#include "user/proto/net.h"

#define START_NS (120 * WS_SECOND) /* the verifier is slow under emulation */
#define STOP_NS (5 * WS_SECOND)

static struct tb_path log_of(const struct tb_node *node)
{
	char name[TB_NAME_BYTES + sizeof(".log")];

	snprintf(name, sizeof(name), "%s.log", node->name);
	return tb_file(name);
}

pid_t tb_fork_daemon(struct tb_state *state, int node)
{
	pid_t pid = fork();

	if (pid < 0)
		return ws_fail_errno("cannot start a process");
	if (pid) {
		state->nodes[node].daemon = pid;
		return tb_state_save(state) ?: pid;
	}
	setsid();
	signal(SIGTERM, SIG_DFL);
	if (!freopen("/dev/null", "r", stdin) ||
	    !freopen(log_of(&state->nodes[node]).text, "w", stdout) ||
	    dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		_exit(1);
	return 0;
}

void tb_stop_daemon(const struct tb_node *node)
{
	struct pollfd process = { node->daemon ? pidfd_open(node->daemon, 0) : -1, POLLIN, 0 };

	if (process.fd < 0)
		return;
	if (tb_is_in(node->daemon,
		     node->name)) { /* else it is gone, and the id is someone else's */
		pidfd_send_signal(process.fd, SIGTERM, NULL, 0);
		if (!ws_poll_until(&process, 1, ws_deadline(STOP_NS)))
			pidfd_send_signal(process.fd, SIGKILL, NULL, 0);
		ws_poll_until(&process, 1, ws_deadline(STOP_NS));
	}
	close(process.fd);
}

static void show_log(const struct tb_node *node)
{
	FILE *log = fopen(log_of(node).text, "re");
	char line[512];

	if (!log)
		return;
	while (fgets(line, sizeof(line), log))
		fputs(line, stderr);
	fclose(log);
}

/* The controller listens only once the agent has attached. */
static int await_agent(const struct tb_node *node)
{
	int64_t deadline_ns = ws_deadline(START_NS);
	struct sockaddr_in address;
	int status = ws_resolve(node->address, WS_CONTROLLER_PORT, &address);

	while (!status && !waitpid(node->daemon, NULL, WNOHANG) && ws_now_ns() < deadline_ns) {
		int fd = ws_tcp_connect(&address, deadline_ns);

		if (fd >= 0)
			return close(fd);
		ws_sleep_ns(5 * WS_MS);
	}
	show_log(node);
	return ws_fail(ECHILD, "the agent on %s did not start", node->name);
}

int tb_start_agent(struct tb_state *state, int node)
{
	char agent[PATH_MAX];
	int status = ws_beside_program("wiresum-agent", agent);

	status = status ?: tb_enter(state->nodes[node].name);

	pid_t pid = status ?: tb_fork_daemon(state, node);

	if (!pid) {
		struct tb_path token = tb_file("token");

		_exit(ws_exit_status(
			tb_exec((char *[]){ agent, "--token-file", token.text, NULL })));
	}
	return pid < 0 ? pid : await_agent(&state->nodes[node]);
}
