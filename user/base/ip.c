#include "user/base/ip.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

bool ws_ip_parse(const char *text, struct ws_ip *ip)
{
	struct in_addr v4;

	*ip = (struct ws_ip){};
	if (inet_pton(AF_INET, text, &v4) != 1)
		return inet_pton(AF_INET6, text, ip->bytes) == 1;
	ws_ip_set_v4(ip, v4.s_addr);
	return true;
}

struct ws_address_text ws_ip_text(const struct ws_ip *ip)
{
	struct ws_address_text result;
	bool is_v4 = ws_ip_is_v4(ip);

	inet_ntop(is_v4 ? AF_INET : AF_INET6, &ip->bytes[is_v4 ? 12 : 0], result.text,
		  sizeof(result.text));
	return result;
}

struct ws_address_text ws_endpoint_text(const struct ws_endpoint *endpoint)
{
	struct ws_address_text result;

	snprintf(result.text, sizeof(result.text),
		 ws_ip_is_v4(&endpoint->ip) ? "%.*s:%u" : "[%.*s]:%u", INET6_ADDRSTRLEN,
		 ws_ip_text(&endpoint->ip).text, endpoint->port);
	return result;
}

struct ws_ip ws_ipv4(uint32_t in_host_order)
{
	struct ws_ip ip;

	ws_ip_set_v4(&ip, htonl(in_host_order));
	return ip;
}

bool ws_ip_is_set(const struct ws_ip *ip)
{
	return !ws_same_ip(ip, &(struct ws_ip){});
}

bool ws_ip_is_loopback(const struct ws_ip *ip)
{
	return ws_ip_is_v4(ip) ? ip->bytes[12] == IN_LOOPBACKNET :
				 !memcmp(ip, &in6addr_loopback, sizeof(*ip));
}

bool ws_network_has(const struct ws_network *network, const struct ws_ip *ip)
{
	int whole = network->prefix / 8;

	return !memcmp(network->ip.bytes, ip->bytes, whole) &&
	       (whole == sizeof(*ip) ||
		!((network->ip.bytes[whole] ^ ip->bytes[whole]) >> (8 - network->prefix % 8)));
}

const struct ws_network *ws_network_at(const struct ws_network *networks, int count,
				       const struct ws_ip *ip)
{
	for (int i = 0; i < count; i++) {
		if (ws_same_ip(&networks[i].ip, ip))
			return &networks[i];
	}
	return NULL;
}
