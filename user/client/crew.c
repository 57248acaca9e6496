#include "user/client/crew.h"

#include <string.h>

#include "user/base/error.h"
#include "user/client/ranks.h"

void ws_crew_close(struct ws_crew *crew)
{
	ws_channel_close(&crew->to_hub);
	for (int rank = 0; crew->hub && rank < crew->ranks; rank++)
		ws_channel_close(&crew->hub[rank]);
	free(crew->hub);
	crew->hub = NULL;
}

void ws_crew_tell(struct ws_crew *crew, const char *event, json_t *fields)
{
	fields = fields ?: json_object();
	json_object_set_new(fields, "event", json_string(event));
	ws_channel_send(&crew->to_hub, fields);
	json_decref(fields);
}

int ws_crew_pollfds(const struct ws_crew *crew, struct pollfd *fds)
{
	int count = 0;

	fds[count++] = ws_channel_pollfd(&crew->to_hub);
	for (int rank = 0; crew->hub && rank < crew->ranks; rank++)
		fds[count++] = ws_channel_pollfd(&crew->hub[rank]);
	return count;
}

static json_t *take_event(struct ws_channel *channel, int rank)
{
	json_t *event = NULL;

	if (channel->fd < 0 || !ws_channel_receive(channel, &event))
		return event;
	ws_channel_close(channel);
	event = ws_failure_message(ws_fail(ECONNRESET, "rank %d died: %s", rank, ws_error()));
	json_object_update_new(event, json_pack("{ss si}", "event", "died", "rank", rank));
	return event;
}

void ws_crew_relay(struct ws_crew *crew)
{
	for (int from = 0; crew->hub && from < crew->ranks; from++) {
		json_t *event;

		while ((event = take_event(&crew->hub[from], from))) {
			json_object_set_new(event, "rank", json_integer(from));
			for (int to = 0; to < crew->ranks; to++)
				ws_channel_send(&crew->hub[to], event);
			json_decref(event);
		}
	}
}

json_t *ws_crew_next(struct ws_crew *crew)
{
	json_t *event = take_event(&crew->to_hub, 0);

	if (event && (uint64_t)ws_number_in(event, "rank") >= (uint64_t)crew->ranks)
		json_object_set_new(event, "rank", json_integer(0));
	return event;
}

static int gather(struct ws_crew *crew, json_t *shares, int64_t deadline_ns)
{
	uint64_t missing = ws_all_ranks(crew->ranks);

	while (missing) {
		struct pollfd fds[WS_CREW_FDS];

		ws_crew_relay(crew);

		json_t *event = ws_crew_next(crew);
		json_int_t rank = ws_number_in(event, "rank");

		if (!event) {
			if (!ws_poll_until(fds, ws_crew_pollfds(crew, fds), deadline_ns))
				return ws_fail(ETIMEDOUT, "timed out waiting for %s to join",
					       ws_ranks_text(missing).text);
			continue;
		}
		json_array_set_new(shares, rank, event);
		if (!strcmp(ws_text_in(event, "event"), "died"))
			return ws_status_of(event);
		missing &= ~(1ULL << rank);
	}
	return 0;
}

int ws_crew_agree(struct ws_crew *crew, int status, json_t *mine, int64_t deadline_ns, json_t **all)
{
	json_t *shares = json_array();

	if (status) {
		json_decref(mine);
		mine = ws_failure_message(status);
	}
	ws_crew_tell(crew, "share", mine);
	for (int rank = 0; rank < crew->ranks; rank++)
		json_array_append_new(shares, json_null());
	status = gather(crew, shares, deadline_ns);
	for (int rank = 0; !status && rank < crew->ranks; rank++) {
		status = ws_status_of(json_array_get(shares, rank));
		if (status && rank)
			ws_set_error("on rank %d, %s", rank, ws_error());
	}
	if (!status && all)
		*all = shares;
	else
		json_decref(shares);
	return status;
}
