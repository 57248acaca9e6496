#include "user/client/codec.h"

#include <stdbool.h>
#include <string.h>

#include "user/base/base.h"

#define MOST_VALUES (WS_MAX_BLOCKS * WS_BLOCK_VALUES)
#define SIGN 0x80000000U
#define INFINITE 0x7f800000U
#define QUIET_NAN 0x7fc00000U
#define ROUNDER 0x1.8p23F /* adding it leaves the nearest whole number in the low bits */

typedef uint16_t __attribute__((aligned(1))) loose_half;
typedef double __attribute__((aligned(1))) loose_double;

static inline uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static inline float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline float from_float16(uint32_t half)
{
	uint32_t magnitude = half % 0x8000;
	uint32_t bits = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);

	return float_of((half >> 15) * SIGN |
			(magnitude < 0x400 ? bits_of((float)magnitude * 0x1p-24F) : bits));
}

/* Rounds only a subnormal, and cuts the rest short: that is exact for a value of 7 bits. */
static inline uint16_t to_float16(float value)
{
	uint32_t magnitude = bits_of(value) & ~SIGN;
	uint32_t half = MIN((magnitude - 0x38000000) >> 13, magnitude > INFINITE ? 0x7e00 : 0x7c00);

	if (magnitude < 0x38800000)
		half = bits_of(float_of(magnitude) * 0x1p24F + ROUNDER) % 0x8000;
	return (bits_of(value) & SIGN) >> 16 | half;
}

WS_VECTORISED static void widen(uint8_t type, const void *values, uint32_t count, float *floats)
{
	if (type == WS_FLOAT32)
		memcpy(floats, values, count * sizeof(float));
	for (uint32_t i = 0; i < (type == WS_FLOAT64 ? count : 0); i++)
		floats[i] = (float)((const loose_double *)values)[i];
	for (uint32_t i = 0; i < (type == WS_BFLOAT16 ? count : 0); i++)
		floats[i] = float_of((uint32_t)((const loose_half *)values)[i] << 16);
	for (uint32_t i = 0; i < (type == WS_FLOAT16 ? count : 0); i++)
		floats[i] = from_float16(((const loose_half *)values)[i]);
}

WS_VECTORISED static void narrow(uint8_t type, const float *floats, uint32_t count, void *values)
{
	if (type == WS_FLOAT32)
		memcpy(values, floats, count * sizeof(float));
	for (uint32_t i = 0; i < (type == WS_FLOAT64 ? count : 0); i++)
		((loose_double *)values)[i] = floats[i];
	for (uint32_t i = 0; i < (type == WS_BFLOAT16 ? count : 0); i++) {
		uint32_t bits = bits_of(floats[i]);

		bits = (bits & ~SIGN) > INFINITE ? QUIET_NAN : bits + 0x7fff + (bits >> 16) % 2;
		((loose_half *)values)[i] = bits >> 16;
	}
	for (uint32_t i = 0; i < (type == WS_FLOAT16 ? count : 0); i++)
		((loose_half *)values)[i] = to_float16(floats[i]);
}

/*
 * A block is handled as 32 lanes, of which the first is the float before its own. That lane's byte
 * then gives way to the scale.
 */
#define LANES ((int)sizeof(struct ws_block))

WS_VECTORISED static void pack(const float *floats, uint32_t count, struct ws_block *blocks)
{
	for (uint32_t b = 0; b < count; b++, floats += WS_BLOCK_VALUES) {
		int8_t *units = (int8_t *)&blocks[b];
		int32_t most = 0;

		for (int i = 0; i < LANES; i++) {
			int32_t magnitude = (int32_t)(bits_of(floats[i - 1]) & ~SIGN);

			most = MAX(most, i && magnitude < (int32_t)INFINITE ? magnitude : 0);
		}

		/* From 125 of 128 up, this carries into the exponent. */
		int scale = MAX(((most + ((128 - WS_MOST_UNITS) << 17)) >> 23) - 7, 0);
		float per_unit = float_of((253U - scale) << 23);

		for (int i = 0; i < LANES; i++) {
			uint32_t bits = bits_of(floats[i - 1]);
			uint32_t finite = bits_of(floats[i - 1] * per_unit + ROUNDER);
			uint32_t infinite = bits & SIGN ? -WS_INFINITE_UNITS : WS_INFINITE_UNITS;
			uint32_t special = (bits & ~SIGN) > INFINITE ? (uint32_t)WS_NAN_UNITS :
								       infinite;
			uint32_t is_finite = -(uint32_t)((bits & ~SIGN) < INFINITE);

			units[i] = (int8_t)((finite & is_finite) | (special & ~is_finite));
		}
		blocks[b].scale = scale;
	}
}

