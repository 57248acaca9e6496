#include "user/controller/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <unistd.h>

#include "user/base/error.h"

#define MAX_REQUEST_BYTES 4096

struct ws_connection {
	LIST_ENTRY(ws_connection) link;
	struct bufferevent *socket;
	struct ws_session session;
};

static void hang_up(struct ws_connection *connection)
{
	ws_session_end(&connection->session);
	bufferevent_free(connection->socket);
	LIST_REMOVE(connection, link);
	free(connection);
}

static void answer(struct ws_connection *connection, const char *line, size_t length)
{
	json_t *request = json_loadb(line, length, 0, NULL);
	json_t *reply = ws_session_handle(&connection->session, request);
	char *text = json_dumps(reply, JSON_COMPACT);

	evbuffer_add_printf(bufferevent_get_output(connection->socket), "%s\n", text ?: "");
	free(text);
	json_decref(reply);
	json_decref(request);
}

/* One request at a time: the next is read when the reply has gone, so replies never pile up. */
static void on_ready(struct bufferevent *socket, void *context)
{
	struct evbuffer *input = bufferevent_get_input(socket);
	size_t length;

	if (evbuffer_get_length(bufferevent_get_output(socket))) {
		bufferevent_disable(socket, EV_READ);
		return;
	}
	bufferevent_enable(socket, EV_READ);

	char *line = evbuffer_readln(input, &length, EVBUFFER_EOL_LF);

	if (line)
		answer(context, line, length);
	else if (evbuffer_get_length(input) > MAX_REQUEST_BYTES)
		hang_up(context);
	free(line);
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
	struct ws_connection *connection = calloc(1, sizeof(*connection));

	(void)from, (void)from_bytes;
	if (connection)
		connection->socket = bufferevent_socket_new(evconnlistener_get_base(listener), fd,
							    BEV_OPT_CLOSE_ON_FREE);
	if (!connection || !connection->socket) {
		free(connection);
		close(fd);
		return;
	}
	ws_tcp_watch(fd);
	connection->session = (struct ws_session){ .controller = server->controller,
						   .local_address = ws_local_end(fd).sin_addr,
						   .mtu = ws_route_mtu(fd) };
	LIST_INSERT_HEAD(&server->connections, connection, link);
	bufferevent_setcb(connection->socket, on_ready, on_ready, on_end, connection);
	bufferevent_enable(connection->socket, EV_READ);
}

int ws_server_start(struct ws_server *server, struct ws_controller *controller,
		    struct event_base *loop, const struct sockaddr_in *address)
{
	int fd = ws_tcp_listen(address);

	*server = (struct ws_server){ .controller = controller };
	if (fd < 0)
		return fd;
	server->listener = evconnlistener_new(loop, on_accept, server,
					      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (server->listener)
		return 0;
	close(fd);
	return ws_fail(ENOMEM, "cannot start the controller: out of memory");
}

void ws_server_stop(struct ws_server *server)
{
	struct ws_connection *next = LIST_FIRST(&server->connections);

	evconnlistener_free(server->listener);
	while (next) {
		struct ws_connection *connection = next;

		next = LIST_NEXT(connection, link);
		hang_up(connection);
	}
}
