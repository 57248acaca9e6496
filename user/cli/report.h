/* What `show`, `top` and `graph` share: asking the controller, and printing what it says. */
#pragma once

#include <argp.h>

#include "user/proto/message.h"

/* For a parser's children. It gives the option --controller. */
extern const struct argp_child ws_report_options[];

/* The caller then owns the report. */
int ws_report_fetch(json_t **report);
/* Returns how many columns it took, more or less. */
int ws_print_text(const char *text);

struct ws_cell {
	char text[32];
};

/* A field's number, scaled and formatted, or "-" if it is not known. */
__attribute__((format(printf, 4, 0))) struct ws_cell
ws_cell_of(const json_t *row, const char *field, double scale, const char *format);
