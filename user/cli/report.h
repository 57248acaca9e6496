/* For the commands that ask the controller something, and print what it says. */
#pragma once

#include <argp.h>

#include "user/base/hostlist.h"
#include "user/proto/message.h"

/* For a parser's children. It gives the option --controller. */
extern const struct argp_child ws_report_options[];

/* Takes the fields. The caller then owns the reply, unless it gave NULL for that. */
int ws_ask(const char *verb, json_t *fields, bool with_token, json_t **reply);
int ws_report_fetch(json_t **report);
json_t *ws_json_hosts(const struct ws_hostlist *list);

/* Takes the value. */
void ws_print_json(json_t *value);
void ws_print_routed(const json_t *job);
void ws_print_reservation(const json_t *reservation);
/* With commas between them. */
void ws_print_names(const json_t *names);
/* Returns how many columns it took, more or less. */
int ws_print_text(const char *text);

struct ws_cell {
	char text[32];
};

/* A field's number, scaled and formatted, or "-" if it is not known. */
__attribute__((format(printf, 4, 0))) struct ws_cell
ws_cell_of(const json_t *row, const char *field, double scale, const char *format);
