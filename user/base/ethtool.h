/* Questions and orders for a network interface's driver. */
#pragma once

#include <stdbool.h>

/* Takes one of linux/ethtool.h's structs, and returns whether the driver did. */
bool ws_ethtool(const char *interface, void *command);
/* GRO gathers a flow's frames as they arrive. A NIC starts with it on, and a veth with it off. */
bool ws_has_gro(const char *interface);
int ws_turn_on_gro(const char *interface);
