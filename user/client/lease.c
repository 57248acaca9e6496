/* Joining an aggregator: a lease from the controller, and a ticket that proves our address. */
#include "bpf/seal.h"
#include "user/base/base.h"
#include "user/client/comm.h"
#include "user/proto/control.h"

#define HELLO_NS (3 * WS_SECOND)
#define LONGEST_PAUSE_NS (100 * WS_MS)

struct greeting {
	uint64_t key;
	bool welcomed;
	uint64_t ticket;
};

static void take_welcome(void *context, const struct ws_packet *packet, uint32_t words)
{
	struct greeting *greeting = context;

	(void)words;
	if (packet->header.kind == WS_WELCOME && packet->header.key == greeting->key) {
		greeting->welcomed = true;
		greeting->ticket = packet->payload[0];
	}
}

/* A hello and its answer are as long as a chunk, so a path that drops those shows itself here. */
static int greet(struct ws_stream *stream, const struct ws_plan *plan, uint32_t words,
		 uint64_t *ticket)
{
	static const __u64 padding[WS_MAX_WORDS];
	struct greeting greeting = { .key = plan->key };
	struct ws_header hello = {
		.version = WS_VERSION, .kind = WS_HELLO, .key = plan->key, .child = stream->rank
	};
	int64_t deadline_ns = ws_deadline(HELLO_NS);

	ws_seal(&hello, padding, words);
	for (int64_t pause_ns = 2 * WS_MS; !greeting.welcomed && ws_now_ns() < deadline_ns;
	     pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
		ws_udp_queue(&stream->udp, &plan->aggregators[0], &hello, padding, words);
		ws_udp_flush(&stream->udp);
		ws_poll_until(&(struct pollfd){ stream->udp.fd, POLLIN, 0 }, 1,
			      ws_deadline(pause_ns));
		ws_udp_receive(&stream->udp, take_welcome, &greeting);
	}
	*ticket = greeting.ticket;
	return greeting.welcomed ? 0 : ws_explain_silence(plan, 0, &stream->udp);
}

int ws_lease_take(struct wiresum_comm *comm, const struct ws_settings *settings,
		  struct ws_plan *plan, int *mtu)
{
	struct ws_channel *controller = &comm->controller;
	char token[WS_TOKEN_BYTES];
	json_t *reply = NULL;
	uint64_t ticket;

	if (!settings->controller)
		return ws_fail(ENOENT, "WIRESUM_CONTROLLER names no agent");

	int status = ws_read_token(settings->token_file, token);

	status = status ?: ws_controller_connect(settings->controller, controller);
	status = status ?:
			  ws_controller_ask(controller,
					    json_pack("{ss ss so so si si}", "request", "join",
						      "token", token, "job",
						      ws_json_u64(comm->crew.job), "name",
						      ws_json_text(settings->name), "rank",
						      settings->rank, "ranks", settings->ranks),
					    &reply);
	if (status)
		return status;
	*plan = (struct ws_plan){ .path = WIRESUM_PATH_XDP,
				  .key = ws_number_in(reply, "key"),
				  .slots = ws_number_in(reply, "slots"),
				  .trees = 1,
				  .aggregators = { ws_remote_end(controller->fd) } };
	plan->aggregators[0].sin_port = htons(WS_AGGREGATOR_PORT);
	*mtu = MIN(ws_route_mtu(controller->fd), (int)ws_number_in(reply, "mtu"));
	json_decref(reply);

	status = greet(&comm->stream, plan, ws_words_in_mtu(*mtu), &ticket);
	status = status ?:
			  ws_controller_ask(controller,
					    json_pack("{ss so}", "request", "bind", "ticket",
						      ws_json_u64(ticket)),
					    &reply);
	if (!status)
		json_decref(reply);
	return status;
}