/* Last block first, since each writes over the float before its own. */
WS_VECTORISED static void unpack(const struct ws_block *blocks, uint32_t count, float *floats)
{
	while (count--) {
		const int8_t *units = (const int8_t *)&blocks[count];
		float unit = float_of((MIN(blocks[count].scale, WS_MOST_SCALE) + 1U) << 23);
		float *to = floats + (size_t)count * WS_BLOCK_VALUES - 1;
		float lanes[LANES];

		for (int i = 0; i < LANES; i++) {
			int32_t value = (int32_t)units[i];
			uint32_t special = value == WS_NAN_UNITS ? QUIET_NAN :
								   INFINITE | (value & SIGN);
			uint32_t is_finite = -(uint32_t)(abs(value) < WS_INFINITE_UNITS);

			lanes[i] = float_of((bits_of((float)value * unit) & is_finite) |
					    (special & ~is_finite));
		}
		memcpy(to, lanes, sizeof(lanes));
	}
}

struct ws_codec ws_codec_for(enum ws_compression compression, uint8_t type, uint8_t op,
			     size_t bytes, uint32_t payload_bytes)
{
	bool can_compress = ws_is_float(type) && op <= WS_AVG && bytes > payload_bytes &&
			    payload_bytes;
	uint32_t blocks = payload_bytes / sizeof(struct ws_block);
	uint32_t width = ws_type_bytes(type);

	if (can_compress && compression == WS_TO_INT8 && blocks)
		return (struct ws_codec){ type, type, WS_IN_BLOCKS,
					  blocks * WS_BLOCK_VALUES * width };
	if (can_compress && compression == WS_TO_BFLOAT16 && width > 2)
		return (struct ws_codec){ type, WS_BFLOAT16,
					  width == 4 ? WS_FROM_FLOAT32 : WS_FROM_FLOAT64,
					  payload_bytes / 2 * width };
	return (struct ws_codec){ type, type, WS_PLAIN, payload_bytes };
}

uint32_t ws_codec_words(struct ws_codec codec, uint32_t bytes)
{
	if (codec.encoding == WS_PLAIN)
		return bytes ? howmany(bytes, WS_WORD_BYTES) : 1;

	uint32_t count = bytes / ws_type_bytes(codec.type);

	return codec.encoding == WS_IN_BLOCKS ? howmany(count, WS_BLOCK_VALUES) * WS_BLOCK_WORDS :
						howmany(2 * count, WS_WORD_BYTES);
}

void ws_codec_encode(struct ws_codec codec, const void *values, uint32_t bytes, __u64 *payload)
{
	uint32_t count = bytes / ws_type_bytes(codec.type);
	uint32_t words = ws_codec_words(codec, bytes);

	payload[words - 1] = 0;
	if (codec.encoding == WS_PLAIN) {
		memcpy(payload, values, bytes);
		return;
	}

	float floats[1 + MOST_VALUES] = {};

	widen(codec.type, values, count, floats + 1);
	if (codec.encoding == WS_IN_BLOCKS)
		pack(floats + 1, words / WS_BLOCK_WORDS, (struct ws_block *)payload);
	else
		narrow(WS_BFLOAT16, floats + 1, count, payload);
}

void ws_codec_decode(struct ws_codec codec, const __u64 *payload, void *values, uint32_t bytes)
{
	if (codec.encoding == WS_PLAIN) {
		memcpy(values, payload, bytes);
		return;
	}

	uint32_t count = bytes / ws_type_bytes(codec.type);
	float floats[1 + MOST_VALUES] = {};

	if (codec.encoding == WS_IN_BLOCKS)
		unpack((const struct ws_block *)payload, howmany(count, WS_BLOCK_VALUES),
		       floats + 1);
	else
		widen(WS_BFLOAT16, payload, count, floats + 1);
	narrow(codec.type, floats + 1, count, values);
}

/* A zero stays one, so that it need not be sent. Its error waits. */
WS_VECTORISED static void feed_chunk(struct ws_codec codec, void *values, uint32_t bytes,
				     float *errors)
{
	uint32_t count = bytes / ws_type_bytes(codec.type);
	struct ws_codec as_floats = { WS_FLOAT32, codec.wire_type, codec.encoding, 0 };
	float wanted[MOST_VALUES] = {};
	float sent[MOST_VALUES];
	__u64 payload[WS_MAX_WORDS];

	widen(codec.type, values, count, wanted);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t fed = bits_of(errors[i]) & -(uint32_t)(bits_of(wanted[i]) << 1 != 0);

		errors[i] -= float_of(fed);
		wanted[i] -= 0 - float_of(fed); /* which keeps -0 */
	}
	narrow(codec.type, wanted, count, values);
	ws_codec_encode(codec, values, bytes, payload);
	ws_codec_decode(as_floats, payload, sent, count * sizeof(float));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t lost = bits_of(wanted[i] - sent[i]);

		errors[i] += float_of(lost & -(uint32_t)((lost & ~SIGN) < INFINITE));
	}
}

void ws_codec_feed_back(struct ws_codec codec, void *values, size_t bytes, float *errors)
{
	for (size_t at = 0; at < bytes && codec.encoding != WS_PLAIN; at += codec.chunk_bytes)
		feed_chunk(codec, (char *)values + at, MIN(codec.chunk_bytes, bytes - at),
			   errors + at / ws_type_bytes(codec.type));
}
