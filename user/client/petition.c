#include "user/client/petition.h"

#include <stdio.h>

#include "user/base/base.h"
#include "user/proto/plans.h"

#define PATIENCE_NS (8 * WS_SECOND)
#define FIRST_PAUSE_NS (100 * WS_MS)
#define LONGEST_PAUSE_NS (3 * WS_SECOND)
#define REVIEW_NS (30 * WS_SECOND) /* between requests when all is well, or hopeless */

void ws_petition_open(struct ws_petition *petition, const struct ws_settings *settings)
{
	int status = settings->controller ? 0 :
					    ws_fail(ENOENT, "WIRESUM_CONTROLLER names no agent");

	if (settings->is_disabled)
		status = ws_fail(ENOENT, "WIRESUM_DISABLE is 1");
	*petition = (struct ws_petition){ .channel = WS_CLOSED_CHANNEL, .avoided = json_array() };
	status = status ?: ws_read_token(settings->token_file, petition->token);
	status = status ?:
			  ws_resolve(settings->controller, WS_CONTROLLER_PORT,
				     &petition->controller);
	petition->unusable = status;
	petition->ask_ns = status ? WS_NEVER : 0;
	snprintf(petition->why, sizeof(petition->why), "%s", ws_error());
	snprintf(petition->name, sizeof(petition->name), "%s", settings->options.name);
}

void ws_petition_close(struct ws_petition *petition)
{
	ws_channel_close(&petition->channel);
	json_decref(petition->avoided);
}

static void send_request(struct ws_petition *petition, const char *verb, json_t *fields)
{
	json_t *request = ws_request(verb, fields);

	ws_channel_send(&petition->channel, request);
	json_decref(request);
}

void ws_petition_ask(struct ws_petition *petition, uint64_t job, const struct ws_demand *demand,
		     int64_t number, int64_t current)
{
	petition->awaited = number;
	if (petition->unusable)
		return;
	petition->give_up_ns = ws_deadline(PATIENCE_NS);
	petition->ask_ns = ws_deadline(REVIEW_NS);
	petition->aloof_ns = 0;
	if (ws_now_ns() > petition->forgive_ns)
		json_array_clear(petition->avoided);
	if (petition->channel.fd < 0)
		petition->channel.fd = ws_tcp_start(&petition->controller);
	snprintf(petition->why, sizeof(petition->why), "no controller: %s", ws_error());
	send_request(petition, "plan",
		     json_pack("{ss so so so sI sI sO}", "token", petition->token, "job",
			       ws_json_u64(job), "name", ws_json_text(petition->name), "demand",
			       ws_demand_to_json(demand), "number", (json_int_t)number, "current",
			       (json_int_t)current, "avoid", petition->avoided));
}

void ws_petition_back_off(struct ws_petition *petition)
{
	petition->pause_ns = MIN(MAX(2 * petition->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	if (!petition->unusable)
		petition->ask_ns = ws_deadline(petition->pause_ns);
}

/* A path may pass every trial and still stop the data, and each return to it stalls the job. */
void ws_petition_note_trouble(struct ws_petition *petition, bool can_wait)
{
	bool recurs = can_wait && ws_now_ns() < petition->acquit_ns;

	petition->distrust_ns = recurs ? MIN(4 * petition->distrust_ns, REVIEW_NS) : FIRST_PAUSE_NS;
	petition->acquit_ns = ws_deadline(petition->distrust_ns + REVIEW_NS / 2);
	petition->aloof_ns = recurs ? ws_deadline(petition->distrust_ns) : 0;
	petition->pause_ns = 0;
	ws_petition_back_off(petition);
}

static int receive(struct ws_petition *petition, json_t **reply)
{
	int status;

	while (!(status = ws_channel_receive(&petition->channel, reply)) && *reply) {
		json_int_t number = ws_number_in(*reply, "number");

		if (ws_flag_in(*reply, "stale")) /* the fabric has changed */
			petition->ask_ns = 0;
		else if (json_object_get(*reply, "hold_ns"))
			petition->held_ns = ws_deadline(MAX(ws_number_in(*reply, "hold_ns"), 0));
		else if (petition->awaited && (!number || number == petition->awaited))
			return 0;
		json_decref(*reply);
	}
	if (!status && petition->awaited && ws_now_ns() >= petition->give_up_ns)
		status = ws_fail(ETIMEDOUT, "it did not answer in time");
	if (!status)
		return 0;
	ws_channel_close(&petition->channel);
	ws_petition_back_off(petition);
	return ws_fail(-status, "no controller at %s: %s",
		       ws_endpoint_text(&petition->controller).text, ws_error());
}

int ws_petition_poll(struct ws_petition *petition, json_t **reply)
{
	bool was_awaited = petition->awaited;
	int status = 0;

	*reply = NULL;
	if (petition->channel.fd >= 0) {
		status = receive(petition, reply);
	} else if (was_awaited) {
		ws_petition_back_off(petition);
		status = ws_fail(-petition->unusable ?: ECONNREFUSED, "%s", petition->why);
	}
	if (*reply) {
		status = ws_status_of(*reply);
		if (status) {
			ws_set_error("the controller refused: %s", ws_error());
			json_decref(*reply);
			*reply = NULL;
		}
	}
	if (status || *reply)
		petition->awaited = 0;
	return was_awaited ? status : 0;
}

void ws_petition_keep_only(struct ws_petition *petition, int64_t number)
{
	send_request(petition, "keep", json_pack("{sI}", "number", (json_int_t)number));
}

void ws_petition_tell(struct ws_petition *petition, const char *verb, json_t *fields)
{
	if (petition->channel.out.length)
		json_decref(fields);
	else
		send_request(petition, verb, fields);
}

void ws_petition_avoid(struct ws_petition *petition, int agent)
{
	json_t *listed;
	size_t i;

	petition->forgive_ns = ws_deadline(REVIEW_NS / 2);
	json_array_foreach(petition->avoided, i, listed) {
		if (json_integer_value(listed) == agent)
			return;
	}
	json_array_append_new(petition->avoided, json_integer(agent));
}
