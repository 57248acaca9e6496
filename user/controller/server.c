#include "user/controller/server.h"

#include <event2/listener.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/proto/lines.h"

#define MOST_REQUEST_BYTES (2 << 20)
#define MOST_UNSENT_BYTES (64 << 20)
#define MOST_STRANGERS 1024
#define MOST_STRANGERS_BYTES (32 << 20) /* unread or unsent, between them */

struct ws_connection {
	struct ws_session session; /* first, so that it stands for the whole */
	LIST_ENTRY(ws_connection) link;
	struct bufferevent *socket;
	bool is_skipping; /* the rest of a line that was refused */
};

static void hang_up(struct ws_connection *connection)
{
	ws_session_end(&connection->session);
	bufferevent_free(connection->socket);
	LIST_REMOVE(connection, link);
	free(connection);
}

static void send_message(struct ws_session *session, json_t *message)
{
	struct bufferevent *socket = ((struct ws_connection *)session)->socket;

	ws_line_write(socket, message);
	if (evbuffer_get_length(bufferevent_get_output(socket)) > MOST_UNSENT_BYTES)
		shutdown(bufferevent_getfd(socket), SHUT_RDWR);
}

static bool is_stranger(const struct ws_connection *connection)
{
	return !connection->session.job && connection->session.grant.role != WS_OPERATOR;
}

/* Ends the oldest connections that have neither a job nor the operator's token. */
static void limit_strangers(struct ws_server *server)
{
	size_t bytes = 0;
	int count = 0;

	for (struct ws_connection *next = LIST_FIRST(&server->connections); next;) {
		struct ws_connection *one = next;

		next = LIST_NEXT(one, link);
		if (!is_stranger(one))
			continue;

		size_t own = evbuffer_get_length(bufferevent_get_input(one->socket)) +
			     evbuffer_get_length(bufferevent_get_output(one->socket));

		bytes += own;
		if (++count > MOST_STRANGERS || (own && bytes > MOST_STRANGERS_BYTES))
			hang_up(one);
	}
}

/* A request is read only when all that is owed has gone, so that replies never pile up. */
static void on_ready(struct bufferevent *socket, void *context)
{
	const struct evbuffer *output = bufferevent_get_output(socket);
	struct evbuffer *input = bufferevent_get_input(socket);
	struct ws_connection *connection = context;
	json_t *request;

	while (!evbuffer_get_length(output) && ws_line_read(socket, &request)) {
		if (!connection->is_skipping)
			ws_session_handle(&connection->session, request);
		connection->is_skipping = false;
		json_decref(request);
	}
	if (!evbuffer_get_length(output) && evbuffer_get_length(input) > MOST_REQUEST_BYTES) {
		if (!connection->is_skipping)
			ws_line_write(socket, ws_failure_message(ws_fail(
						      EMSGSIZE, "a request has at most %d MiB",
						      MOST_REQUEST_BYTES >> 20)));
		connection->is_skipping = true;
		evbuffer_drain(input, evbuffer_get_length(input));
	}
	if (evbuffer_get_length(output))
		bufferevent_disable(socket, EV_READ);
	else
		bufferevent_enable(socket, EV_READ);
}

static void on_end(struct bufferevent *socket, short events, void *context)
{
	(void)socket, (void)events;
	hang_up(context);
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *from,
		      int from_bytes, void *context)
{
	struct ws_server *server = context;
	struct bufferevent *socket = ws_line_open(evconnlistener_get_base(listener), fd);

	(void)from_bytes;
	if (!socket)
		return;

	struct ws_connection *connection = ws_zeros(1, sizeof(*connection));

	ws_tcp_watch(fd);
	connection->socket = socket;
	connection->session = (struct ws_session){ .controller = server->controller,
						   .send = send_message,
						   .local_ip = ws_local_end(fd).ip,
						   .remote_ip = ws_from_sockaddr(from).ip };
	LIST_INSERT_HEAD(&server->connections, connection, link);
	bufferevent_setcb(connection->socket, on_ready, on_ready, on_end, connection);
}

static void on_tick(int fd, short events, void *context)
{
	struct ws_server *server = context;

	(void)fd, (void)events;
	limit_strangers(server);
	ws_controller_tick(server->controller);
}

int ws_server_start(struct ws_server *server, struct ws_controller *controller,
		    struct event_base *loop, const struct ws_endpoint *address)
{
	int fd = ws_tcp_listen(address);

	*server = (struct ws_server){ .controller = controller };
	if (fd < 0)
		return fd;
	server->listener = evconnlistener_new(loop, on_accept, server,
					      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (!server->listener) {
		close(fd);
		return ws_fail(ENOMEM, "cannot start the controller: out of memory");
	}
	server->ticker = event_new(loop, -1, EV_PERSIST, on_tick, server);
	evtimer_add(server->ticker, &(struct timeval){ .tv_usec = WS_TICK_US });

	int status = ws_controller_init(controller);

	if (status)
		ws_server_stop(server);
	return status;
}

void ws_server_stop(struct ws_server *server)
{
	struct ws_connection *next = LIST_FIRST(&server->connections);

	server->controller->is_stopping = true;
	event_free(server->ticker);
	evconnlistener_free(server->listener);
	while (next) {
		struct ws_connection *connection = next;

		next = LIST_NEXT(connection, link);
		hang_up(connection);
	}
	ws_controller_end(server->controller);
}
