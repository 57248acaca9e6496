/* This machine's addresses and interfaces, as anyone may read them. */
#pragma once

#include "user/base/ip.h"

#define WS_MAX_NETWORKS 512

/* Those that are up, but for loopback and IPv6's link-local ones. Returns how many. */
int ws_list_networks(struct ws_network *networks, int most);
