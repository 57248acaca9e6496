#include "user/cli/report.h"

#include <stdio.h>

#include "maps/wire.h"
#include "user/base/base.h"
#include "user/base/config.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/proto/control.h"

static const char *controller;

static const struct argp_option options[] = {
	{ "controller", 'c', "HOST[:PORT]", 0, "Whom to ask (WIRESUM_CONTROLLER, or this box)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)state;
	if (key != 'c')
		return ARGP_ERR_UNKNOWN;
	controller = value;
	return 0;
}

const struct argp_child ws_report_options[] = {
	{ .argp = &(const struct argp){ .options = options, .parser = parse_option } },
	{},
};

static int add_token(json_t *fields)
{
	char token[WS_TOKEN_BYTES];

	return ws_read_token(ws_setting("WIRESUM_TOKEN_FILE", WS_DEFAULT_TOKEN_FILE), token) ?:
		       json_object_set_new(fields, "token", json_string(token));
}

int ws_ask(const char *verb, json_t *fields, bool with_token, json_t **reply)
{
	struct ws_endpoint endpoint;
	json_t *answer = NULL;
	int status = ws_config_check() ?:
			     ws_resolve(controller ?: ws_setting("WIRESUM_CONTROLLER", "127.0.0.1"),
					WS_CONTROLLER_PORT, &endpoint);

	if (!status && with_token)
		status = add_token(fields);
	status = status ?: ws_controller_ask(&endpoint, verb, json_incref(fields), &answer);
	if (status == -ECONNREFUSED)
		ws_set_error("%s\nName one with --controller, or for a testbed run: "
			     "wiresum testbed exec h0 -- wiresum show",
			     ws_error());
	json_decref(fields);
	if (reply)
		*reply = answer;
	else
		json_decref(answer);
	return status;
}

int ws_report_fetch(json_t **report)
{
	return ws_ask("show", NULL, false, report);
}

json_t *ws_json_hosts(const struct ws_hostlist *list)
{
	json_t *names = json_array();

	for (int i = 0; i < list->count; i++)
		json_array_append_new(names, ws_json_text(list->names[i]));
	return names;
}

void ws_print_json(json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}

static void end_with_term(const json_t *job)
{
	if (ws_number_in(job, "ends_at"))
		printf(", for %lld s more", MAX(ws_number_in(job, "ends_at") - time(NULL), 0));
	putchar('\n');
}

void ws_print_routed(const json_t *job)
{
	printf("routed job: ");
	ws_print_text(ws_text_in(job, "name"));
	printf("\n  ");
	if (*ws_text_in(job, "trouble")) {
		ws_print_text(ws_text_in(job, "trouble"));
	} else {
		printf("%lld ranks on %lld hosts, ", ws_number_in(job, "ranks"),
		       ws_number_in(job, "hosts"));
		ws_print_text(ws_text_in(job, "pattern"));
	}
	end_with_term(job);
}

void ws_print_names(const json_t *names)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		fputs(i ? "," : "", stdout);
		ws_print_text(json_string_value(json_array_get(names, i)) ?: "");
	}
}

void ws_print_reservation(const json_t *reservation)
{
	const json_t *link;
	size_t i;

	printf("reservation: ");
	ws_print_text(ws_text_in(reservation, "name"));
	printf("\n  ");
	ws_print_text(ws_text_in(reservation, "trouble"));
	ws_print_names(json_object_get(reservation, "hosts"));
	if (ws_number_in(reservation, "rate_bps"))
		printf(" at %s Mbit/s", ws_cell_of(reservation, "rate_bps", 1e-6, "%g").text);
	if (ws_flag_in(reservation, "running"))
		puts(", in use");
	else
		end_with_term(reservation);
	json_array_foreach(json_object_get(reservation, "links"), i, link) {
		printf("  ");
		ws_print_text(ws_text_in(link, "from"));
		printf(" to ");
		ws_print_text(ws_text_in(link, "to"));
		puts(ws_flag_in(link, "switched") ? ", switched" : "");
	}
}

/* Names come from other people, and must not steer the terminal. */
int ws_print_text(const char *text)
{
	int columns = 0;

	for (const char *c = text; *c; c++) {
		if (ws_take_control(&c))
			columns += printf("\\x%02x", (unsigned char)*c);
		else
			columns += putchar(*c) >> 6 != 2;
	}
	return columns;
}

struct ws_cell ws_cell_of(const json_t *row, const char *field, double scale, const char *format)
{
	const json_t *value = json_object_get(row, field);
	struct ws_cell cell = { "-" };

	if (json_is_number(value))
		snprintf(cell.text, sizeof(cell.text), format, json_number_value(value) * scale);
	return cell;
}
