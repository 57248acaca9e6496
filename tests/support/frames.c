#include "tests/support/frames.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

#include "tests/support/check.h"

struct party {
	const __u8 *mac;
	const struct ws_ip *ip;
	unsigned port;
};

static uint8_t *put(uint8_t *at, const void *data, size_t bytes)
{
	return (uint8_t *)memcpy(at, data, bytes) + bytes;
}

static uint8_t *put16(uint8_t *at, size_t value)
{
	return put(at, &(uint16_t){ htons(value) }, 2);
}

static unsigned internet_checksum(size_t sum, const uint8_t *from, const uint8_t *end)
{
	for (; from < end; from += 2)
		sum += from[0] << 8 | from[1];
	return 0xffff - sum % 0xffff;
}

static size_t build(uint8_t *frame, struct party from, struct party to, __be16 vlan,
		    const void *payload, size_t bytes)
{
	size_t skipped = ws_ip_is_v4(from.ip) ? 12 : 0;
	uint8_t *at = put(put(frame, to.mac, 6), from.mac, 6);

	if (vlan)
		at = put(put16(at, 0x8100), &vlan, 2);

	uint8_t *ip = put16(at, skipped ? 0x0800 : 0x86dd);

	if (skipped)
		at = put(put16(put16(ip, 0x4500), 28 + bytes), "\0\0\x40\0\x40\x11\0\0", 8);
	else
		at = put(put16(put(ip, "\x60\0\0\0", 4), 8 + bytes), "\x11\x40", 2);

	uint8_t *udp = put(put(at, from.ip->bytes + skipped, 16 - skipped), to.ip->bytes + skipped,
			   16 - skipped);
	uint8_t *end = put(put16(put16(put16(put16(udp, from.port), to.port), 8 + bytes), 0),
			   payload, bytes);

	put16(udp + 6, internet_checksum(17 + 8 + bytes, at, end));
	if (skipped)
		put16(ip + 10, internet_checksum(0, ip, udp) % 0xffff);
	return end - frame;
}

size_t frame_from(void *frame, struct ws_path path, const void *packets, size_t bytes)
{
	return build(frame, (struct party){ path.remote_mac, &path.remote.ip, path.remote.port },
		     (struct party){ path.local_mac, &path.local_ip, WS_AGGREGATOR_PORT },
		     path.vlan, packets, bytes);
}

struct ws_packet assert_addressed(const void *frame, size_t bytes, struct ws_path path)
{
	size_t outer = 14 + (path.vlan ? 4 : 0) + (ws_ip_is_v4(&path.local_ip) ? 20 : 40) + 8;
	struct ws_packet packet = {};
	uint8_t wanted[4000];

	assert_in_range(bytes - outer, sizeof(packet.header), 2 * sizeof(packet));
	memcpy(&packet, (const char *)frame + outer, MIN(bytes - outer, sizeof(packet)));
	build(wanted, (struct party){ path.local_mac, &path.local_ip, WS_AGGREGATOR_PORT },
	      (struct party){ path.remote_mac, &path.remote.ip, path.remote.port }, path.vlan,
	      (const char *)frame + outer, bytes - outer);
	assert_memory_equal(frame, wanted, bytes);
	return packet;
}
