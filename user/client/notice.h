/* The library's one unasked line. */
#pragma once

/* Says that the job takes a slower path, unless this process has said so before. */
__attribute__((format(printf, 1, 2))) void ws_notice(const char *format, ...);
/* For a process whose rank 0 says it, or a program that says it in its own way. */
void ws_notice_forgo(void);
