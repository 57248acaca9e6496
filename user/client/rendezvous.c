/* How ranks find the hub: through the caller's all-gather, or at MASTER_ADDR. */
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/client/hub.h"
#include "user/client/roster.h"
#include "user/proto/networks.h"

#define MOST_ADDRESSES 16
#define VERDICT_SLACK_NS (2 * WS_SECOND)
#define KNOWN_HUB_NS (30 * WS_SECOND) /* to reach a hub that is known to be listening */

/* What rank 0 hands round. */
struct card {
	uint64_t job;
	uint16_t port; /* 0 if it could not listen */
	int16_t count;
	struct ws_ip addresses[MOST_ADDRESSES];
};

struct meeting {
	struct ws_crew *crew;
	const struct ws_settings *settings;
	uint16_t udp_port;
	int64_t deadline_ns;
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
				    crew->rank, "ranks", crew->ranks, "job", ws_json_u64(crew->job),
				    "patience_ns", (json_int_t)(deadline_ns - ws_now_ns()),
				    "introduction",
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
static int join_hub(struct meeting *meeting, const struct card *card, int64_t stop_ns)
{
	int64_t connect_ns = 300 * WS_MS;

	for (int64_t pause_ns = WS_MS;; pause_ns = MIN(2 * pause_ns, 100 * WS_MS)) {
		for (int i = 0; i < card->count; i++) {
			struct ws_endpoint hub = { .ip = card->addresses[i], .port = card->port };

			if (!claim(meeting, &hub, connect_ns, meeting->deadline_ns))
				return await_verdict(meeting);
		}
		ws_sleep_ns(pause_ns);
		if (ws_now_ns() >= stop_ns)
			return ws_fail(ETIMEDOUT, "timed out waiting for rank 0 to join: %s",
				       ws_error());
		connect_ns = MIN(4 * connect_ns, 5 * WS_SECOND);
	}
}

static int admit_and_close(struct meeting *meeting, int listener, bool claims_know_job)
{
	meeting->introductions = json_pack("[o]",
					   ws_introduce(meeting->settings, meeting->udp_port, -1));

	int status = ws_hub_admit(meeting->crew, listener, claims_know_job, meeting->deadline_ns,
				  meeting->introductions);

	close(listener);
	return status;
}

static int meet_at_master(struct meeting *meeting)
{
	struct ws_endpoint master;
	long port;

	if (!ws_env("MASTER_ADDR", NULL) || !ws_env("MASTER_PORT", NULL))
		return ws_fail(EINVAL, "the ranks cannot find each other: MASTER_ADDR and "
				       "MASTER_PORT are not set, and join was given no all-gather");

	/* torchrun keeps MASTER_PORT itself for its store. */
	int status = ws_parse_count("MASTER_PORT", getenv("MASTER_PORT"), 1, UINT16_MAX - 1, &port);

	status = status ?: ws_resolve(getenv("MASTER_ADDR"), port + 1, &master);
	if (status)
		return status;
	if (meeting->crew->rank) {
		struct card card = { .port = master.port, .count = 1, { master.ip } };

		return join_hub(meeting, &card, meeting->deadline_ns);
	}

	int listener = ws_tcp_listen(&(struct ws_endpoint){ .port = master.port });

	if (listener >= 0)
		return admit_and_close(meeting, listener, false);
	if (listener != -EADDRINUSE)
		return listener;
	/* If another rank 0 has the port, it will tell everyone that there are two. */
	if (!claim(meeting, &master, WS_SECOND,
		   MIN(ws_deadline(5 * WS_SECOND), meeting->deadline_ns)))
		return await_verdict(meeting);
	return ws_fail(EADDRINUSE, "rank 0 needs port %u, MASTER_PORT + 1, which is in use",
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

static void list_addresses(struct card *card)
{
	struct ws_network networks[MOST_ADDRESSES - 1];
	int count = ws_list_networks(networks, WS_COUNT_OF(networks));

	for (; card->count < count; card->count++)
		card->addresses[card->count] = networks[card->count].ip;
	card->addresses[card->count++] = ws_ipv4(INADDR_LOOPBACK);
}

static int meet_by_allgather(struct meeting *meeting)
{
	const struct ws_settings *settings = meeting->settings;
	struct card *cards = ws_zeros(settings->ranks, sizeof(*cards));
	struct card card = { .job = meeting->crew->job };
	int listener = -1;

	if (!settings->rank) {
		listener = ws_tcp_listen(&(struct ws_endpoint){});
		card.port = listener < 0 ? 0 : ws_local_end(listener).port;
		list_addresses(&card);
	}

	int failed = settings->allgather(settings->allgather_context, &card, cards, sizeof(card));

	card = cards[0];
	free(cards);
	if (failed) {
		if (listener >= 0)
			close(listener);
		return ws_fail(ECOMM, "the all-gather that join was given failed");
	}
	if (!settings->rank)
		return listener < 0 ? listener : admit_and_close(meeting, listener, true);
	if (!card.port || card.count < 1 || card.count > MOST_ADDRESSES)
		return ws_fail(ECOMM, "rank 0 could not open a port for the other ranks");
	meeting->crew->job = card.job;
	prefer_master(&card);
	return join_hub(meeting, &card, MIN(ws_deadline(KNOWN_HUB_NS), meeting->deadline_ns));
}

int ws_crew_form(struct ws_crew *crew, const struct ws_settings *settings, uint16_t udp_port,
		 json_t **introductions)
{
	struct meeting meeting = { crew, settings, udp_port, ws_deadline(settings->timeout_ns),
				   NULL };

	*crew = (struct ws_crew){ .rank = settings->rank,
				  .ranks = settings->ranks,
				  .job = settings->rank ? 0 : ws_random_u64(),
				  .to_hub = WS_CLOSED_CHANNEL };

	int status = settings->allgather ? meet_by_allgather(&meeting) : meet_at_master(&meeting);

	*introductions = meeting.introductions;
	return status;
}
