/* IP addresses as text, and what kind they are. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "maps/address.h"

struct ws_address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* One of a machine's addresses, with what the planner wants to know of its interface. */
struct ws_network {
	struct ws_ip ip;
	int prefix; /* of the 128 bits */
	int mtu;
	uint64_t rate_bps; /* 0 for a bridge, which is no limit */
	uint16_t vlan;
	bool is_dead;		     /* it has no carrier; only on its own machine */
	bool is_nic;		     /* a card that states its speed; only on its own machine */
	bool stamps;		     /* INT is on there */
	bool forwards;		     /* the kernel routes what arrives there */
	char interface[IF_NAMESIZE]; /* only on its own machine */
};

bool ws_ip_parse(const char *text, struct ws_ip *ip);
struct ws_address_text ws_ip_text(const struct ws_ip *ip);
struct ws_address_text ws_endpoint_text(const struct ws_endpoint *endpoint);

struct ws_ip ws_ipv4(uint32_t in_host_order);
bool ws_ip_is_set(const struct ws_ip *ip);
bool ws_ip_is_loopback(const struct ws_ip *ip);
bool ws_network_has(const struct ws_network *network, const struct ws_ip *ip);
/* The one with this very address, or NULL. */
const struct ws_network *ws_network_at(const struct ws_network *networks, int count,
				       const struct ws_ip *ip);
