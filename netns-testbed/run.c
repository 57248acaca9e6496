/* `wiresum testbed run`: starts a job's ranks as torchrun would, and sees them all end. */
#include <argp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/proto/net.h"

#define MOST_PER_HOST 64
#define FIRST_PORT 20000 /* below the ephemeral range */
#define PORT_PAIRS 5000
#define AFTER_FAILURE_NS (15 * WS_SECOND) /* for the other ranks to say what they saw */
#define AFTER_SIGNAL_NS (3 * WS_SECOND)

struct job {
	const char *host_list;
	long per_host;
	int hosts[TB_MAX_NODES];
	int ranks;
	pid_t pids[TB_MAX_NODES * MOST_PER_HOST]; /* each leads a process group; 0 once ended */
	int running;
	int exit_status;
	int64_t kill_ns;
};

static const struct argp_option options[] = {
	{ "hosts", 'h', "LIST", 0, "The hosts, in rank order, such as h0,h3 (all)", 0 },
	{ "ranks-per-host", 'k', "K", 0, "(1)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct job *job = state->input;

	if (key == 'k')
		return -ws_parse_count("--ranks-per-host", value, 1, MOST_PER_HOST, &job->per_host);
	if (key != 'h')
		return ARGP_ERR_UNKNOWN;
	job->host_list = value;
	return 0;
}

static bool is_free(int port)
{
	int fd = ws_tcp_listen(&(struct ws_endpoint){ .port = port });

	return fd >= 0 && !close(fd);
}

/* libwiresum meets on MASTER_PORT + 1. */
static int choose_master_port(void)
{
	for (int tries = 0; tries < 100; tries++) {
		int port = FIRST_PORT + 2 * (int)(ws_random_u64() % PORT_PAIRS);

		if (is_free(port) && is_free(port + 1)) {
			tb_set_number("MASTER_PORT", port);
			return 0;
		}
	}
	return ws_fail(EADDRINUSE, "no port is free for MASTER_PORT: %s", ws_error());
}

static int become_rank(const struct tb_state *state, const struct job *job, int rank,
		       char **command)
{
	sigset_t none;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	tb_set_number("RANK", rank);
	tb_set_number("LOCAL_RANK", rank % job->per_host);
	return tb_enter(state->nodes[job->hosts[rank / job->per_host]].name) ?: tb_exec(command);
}

static void signal_all(const struct job *job, int number)
{
	for (int rank = 0; rank < job->ranks; rank++) {
		if (job->pids[rank])
			kill(-job->pids[rank], number);
	}
}

static void fail_job(struct job *job, int exit_status, int64_t grace_ns)
{
	job->exit_status = job->exit_status ?: exit_status;
	job->kill_ns = MIN(job->kill_ns, ws_deadline(grace_ns));
}

static void reap(struct job *job)
{
	for (int rank = 0; rank < job->ranks; rank++) {
		int status;

		if (!job->pids[rank] || waitpid(job->pids[rank], &status, WNOHANG) <= 0)
			continue;
		job->pids[rank] = 0;
		job->running--;
		if (!status)
			continue;
		if (!job->exit_status && WIFEXITED(status))
			fprintf(stderr, "wiresum: rank %d exited with %d\n", rank,
				WEXITSTATUS(status));
		else if (!job->exit_status)
			fprintf(stderr, "wiresum: rank %d: %s\n", rank,
				strsignal(WTERMSIG(status)));
		fail_job(job, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
			 AFTER_FAILURE_NS);
	}
}

static void supervise(struct job *job, const sigset_t *signals)
{
	while (job->running) {
		struct timespec left =
			ws_timespec(MAX(MIN(job->kill_ns - ws_now_ns(), WS_SECOND), WS_MS));
		int number = sigtimedwait(signals, NULL, &left);

		if (number > 0 && number != SIGCHLD) {
			signal_all(job, SIGTERM);
			fail_job(job, 128 + number, AFTER_SIGNAL_NS);
		}
		if (ws_now_ns() >= job->kill_ns)
			signal_all(job, SIGKILL);
		reap(job);
	}
}

static int launch(const struct tb_state *state, struct job *job, char **command)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (; job->running < job->ranks; job->running++) {
		pid_t pid = fork();

		if (!pid)
			_exit(ws_exit_status(become_rank(state, job, job->running, command)));
		if (pid < 0) {
			fail_job(job, ws_exit_status(ws_fail_errno("cannot start a rank")), 0);
			break;
		}
		setpgid(pid, pid);
		job->pids[job->running] = pid;
	}
	supervise(job, &signals);
	return job->exit_status;
}

int tb_run(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "-- COMMAND...",
		.doc = "Runs a command as every rank of a job. Fails if any rank does."
	};
	static struct job job = { .per_host = 1, .kill_ns = WS_NEVER };
	struct tb_state state;
	int first;
	int status = -argp_parse(&parser, argc, argv, 0, &first, &job) ?: tb_state_load(&state);
	int hosts = status ?: tb_parse_hosts(&state, job.host_list, job.hosts);

	if (hosts < 0)
		return hosts;
	if (first == argc)
		return ws_fail(EINVAL, "name a command after --");
	job.ranks = hosts * (int)job.per_host;
	tb_set_number("WORLD_SIZE", job.ranks);
	tb_set_number("LOCAL_WORLD_SIZE", job.per_host);
	setenv("MASTER_ADDR", state.nodes[job.hosts[0]].address, 1);
	setenv("GLOO_SOCKET_IFNAME", TB_HOST_INTERFACE, 1);
	setenv("OMP_NUM_THREADS", "1", 0); /* the ranks share this machine's cores */
	/* The hosts have no names, and PyTorch would warn of that for every connection. */
	setenv("TORCH_CPP_LOG_LEVEL", "ERROR", 0);
	return tb_move_into(&state, job.hosts[0]) ?:
		       choose_master_port()	  ?:
						    launch(&state, &job, argv + first);
}
