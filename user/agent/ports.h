/* Where an agent's XDP programs go. */
#pragma once

#include <jansson.h>

#include "loader/loader.h"

/*
 * Attaches to the named interfaces or, with none, to each Ethernet interface that is up, and
 * appends their names to `attached`. Those that cannot take native XDP are left out, and logged.
 */
int ws_ports_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached);

struct ws_port {
	const char *name;
	unsigned flags;
};

/* Those that ws_ports_attach() would try. It stops at the first failure. */
int ws_ports_visit(char *const *names, int count,
		   int (*visit)(const struct ws_port *port, void *context), void *context);
int ws_port_refuse_bond(const struct ws_port *port);
