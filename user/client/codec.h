/* How a call's values cross the wire, and the conversions that WIRESUM_COMPRESS asks for. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "maps/wire.h"

enum ws_compression { WS_UNCOMPRESSED, WS_TO_BFLOAT16, WS_TO_INT8, WS_COMPRESSIONS };

static const char *const ws_compression_names[WS_COMPRESSIONS] = { "none", "bf16", "int8" };

struct ws_codec {
	uint8_t type; /* the caller's */
	uint8_t wire_type;
	uint8_t encoding;
	uint32_t chunk_bytes; /* of the caller's values in a full chunk */
};

/* `payload_bytes` is what a packet holds. A call that fits one gains nothing, and stays exact. */
struct ws_codec ws_codec_for(enum ws_compression compression, uint8_t type, uint8_t op,
			     size_t bytes, uint32_t payload_bytes);
/* The payload for so many bytes of the caller's. */
uint32_t ws_codec_words(struct ws_codec codec, uint32_t bytes);
/* The values may sit at any address. The payload is padded with zeros. */
void ws_codec_encode(struct ws_codec codec, const void *values, uint32_t bytes, __u64 *payload);
void ws_codec_decode(struct ws_codec codec, const __u64 *payload, void *values, uint32_t bytes);
/* As wiresum_feed_back(), for a whole tensor. */
void ws_codec_feed_back(struct ws_codec codec, void *values, size_t bytes, float *errors);
