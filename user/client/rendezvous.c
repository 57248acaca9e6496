/* How ranks find the hub: through the caller's all-gather, or where the launcher says. */
#include <stdio.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/client/hub.h"
#include "user/client/launcher.h"
#include "user/client/roster.h"
#include "user/proto/networks.h"

#define MOST_ADDRESSES 16
#define VERDICT_SLACK_NS (2 * WS_SECOND)
#define KNOWN_HUB_NS (30 * WS_SECOND) /* to reach a hub that is known to be listening */

/* What rank 0 hands round. */
struct card {
	uint64_t password;
	uint16_t port;
	int16_t count;
	struct ws_ip addresses[MOST_ADDRESSES];
};

struct meeting {
	struct ws_crew *crew;
	const struct ws_settings *settings;
	uint16_t udp_port;
	int64_t deadline_ns;
	uint64_t password;
	json_t *introductions;
};

/* On success the crew is connected to a hub that has acknowledged this rank's claim. */
static int claim(const struct meeting *meeting, const struct ws_endpoint *hub, int64_t connect_ns,
		 int64_t deadline_ns)
{
	struct ws_crew *crew = meeting->crew;
	int fd = ws_tcp_connect(hub, MIN(ws_deadline(connect_ns), deadline_ns));

	if (fd < 0)
		return fd;

	json_t *message = json_pack("{si si si so sI so}", "version", WS_VERSION, "rank",
				    crew->rank, "ranks", crew->ranks, "password",
				    ws_json_u64(meeting->password), "patience_ns",
				    (json_int_t)(deadline_ns - ws_now_ns()), "introduction",
				    ws_introduce(meeting->settings, meeting->udp_port, fd));

	crew->to_hub.fd = fd;
	ws_channel_send(&crew->to_hub, message);
	json_decref(message);

	int status = ws_channel_await(&crew->to_hub, deadline_ns, &message);

	json_decref(message);
	if (!status)
		return 0;
	ws_channel_close(&crew->to_hub);
	return ws_fail(-status, "at %s, %s", ws_endpoint_text(hub).text, ws_error());
}

static int await_verdict(struct meeting *meeting)
{
	struct ws_crew *crew = meeting->crew;
	json_t *verdict;
	int status = ws_channel_await(&crew->to_hub,
				      ws_later(meeting->deadline_ns, VERDICT_SLACK_NS), &verdict);

	if (status)
		return ws_fail(-status, "lost rank 0 while joining: %s", ws_error());
	status = ws_status_of(verdict);
	crew->job = ws_number_in(verdict, "job");
	meeting->introductions = json_incref(json_object_get(verdict, "introductions"));
	json_decref(verdict);
	if (!status && json_array_size(meeting->introductions) != (size_t)crew->ranks)
		return ws_fail(EPROTO, "rank 0 does not speak wiresum's protocol");
	return status;
}

/* Goes round the hub's addresses, ever more patiently, until one answers or it is time to stop. */
static int join_hub(struct meeting *meeting, const struct card *card)
{
	int64_t connect_ns = 300 * WS_MS;

	for (int64_t pause_ns = WS_MS;; pause_ns = MIN(2 * pause_ns, 100 * WS_MS)) {
		for (int i = 0; i < card->count; i++) {
			struct ws_endpoint hub = { .ip = card->addresses[i], .port = card->port };

			if (!claim(meeting, &hub, connect_ns, meeting->deadline_ns))
				return await_verdict(meeting);
		}
		ws_sleep_ns(pause_ns);
		if (ws_now_ns() >= meeting->deadline_ns)
			return ws_fail(ETIMEDOUT, "timed out waiting for rank 0 to join: %s",
				       ws_error());
		connect_ns = MIN(4 * connect_ns, 5 * WS_SECOND);
	}
}

static int admit_and_close(struct meeting *meeting, int listener)
{
	meeting->introductions = json_pack("[o]",
					   ws_introduce(meeting->settings, meeting->udp_port, -1));

	int status = ws_hub_admit(meeting->crew, listener, meeting->password, meeting->deadline_ns,
				  meeting->introductions);

	close(listener);
	return status;
}

static int meet_at_master(struct meeting *meeting)
{
	struct ws_meeting_place place;
	int status = ws_launcher_find_place(meeting->settings->ports, &place);

	if (status)
		return status;

	struct ws_endpoint master = place.endpoint;

	meeting->password = place.password;
	if (meeting->crew->rank) {
		struct card card = { .port = master.port, .count = 1, { master.ip } };

		return join_hub(meeting, &card);
	}

	int listener = ws_tcp_listen(&(struct ws_endpoint){ .port = master.port });

	if (listener >= 0)
		return admit_and_close(meeting, listener);
	if (listener != -EADDRINUSE)
		return listener;
	/* If another rank 0 has the port, it will tell everyone that there are two. */
	if (!claim(meeting, &master, WS_SECOND,
		   MIN(ws_deadline(5 * WS_SECOND), meeting->deadline_ns)))
		return await_verdict(meeting);
	return ws_fail(
		EADDRINUSE,
		"rank 0 needs port %u, which is in use; it takes MASTER_PORT + 1 if that is set",
		master.port);
}

