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
#include "user/proto/control.h"

#define START_NS (120 * WS_SECOND) /* the verifier is slow under emulation */
#define STOP_NS (5 * WS_SECOND)

static struct tb_path log_of(const struct tb_node *node)
{
	char name[WS_NAME_BYTES + sizeof(".log")];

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

static void signal_all(struct pollfd *processes, int count, int number)
{
	int64_t deadline_ns = ws_deadline(STOP_NS);

	for (int i = 0; i < count; i++)
		pidfd_send_signal(processes[i].fd, number, NULL, 0);
	for (int i = 0; i < count; i++)
		ws_poll_until(&processes[i], 1, deadline_ns);
}

void tb_stop_daemons(const struct tb_state *state)
{
	struct pollfd processes[TB_MAX_NODES + 1];
	int count = 0;

	for (const struct tb_node *node = state->nodes; node < state->nodes + state->node_count;
	     node++) {
		int fd = node->daemon ? pidfd_open(node->daemon, 0) : -1;

		/* If it is elsewhere it is gone, and the id is someone else's. */
		if (fd >= 0 && tb_is_in(node->daemon, node->name))
			processes[count++] = (struct pollfd){ fd, POLLIN, 0 };
		else if (fd >= 0)
			close(fd);
	}
	signal_all(processes, count, SIGTERM);
	signal_all(processes, count, SIGKILL);
	while (count)
		close(processes[--count].fd);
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

static size_t count_enlisted(const struct ws_endpoint *controller)
{
	json_t *report;

	if (ws_controller_ask(controller, "show", NULL, &report))
		return 0;

	size_t count = json_array_size(json_object_get(report, "aggregators"));

	json_decref(report);
	return count;
}

static int await_agents(const struct tb_state *state, size_t count)
{
	const struct ws_endpoint controller = { .ip = ws_ipv4(INADDR_LOOPBACK),
						.port = WS_CONTROLLER_PORT };
	int64_t deadline_ns = ws_deadline(START_NS);
	int status = tb_enter(state->nodes[state->head].name);

	while (!status && count_enlisted(&controller) < count) {
		for (const struct tb_node *node = state->nodes;
		     node < state->nodes + state->node_count; node++) {
			if (node->daemon && waitpid(node->daemon, NULL, WNOHANG)) {
				show_log(node);
				return ws_fail(ECHILD, "the agent on %s did not start", node->name);
			}
		}
		if (ws_now_ns() > deadline_ns)
			return ws_fail(ETIMEDOUT, "the agents did not all reach the controller");
		ws_sleep_ns(10 * WS_MS);
	}
	return status;
}

static int start_agent(struct tb_design *design, int node)
{
	struct tb_state *state = &design->state;
	struct tb_path topology = tb_file(TB_TOPOLOGY);
	struct tb_path token = tb_file("token");
	struct tb_path folder = tb_file("");
	bool is_head = node == state->head;
	char agent[PATH_MAX];
	int status = ws_beside_program("wiresum-agent", agent) ?: tb_enter(state->nodes[node].name);
	pid_t pid = status ?: tb_fork_daemon(state, node);
	char *given[][2] = {
		{ "--token-file", token.text },
		{ "--controller", is_head ? NULL : state->nodes[state->head].address },
		{ "--topology", is_head ? topology.text : NULL },
		{ "--planner", is_head ? design->choices[TB_PLANNER] : NULL },
		{ "--scheduler", is_head ? design->choices[TB_SCHEDULER] : NULL },
		{ "--routing", is_head ? design->choices[TB_ROUTING] : NULL },
		{ "--learner", is_head ? design->choices[TB_LEARNER] : NULL },
		{ "--embedder", is_head ? design->choices[TB_EMBEDDER] : NULL },
		{ "--state", is_head ? folder.text : NULL },
		{ "--slots", design->choices[TB_SLOTS] },
		{ "--capacity", design->choices[TB_CAPACITY] },
	};
	char *command[2 * WS_COUNT_OF(given) + 2] = { agent };

	for (size_t i = 0, count = 1; i < WS_COUNT_OF(given); i++) {
		if (given[i][1]) {
			command[count++] = given[i][0];
			command[count++] = given[i][1];
		}
	}
	if (!pid)
		_exit(ws_exit_status(tb_exec(command)));
	return MIN(pid, 0);
}

/* The head's goes first, and makes the token. */
int tb_start_agents(struct tb_design *design)
{
	struct tb_state *state = &design->state;
	size_t count = 1;

	if (!design->fabric.nodes[state->head].agent)
		return 0;

	int status = start_agent(design, state->head) ?: await_agents(state, count);

	for (int node = 0; node < design->fabric.node_count && !status; node++) {
		if (design->fabric.nodes[node].agent && node != state->head) {
			status = start_agent(design, node);
			count++;
		}
	}
	return status ?: await_agents(state, count);
}
