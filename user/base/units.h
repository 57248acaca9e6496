/* Numbers with units, as people type them. `what` names the option or variable in an error. */
#pragma once

#include <stdint.h>

int ws_parse_count(const char *what, const char *text, long least, long most, long *count);
int ws_parse_bytes(const char *what, const char *text, uint64_t *bytes);   /* 64, 4K, 8MiB */
int ws_parse_rate(const char *what, const char *text, uint64_t *rate_bps); /* 1gbit; none is 0 */
int ws_parse_duration(const char *what, const char *text, int64_t *ns);	   /* 30, 30s, 10ms, 5m */
int ws_parse_term(const char *what, const char *text, int64_t *ns);	   /* the same, but not 0 */
int ws_parse_percent(const char *what, const char *text, double *fraction); /* 0.1% */