/* The launcher's choice of address, if it is one of rank 0's, is the likeliest to work. */
static void prefer_master(struct card *card)
{
	struct ws_endpoint master;

	if (!ws_env("MASTER_ADDR", NULL) || ws_resolve(getenv("MASTER_ADDR"), 1, &master))
		return;
	for (int i = 0; i < card->count; i++) {
		if (ws_same_ip(&card->addresses[i], &master.ip)) {
			card->addresses[i] = card->addresses[0];
			card->addresses[0] = master.ip;
		}
	}
}

static void list_addresses(const struct ws_settings *settings, struct card *card)
{
	struct ws_network networks[MOST_ADDRESSES - 1] = { settings->network };
	int count = ws_ip_is_set(&networks->ip) ? 1 :
						  ws_list_networks(networks, WS_COUNT_OF(networks));

	for (; card->count < count; card->count++)
		card->addresses[card->count] = networks[card->count].ip;
	card->addresses[card->count++] = ws_ipv4(INADDR_LOOPBACK);
}

/* Hands rank 0's card round, or the first failure that any rank has. */
static int agree(const struct wiresum_options *options, int status, struct card *card)
{
	struct report {
		struct card card;
		int status;
		char message[WS_MESSAGE_BYTES];
	} mine = { *card, status, "" };
	struct report *all = ws_zeros(options->ranks, sizeof(*all));
	bool is_unanimous = true;

	snprintf(mine.message, sizeof(mine.message), "%s", status ? ws_error() : "");
	status = options->allgather(options->allgather_context, &mine, all, sizeof(mine));
	status = status ? ws_fail(ECOMM, "the all-gather that join was given failed") : 0;
	for (int rank = 0; rank < options->ranks; rank++)
		is_unanimous &= all[rank].status == mine.status;
	for (int rank = 0; rank < options->ranks && !status; rank++) {
		status = all[rank].status;
		ws_set_error("%.*s", WS_MESSAGE_BYTES, all[rank].message);
		if (status && !is_unanimous)
			ws_set_error("on rank %d, %s", rank, ws_error());
	}
	*card = all->card;
	free(all);
	return status;
}

int ws_crew_agree(const struct wiresum_options *options, int status)
{
	return agree(options, status, &(struct card){});
}

static int meet_by_allgather(struct meeting *meeting)
{
	const struct ws_settings *settings = meeting->settings;
	struct card card = { .password = ws_random_u64() };
	int listener = 0;

	if (!meeting->crew->rank) {
		listener = ws_take_port(SOCK_STREAM, settings->ports);
		card.port = ws_local_end(listener).port;
		list_addresses(settings, &card);
	}

	int status = agree(&settings->options, MIN(listener, 0), &card);

	if (!status && (card.count < 1 || card.count > MOST_ADDRESSES))
		status = ws_fail(ECOMM,
				 "the all-gather that join was given has garbled rank 0's part");
	if (status && !meeting->crew->rank && listener >= 0)
		close(listener);
	if (status)
		return status;
	/* Every rank has come this far, so one that does not arrive soon has no way to. */
	meeting->deadline_ns = MIN(ws_deadline(KNOWN_HUB_NS), ws_deadline(settings->timeout_ns));
	meeting->password = card.password;
	if (!meeting->crew->rank)
		return admit_and_close(meeting, listener);
	prefer_master(&card);
	return join_hub(meeting, &card);
}

int ws_crew_form(struct ws_crew *crew, const struct ws_settings *settings, uint16_t udp_port,
		 json_t **introductions)
{
	const struct wiresum_options *options = &settings->options;
	struct meeting meeting = { .crew = crew,
				   .settings = settings,
				   .udp_port = udp_port,
				   .deadline_ns = ws_deadline(settings->timeout_ns) };

	*crew = (struct ws_crew){ .rank = options->rank,
				  .ranks = options->ranks,
				  .job = options->rank ? 0 : ws_random_u64(),
				  .to_hub = WS_CLOSED_CHANNEL };

	int status = options->allgather ? meet_by_allgather(&meeting) : meet_at_master(&meeting);

	*introductions = meeting.introductions;
	return status;
}
