/* Hosts as launchers list them, with a name for each rank. */
#pragma once

#define WS_MOST_LISTED_RANKS 16384

/* It starts as zeros. */
struct ws_hostlist {
	char **names;
	int count;
};

/*
 * Adds a list such as h0,h5:2,gpu[07-09,12], in which a host without a number after a colon has
 * `ranks` of them.
 */
int ws_hostlist_parse(struct ws_hostlist *list, const char *text, long ranks);
/* Adds a hostfile of Open MPI's (h0 slots=2) or MPICH's (h0:2). Its lines may be such lists too. */
int ws_hostlist_read(struct ws_hostlist *list, const char *path, long ranks);
void ws_hostlist_free(struct ws_hostlist *list);
