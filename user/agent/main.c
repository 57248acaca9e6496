/* `wiresum agent`: a box's daemon. It runs the aggregator and hosts the controller. */
#include <argp.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "user/agent/box.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/controller/server.h"

#define ROWS_PER_SLOT 8

struct arguments {
	const char *token_file;
	const char *listen;
	const char *pool;
};

static const struct argp_option options[] = {
	{ "token-file", 't', "FILE", 0,
	  "The token that admits jobs; made if missing (WIRESUM_TOKEN_FILE, or " WS_DEFAULT_TOKEN_FILE
	  ")",
	  0 },
	{ "listen", 'l', "ADDRESS[:PORT]", 0, "Where the controller listens (0.0.0.0:7470)", 0 },
	{ "pool", 'p', "SIZE", 0, "Kernel memory for slots, which all jobs share (64MiB)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	if (key == 't')
		arguments->token_file = value;
	else if (key == 'l')
		arguments->listen = value;
	else if (key == 'p')
		arguments->pool = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void on_signal(int signal, short events, void *loop)
{
	(void)signal, (void)events;
	event_base_loopbreak(loop);
}

static int serve(struct ws_controller *controller, const struct sockaddr_in *address)
{
	struct event_base *loop = event_base_new();
	struct ws_server server;

	if (!loop)
		return ws_fail_errno("cannot make an event loop");

	struct event *interrupt = evsignal_new(loop, SIGINT, on_signal, loop);
	struct event *terminate = evsignal_new(loop, SIGTERM, on_signal, loop);
	int status = ws_server_start(&server, controller, loop, address);

	if (!status) {
		evsignal_add(interrupt, NULL);
		evsignal_add(terminate, NULL);
		fprintf(stderr, "the controller listens on %s\n", ws_address_text(address).text);
		event_base_dispatch(loop);
		ws_server_stop(&server);
	}
	event_free(interrupt);
	event_free(terminate);
	event_base_free(loop);
	return status;
}

static int run(const struct arguments *arguments, char **interfaces, int count)
{
	struct ws_loader loader;
	struct ws_controller controller = { .loader = &loader };
	struct sockaddr_in address;
	uint64_t pool_bytes = 0;
	int status = ws_resolve(arguments->listen, WS_CONTROLLER_PORT, &address);

	status = status ?: ws_parse_bytes("--pool", arguments->pool, &pool_bytes);
	if (status)
		return status;
	if (pool_bytes < 1 << 18 || pool_bytes > 1ULL << 31)
		return ws_fail(EINVAL, "--pool is %s, but must be from 256KiB to 2GiB",
			       arguments->pool);

	uint32_t rows = pool_bytes / sizeof(struct ws_row);

	status = ws_loader_open(&loader, rows / ROWS_PER_SLOT, rows);
	if (status)
		return status;

	int port = ws_box_reserve_port();

	controller.interfaces = json_array();
	status = port < 0 ? port : ws_box_token(arguments->token_file, controller.token);
	status = status ?: ws_box_attach(&loader, interfaces, count, controller.interfaces);
	status = status ?: serve(&controller, &address);
	ws_loader_close(&loader);
	json_decref(controller.interfaces);
	if (port >= 0)
		close(port);
	return status;
}

int main(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = "[INTERFACE...]",
		.doc = "Sums gradients in XDP on the given interfaces, or on every Ethernet interface "
		       "that has native XDP, until it is stopped.",
	};
	struct arguments arguments = { .token_file = ws_env("WIRESUM_TOKEN_FILE",
							    WS_DEFAULT_TOKEN_FILE),
				       .listen = "0.0.0.0",
				       .pool = "64MiB" };
	struct rlimit files;
	int first;

	argp_parse(&parser, argc, argv, 0, &first, &arguments);
	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) { /* every rank keeps a connection */
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return ws_exit_status(run(&arguments, argv + first, argc - first));
}
