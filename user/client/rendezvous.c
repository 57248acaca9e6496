/* How ranks find the hub: through the caller's all-gather, or at MASTER_ADDR. */
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"
#include "user/client/hub.h"

#define MOST_ADDRESSES 16
#define VERDICT_SLACK_NS (2 * WS_SECOND)
#define KNOWN_HUB_NS (30 * WS_SECOND) /* to reach a hub that is known to be listening */

/* What rank 0 hands round. */
struct card {
	uint64_t job;
	uint16_t port; /* in network order; 0 if it could not listen */
	int16_t count;
	struct in_addr addresses[MOST_ADDRESSES];
};

/* On success the crew is connected to a hub that has acknowledged this rank's claim. */
static int claim(struct ws_crew *crew, const struct sockaddr_in *hub, int64_t connect_ns,
		 int64_t deadline_ns)
{
	int fd = ws_tcp_connect(hub, MIN(ws_deadline(connect_ns), deadline_ns));

	if (fd < 0)
		return fd;

	json_t *message = json_pack("{si si si so sI}", "version", WS_VERSION, "rank", crew->rank,
				    "ranks", crew->ranks, "job", ws_json_u64(crew->job),
				    "patience_ns", (json_int_t)(deadline_ns - ws_now_ns()));

	crew->to_hub.fd = fd;
	ws_channel_send(&crew->to_hub, message);
	json_decref(message);

	int status = ws_channel_await(&crew->to_hub, deadline_ns, &message);

	json_decref(message);
	if (!status)
		return 0;
	ws_channel_close(&crew->to_hub);
	return ws_fail(-status, "at %s, %s", ws_address_text(hub).text, ws_error());
}

static int await_verdict(struct ws_crew *crew, int64_t deadline_ns)
{
	json_t *verdict;
	int status = ws_channel_await(&crew->to_hub, ws_later(deadline_ns, VERDICT_SLACK_NS),
				      &verdict);

	if (status)
		return ws_fail(-status, "lost rank 0 while joining: %s", ws_error());
	status = ws_status_of(verdict);
	crew->job = ws_number_in(verdict, "job");
	json_decref(verdict);
	return status;
}

/* Goes round the hub's addresses, ever more patiently, until one answers or it is time to stop. */
static int join_hub(struct ws_crew *crew, const struct card *card, int64_t stop_ns,
		    int64_t deadline_ns)
{
	int64_t connect_ns = 300 * WS_MS;

	for (int64_t pause_ns = WS_MS;; pause_ns = MIN(2 * pause_ns, 100 * WS_MS)) {
		for (int i = 0; i < card->count; i++) {
			struct sockaddr_in hub = { AF_INET, card->port, card->addresses[i], {} };

			if (!claim(crew, &hub, connect_ns, deadline_ns))
				return await_verdict(crew, deadline_ns);
		}
		ws_sleep_ns(pause_ns);
		if (ws_now_ns() >= stop_ns)
			return ws_fail(ETIMEDOUT, "timed out waiting for rank 0 to join: %s",
				       ws_error());
		connect_ns = MIN(4 * connect_ns, 5 * WS_SECOND);
	}
}

static int admit_and_close(struct ws_crew *crew, int listener, bool claims_know_job,
			   int64_t deadline_ns)
{
	int status = ws_hub_admit(crew, listener, claims_know_job, deadline_ns);

	close(listener);
	return status;
}

static int meet_at_master(struct ws_crew *crew, int64_t deadline_ns)
{
	struct sockaddr_in master;
	long port;

	if (!ws_env("MASTER_ADDR", NULL) || !ws_env("MASTER_PORT", NULL))
		return ws_fail(EINVAL, "the ranks cannot find each other: MASTER_ADDR and "
				       "MASTER_PORT are not set, and join was given no all-gather");

	/* torchrun keeps MASTER_PORT itself for its store. */
	int status = ws_parse_count("MASTER_PORT", getenv("MASTER_PORT"), 1, UINT16_MAX - 1, &port);

	status = status ?: ws_resolve(getenv("MASTER_ADDR"), port + 1, &master);
	if (status)
		return status;
	if (crew->rank) {
		struct card card = { .port = master.sin_port, .count = 1, { master.sin_addr } };

		return join_hub(crew, &card, deadline_ns, deadline_ns);
	}

	struct sockaddr_in anywhere = { .sin_family = AF_INET, .sin_port = master.sin_port };
	int listener = ws_tcp_listen(&anywhere);

	if (listener >= 0)
		return admit_and_close(crew, listener, false, deadline_ns);
	if (listener != -EADDRINUSE)
		return listener;
	/* If another rank 0 has the port, it will tell everyone that there are two. */
	if (!claim(crew, &master, WS_SECOND, MIN(ws_deadline(5 * WS_SECOND), deadline_ns)))
		return await_verdict(crew, deadline_ns);
	return ws_fail(EADDRINUSE, "rank 0 needs port %u, MASTER_PORT + 1, which is in use",
		       ntohs(master.sin_port));
}

/* The launcher's choice of address, if it is one of rank 0's, is the likeliest to work. */
static void prefer_master(struct card *card)
{
	struct sockaddr_in master;

	if (!ws_env("MASTER_ADDR", NULL) || ws_resolve(getenv("MASTER_ADDR"), 1, &master))
		return;
	for (int i = 0; i < card->count; i++) {
		if (card->addresses[i].s_addr == master.sin_addr.s_addr) {
			card->addresses[i] = card->addresses[0];
			card->addresses[0] = master.sin_addr;
		}
	}
}

static int meet_by_allgather(struct ws_crew *crew, const struct ws_settings *settings,
			     int64_t deadline_ns)
{
	struct card cards[WS_MAX_CHILDREN];
	struct card mine = {};
	int listener = -1;

	if (!crew->rank) {
		listener = ws_tcp_listen(&(struct sockaddr_in){ .sin_family = AF_INET });
		mine.job = crew->job;
		mine.count = (int16_t)ws_local_addresses(mine.addresses, MOST_ADDRESSES);
		mine.port = listener < 0 ? 0 : ws_local_end(listener).sin_port;
	}
	if (settings->allgather(settings->allgather_context, &mine, cards, sizeof(mine))) {
		if (listener >= 0)
			close(listener);
		return ws_fail(ECOMM, "the all-gather that join was given failed");
	}
	if (!crew->rank)
		return listener < 0 ? listener : admit_and_close(crew, listener, true, deadline_ns);
	if (!cards[0].port || cards[0].count < 1 || cards[0].count > MOST_ADDRESSES)
		return ws_fail(ECOMM, "rank 0 could not open a port for the other ranks");
	crew->job = cards[0].job;
	prefer_master(&cards[0]);
	return join_hub(crew, &cards[0], MIN(ws_deadline(KNOWN_HUB_NS), deadline_ns), deadline_ns);
}

int ws_crew_form(struct ws_crew *crew, const struct ws_settings *settings, int64_t deadline_ns)
{
	*crew = (struct ws_crew){ .rank = settings->rank,
				  .ranks = settings->ranks,
				  .job = settings->rank ? 0 : ws_random_u64(),
				  .to_hub = WS_CLOSED_CHANNEL };
	return settings->allgather ? meet_by_allgather(crew, settings, deadline_ns) :
				     meet_at_master(crew, deadline_ns);
}
