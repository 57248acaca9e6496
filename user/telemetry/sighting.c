#include "user/telemetry/sighting.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

#include "user/base/base.h"

enum { REPORT_VERSION = 2, INT_REPORT = 1, INNER_IPV4 = 4, INNER_IPV6 = 5, TRACKED_FLOW = 0x20 };

static bool is_v4(const struct ws_int_report *report)
{
	return report->packet[0] >> 4 == 4;
}

static size_t ip_bytes(const struct ws_int_report *report)
{
	return is_v4(report) ? sizeof(struct iphdr) : sizeof(struct ip6_hdr);
}

/* Both kinds of IP header end with the two addresses. */
static bool is_intact(const struct ws_int_report *report, size_t addresses_at)
{
	uint32_t sum = IPPROTO_UDP + report->bytes - ip_bytes(report);

	for (size_t at = addresses_at; at < report->bytes; at++)
		sum += report->packet[at] << (at % 2 ? 0 : 8);
	return sum % 0xffff == 0;
}

static int64_t arrival_of(const struct ws_int_hop *hop)
{
	return (int64_t)((uint64_t)ntohl(hop->arrival_ns[0]) << 32 | ntohl(hop->arrival_ns[1]));
}

bool ws_sighting_read(const struct ws_int_report *report, struct ws_sighting *sighting)
{
	size_t addresses_at = is_v4(report) ? offsetof(struct iphdr, saddr) :
					      offsetof(struct ip6_hdr, ip6_src);
	size_t header_at = ip_bytes(report) + sizeof(struct udphdr);
	const struct ws_int_header *header = (const void *)&report->packet[header_at];
	const struct ws_int_hop *hops = (const void *)(header + 1);
	size_t end = header_at + 4 + 4 * (size_t)header->words;
	size_t count = WS_INT_MOST_HOPS - (size_t)header->hops_left;
	struct {
		struct ws_header header;
		struct ws_probe probe; /* a sample has its first word */
	} inner = {};

	if (report->bytes <= end + sizeof(inner.header) || !is_intact(report, addresses_at) ||
	    count - 1 >= WS_INT_MOST_HOPS ||
	    end != header_at + sizeof(*header) + count * sizeof(*hops))
		return false;
	memcpy(&inner, &report->packet[end], MIN(report->bytes - end, sizeof(inner)));
	*sighting = (struct ws_sighting){
		.has_link = count == 1 || inner.header.kind == WS_PROBE,
		.transit_ns = (int64_t)((uint64_t)arrival_of(hops) -
					(count > 1 ? (uint64_t)arrival_of(hops + 1) :
						     inner.probe.sent_ns)),
		.public_bytes = end,
	};
	if (inner.header.kind == WS_PROBE) {
		sighting->from = inner.probe.arcs[count - 1].from;
		sighting->series = inner.header.key;
		sighting->sent = count > 1 ? ntohl(hops[1].probes) : inner.probe.sequence;
	} else if (is_v4(report)) {
		ws_ip_set_v4(&sighting->from, ((const struct iphdr *)report->packet)->saddr);
	} else {
		memcpy(&sighting->from, &report->packet[addresses_at], sizeof(sighting->from));
	}
	return true;
}

/* The sink's own metadata is in the packet, so the report adds none. */
size_t ws_sighting_export(const struct ws_int_report *report, const struct ws_sighting *sighting,
			  uint32_t node, uint32_t sequence, uint8_t datagram[WS_MOST_EXPORT_BYTES])
{
	uint32_t inner_type = is_v4(report) ? INNER_IPV4 : INNER_IPV6;
	uint32_t words = 2 + sighting->public_bytes / 4;
	const uint32_t headers[] = {
		htonl(REPORT_VERSION << 28 | sequence % (1 << 22)),
		htonl(node),
		htonl(INT_REPORT << 28 | inner_type << 24 | words << 16 | TRACKED_FLOW),
		htonl(WS_INT_DOMAIN),
		0,
	};

	memcpy(datagram, headers, sizeof(headers));
	memcpy(datagram + sizeof(headers), report->packet, sighting->public_bytes);
	return sizeof(headers) + sighting->public_bytes;
}
