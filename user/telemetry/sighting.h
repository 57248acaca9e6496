/* What a report from the ring buffer says of the link that its packet came by. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "maps/int.h"

struct ws_sighting {
	bool has_link; /* a sample that has crossed other boxes names none */
	struct ws_ip from;
	int64_t transit_ns;  /* between two clocks, and so off by their difference */
	uint64_t series;     /* of probes; 0 for a sample */
	uint32_t sent;	     /* probes that have entered the link, modulo 2^32 */
	size_t public_bytes; /* up to the end of the stamps: what follows holds a key */
};

/* Returns false for a packet that was damaged on the way. */
bool ws_sighting_read(const struct ws_int_report *report, struct ws_sighting *sighting);

#define WS_MOST_EXPORT_BYTES (20 + WS_INT_MOST_BYTES)

/* Writes it as a Telemetry Report v2.0, and returns the length. */
size_t ws_sighting_export(const struct ws_int_report *report, const struct ws_sighting *sighting,
			  uint32_t node, uint32_t sequence, uint8_t datagram[WS_MOST_EXPORT_BYTES]);
