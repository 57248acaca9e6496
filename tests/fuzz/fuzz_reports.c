/* A packet with INT's stamps, as XDP hands it up. Its checksum is put right first. */
#include <netinet/in.h>

#include "tests/fuzz/fuzz.h"
#include "user/telemetry/gauge.h"

static void mend_checksum(struct ws_int_report *report)
{
	bool is_v4 = report->packet[0] >> 4 == 4;
	size_t ip_bytes = is_v4 ? 20 : 40;
	uint8_t *field = &report->packet[ip_bytes + 6];
	uint32_t sum = IPPROTO_UDP + report->bytes - ip_bytes;

	field[0] = field[1] = 0;
	for (size_t at = is_v4 ? 12 : 8; at < report->bytes; at++)
		sum += report->packet[at] << (at % 2 ? 0 : 8);
	sum = 0xffff - sum % 0xffff;
	field[0] = sum >> 8;
	field[1] = sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	static struct ws_gauge gauge;
	static int64_t now_ns;
	struct ws_int_report report = { .bytes = MIN(bytes, sizeof(report.packet)) };
	uint8_t datagram[WS_MOST_EXPORT_BYTES];
	struct ws_sighting sighting;

	memcpy(report.packet, data, report.bytes);
	mend_checksum(&report);
	if (ws_sighting_read(&report, &sighting)) {
		ws_gauge_add(&gauge, &sighting, now_ns += WS_MS);
		ws_sighting_export(&report, &sighting, 1, 2, datagram);
	}
	return 0;
}
