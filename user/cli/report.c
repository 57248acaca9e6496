#include "user/cli/report.h"

#include <stdio.h>

#include "maps/wire.h"
#include "user/base/config.h"
#include "user/base/error.h"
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

int ws_report_fetch(json_t **report)
{
	struct ws_endpoint endpoint;
	int status = ws_config_check() ?:
			     ws_resolve(controller ?: ws_setting("WIRESUM_CONTROLLER", "127.0.0.1"),
					WS_CONTROLLER_PORT, &endpoint);

	*report = NULL;
	status = status ?: ws_controller_ask(&endpoint, "show", NULL, report);
	if (status == -ECONNREFUSED)
		ws_set_error("%s\nName one with --controller, or for a testbed run: "
			     "wiresum testbed exec h0 -- wiresum show",
			     ws_error());
	return status;
}

/* Names come from other people, and must not steer the terminal. */
int ws_print_text(const char *text)
{
	int columns = 0;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		bool is_c1 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;

		c += is_c1;
		if (is_c1 || *c < ' ' || *c == 0x7f)
			columns += printf("\\x%02x", *c);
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
