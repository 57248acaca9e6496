#include "user/client/crew.h"

#include "user/base/error.h"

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

void ws_crew_tell_one(struct ws_crew *crew, int64_t rank, const char *event, json_t *fields)
{
	json_object_set_new(fields, "to", json_pack("[I]", (json_int_t)rank));
	ws_crew_tell(crew, event, fields);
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

static void relay(struct ws_crew *crew, json_t *event, int from)
{
	json_t *list = json_incref(json_object_get(event, "to"));

	json_object_del(event, "to");
	json_object_set_new(event, "rank", json_integer(from));

	char *text = json_dumps(event, JSON_COMPACT);

	for (size_t i = 0; i < (list ? json_array_size(list) : (size_t)crew->ranks); i++) {
		size_t to = list ? (size_t)json_integer_value(json_array_get(list, i)) : i;

		if (to < (size_t)crew->ranks)
			ws_channel_send_text(&crew->hub[to], text);
	}
	free(text);
	json_decref(list);
	json_decref(event);
}

void ws_crew_relay(struct ws_crew *crew)
{
	for (int from = 0; crew->hub && from < crew->ranks; from++) {
		json_t *event;

		while ((event = take_event(&crew->hub[from], from)))
			relay(crew, event, from);
	}
}

json_t *ws_crew_next(struct ws_crew *crew)
{
	json_t *event = take_event(&crew->to_hub, 0);

	if (event && (uint64_t)ws_number_in(event, "rank") >= (uint64_t)crew->ranks)
		json_object_set_new(event, "rank", json_integer(0));
	return event;
}
