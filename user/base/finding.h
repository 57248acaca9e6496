/* The lines that `wiresum doctor` prints. */
#pragma once

#include <stdbool.h>

enum ws_verdict { WS_FINE, WS_NOTE, WS_FAULT };

__attribute__((format(printf, 3, 4))) void ws_finding(enum ws_verdict verdict, const char *topic,
						      const char *format, ...);
bool ws_found_a_fault(void);
