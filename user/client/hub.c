#include "user/client/hub.h"

#include <string.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/client/ranks.h"
#include "user/client/roster.h"

#define MOST_GUESTS (WS_MAX_RANKS + 64)
#define STRAGGLERS_NS (3 * WS_SECOND) /* how long a failed join stays open, to tell late ranks */

struct lobby {
	struct ws_crew *crew;
	uint64_t password;
	int64_t deadline_ns;
	struct ws_ranks present;
	json_t *introductions;
	int guest_count; /* of the places that have been used */
	int claims;
	json_t *failure;
	struct guest {
		struct ws_channel channel;
		bool claimed;
		int rank;
	} guests[MOST_GUESTS];
};

static void reply(struct guest *guest, json_t *message)
{
	ws_channel_send(&guest->channel, message);
	json_decref(message);
}

static int check_claim(const struct lobby *lobby, const json_t *claim)
{
	json_int_t rank = ws_number_in(claim, "rank");

	if (ws_number_in(claim, "version") != WS_VERSION)
		return ws_fail(EPROTO,
			       "rank %lld speaks protocol version %lld, and rank 0 version %d",
			       rank, ws_number_in(claim, "version"), WS_VERSION);
	if (ws_number_in(claim, "ranks") != lobby->crew->ranks || rank < 0 ||
	    rank >= lobby->crew->ranks)
		return ws_fail(EINVAL,
			       "rank %lld says that the job has %lld ranks, and rank 0 says %d",
			       rank, ws_number_in(claim, "ranks"), lobby->crew->ranks);
	if (ws_ranks_has(&lobby->present, rank))
		return ws_fail(EEXIST, "two processes claim rank %lld", rank);
	if (!json_is_object(json_object_get(claim, "introduction")))
		return ws_fail(EPROTO, "rank %lld has not introduced itself", rank);

	const char *theirs = ws_text_in(json_object_get(claim, "introduction"), "compression");
	const char *ours = ws_text_in(json_array_get(lobby->introductions, 0), "compression");

	if (strcmp(theirs, ours) != 0)
		return ws_fail(EINVAL, "WIRESUM_COMPRESS is %s on rank 0, and %s on rank %lld",
			       ours, theirs, rank);
	return 0;
}

static void take_claim(struct lobby *lobby, struct guest *guest, const json_t *claim)
{
	if (!ws_number_in(claim, "version") ||
	    (uint64_t)ws_number_in(claim, "password") != lobby->password) {
		ws_channel_close(&guest->channel);
		return;
	}

	int status = check_claim(lobby, claim);
	int64_t patience_ns = status ? STRAGGLERS_NS : ws_number_in(claim, "patience_ns");

	if (status && !lobby->failure)
		lobby->failure = ws_failure_message(status);
	/* Whoever gives up first should still hear who was missing. */
	lobby->deadline_ns = MIN(lobby->deadline_ns, ws_deadline(patience_ns));
	lobby->claims++;
	guest->claimed = true;
	guest->rank = (int)ws_number_in(claim, "rank");
	if (!status) {
		json_t *introduction = json_object_get(claim, "introduction");

		ws_ranks_add(&lobby->present, guest->rank);
		ws_witness_introduction(introduction, json_array_get(lobby->introductions, 0),
					guest->channel.fd);
		json_array_set(lobby->introductions, guest->rank, introduction);
	}
	reply(guest, json_object());
}

static void serve_guest(struct lobby *lobby, struct guest *guest)
{
	json_t *claim = NULL;

	if (ws_channel_receive(&guest->channel, &claim)) {
		if (guest->claimed && !lobby->failure) {
			lobby->failure = ws_failure_message(
				ws_fail(ECONNRESET, "rank %d died: %s", guest->rank, ws_error()));
			lobby->deadline_ns = MIN(lobby->deadline_ns, ws_deadline(STRAGGLERS_NS));
		}
		ws_channel_close(&guest->channel);
	} else if (claim && !guest->claimed) {
		take_claim(lobby, guest, claim);
	}
	json_decref(claim);
}

static void let_in(struct lobby *lobby, int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno == EMFILE) {
		lobby->failure = lobby->failure ?:
						  ws_failure_message(ws_fail_errno(
							  "rank 0 needs a connection to every rank"));
		lobby->deadline_ns = 0;
	}
	if (fd < 0)
		return;
	ws_tcp_watch(fd);
	for (int i = 0; i < MOST_GUESTS; i++) {
		if (lobby->guests[i].channel.fd < 0) {
			lobby->guests[i] = (struct guest){ .channel.fd = fd };
			lobby->guest_count = MAX(lobby->guest_count, i + 1);
			return;
		}
	}
	close(fd);
}

static void fill(struct lobby *lobby, int listener)
{
	while (lobby->claims < lobby->crew->ranks && ws_now_ns() < lobby->deadline_ns) {
		struct pollfd fds[MOST_GUESTS + 1];
		int count = lobby->guest_count;

		for (int i = 0; i < count; i++)
			fds[i] = ws_channel_pollfd(&lobby->guests[i].channel);
		fds[count] = (struct pollfd){ .fd = listener, .events = POLLIN };
		ws_poll_until(fds, count + 1, lobby->deadline_ns);
		for (int i = 0; i < count; i++) {
			if (fds[i].revents)
				serve_guest(lobby, &lobby->guests[i]);
		}
		if (fds[count].revents)
			let_in(lobby, listener);
	}
	if (lobby->present.count < lobby->crew->ranks && !lobby->failure)
		lobby->failure = ws_failure_message(
			ws_fail(ETIMEDOUT, "timed out waiting for %s to join",
				ws_ranks_missing(&lobby->present, lobby->crew->ranks).text));
}

int ws_hub_admit(struct ws_crew *crew, int listener, uint64_t password, int64_t deadline_ns,
		 json_t *introductions)
{
	struct lobby lobby = { .crew = crew,
			       .password = password,
			       .deadline_ns = deadline_ns,
			       .present = { 1, { 1 } },
			       .introductions = introductions,
			       .claims = 1 };
	int pair[2];

	crew->hub = malloc(crew->ranks * sizeof(*crew->hub));
	for (int rank = 0; crew->hub && rank < crew->ranks; rank++)
		crew->hub[rank] = WS_CLOSED_CHANNEL;
	if (!crew->hub || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair))
		return ws_fail_errno("cannot make the job's hub");
	crew->hub[0].fd = pair[0];
	crew->to_hub.fd = pair[1];
	for (int i = 0; i < MOST_GUESTS; i++)
		lobby.guests[i].channel = WS_CLOSED_CHANNEL;
	for (int rank = 1; rank < crew->ranks; rank++)
		json_array_append_new(introductions, json_null());
	fill(&lobby, listener);
	/* The same ranks may start another join as soon as they hear, and must not land here. */
	shutdown(listener, SHUT_RD);

	json_t *verdict = lobby.failure ?:
					  json_pack("{so sO}", "job", ws_json_u64(crew->job),
						    "introductions", introductions);
	char *text = json_dumps(verdict, JSON_COMPACT);
	int status = ws_status_of(verdict);

	for (struct guest *guest = lobby.guests; guest < lobby.guests + MOST_GUESTS; guest++) {
		if (guest->claimed)
			ws_channel_send_text(&guest->channel, text);
		if (guest->claimed && !status)
			crew->hub[guest->rank] = guest->channel;
		else
			ws_channel_close(&guest->channel);
	}
	free(text);
	json_decref(verdict);
	return status;
}
