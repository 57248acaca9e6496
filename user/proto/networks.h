/* This machine's addresses and interfaces, as anyone may read them. */
#pragma once

#include "user/base/ip.h"

#define WS_MAX_NETWORKS 512

/* Those that are up, but for loopback and IPv6's link-local ones. Returns how many. */
int ws_list_networks(struct ws_network *networks, int most);
/* An address, IPv4 for choice, of the first in a list such as "eth1,ens5" that has one. */
int ws_choose_network(const char *interfaces, struct ws_network *chosen);
/* 0 if it is not known. */
int ws_interface_mtu(const char *name);
/* Tells network stacks apart: containers on one machine differ, even with the same address. */
uint64_t ws_host_id(void);
