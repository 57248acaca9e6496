/* Where an agent's XDP programs go. */
#pragma once

#include <jansson.h>

#include "loader/loader.h"

/*
 * Attaches to the named interfaces or, with none, to each Ethernet interface that is up, and
 * appends their names to `attached`. Those that cannot take native XDP are left out, and logged.
 */
int ws_ports_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached);
