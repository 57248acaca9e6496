/*
 * The general floating-point sum, a tile of elements at a time. Each element gets a long
 * accumulator. That spans the whole range of the 16- and 32-bit formats. For float64 it spans the
 * WS_WIDE_SPAN exponents below the element's largest addend, and smaller addends are left out.
 */
#pragma once

#include "bpf/work.h"

#define WS_WIDE_SPAN (32 * (WS_LIMBS - 1))
#define WS_WIDE_STRIDE (WS_TILE / 4)

/* The scale of the accumulator's lowest bit. */
WS_INLINE __u64 ws_wide_base(struct ws_format format, const struct ws_wide_element *element)
{
	return format.bits < 64 ? 0 : element->top_exponent - WS_WIDE_SPAN;
}

WS_BLOCK ws_wide_start(struct ws_work *work)
{
	if (!work)
		return 0;
	WS_FOR(i, work->tile_count, WS_TILE, 1)
		work->wide.elements[i] = (struct ws_wide_element){ .top_exponent = WS_WIDE_SPAN };
	work->wide.digits[0] = work->wide.digits[1] = 0;
	return 0;
}

/* float64 alone needs this pass over every row before any is added. */
WS_BLOCK ws_wide_survey(struct ws_work *work, const struct ws_packet *row)
{
	const struct ws_format format = ws_format_of(WS_FLOAT64);

	if (!work || !row)
		return 0;
	WS_FOR(i, work->tile_count, WS_TILE, 1) {
		struct ws_wide_element *element = &work->wide.elements[i];
		__u64 exponent = ws_exponent(format, row->payload[ws_tile_start(format, work) + i]);
		__s64 excess = (__s64)(exponent - element->top_exponent);

		WS_OPAQUE(excess);
		element->top_exponent += excess & ~(excess >> 63);
	}
	return 0;
}

WS_INLINE void ws_wide_add_value(struct ws_format format, struct ws_wide_element *element,
				 __u64 bits)
{
	__u64 negative = -(bits >> (format.bits - 1));
	__u64 exponent = ws_exponent(format, bits);
	__u64 significand = bits & (ws_hidden_bit(format) - 1);

	if (exponent == ws_special_exponent(format)) {
		element->specials |= (WS_SAW_PLUS_INF - negative) |
				     ws_nonzero(significand) * WS_SAW_NAN;
		return;
	}

	__u64 normal = ws_nonzero(exponent);
	__u64 place = exponent - normal - ws_wide_base(format, element);

	significand |= normal << format.fraction_bits;
	WS_OPAQUE(place);
	if (format.bits < 64) {
		element->limbs[place / 32 % WS_LIMBS] +=
			(__s64)ws_negate_if(significand << place % 32, negative);
	} else if (place < WS_WIDE_SPAN) {
		__s64 *limb = &element->limbs[place / 32];

		limb[0] += (__s64)ws_negate_if((__u32)(significand << place % 32), negative);
		limb[1] += (__s64)ws_negate_if(significand >> (32 - place % 32), negative);
	}
}

/* A stride of the tile. A whole tile in one block would cost the verifier too much. */
WS_INLINE void ws_wide_add(struct ws_format format, struct ws_work *work, const __u64 *row,
			   __u64 first)
{
	first = ws_at_most(first, WS_TILE - WS_WIDE_STRIDE);

	struct ws_wide_element *elements = &work->wide.elements[first];
	const void *values = (const char *)row +
			     (ws_tile_start(format, work) + first) * (format.bits / 8);

	WS_FOR(i, work->tile_count - first, WS_WIDE_STRIDE, 1)
		ws_wide_add_value(format, &elements[i], ws_load(format, values, i));
}

/* Carries the limbs into 32-bit digits of the magnitude; returns a bitmap of the nonzero ones. */
WS_INLINE __u64 ws_wide_digits(const struct ws_wide_element *element, __u64 negative, __u32 *digits)
{
	__u64 nonzero = 0;
	__s64 carry = 0;

	WS_UNROLL
	for (int k = 0; k <= WS_LIMBS; k++) {
		if (k < WS_LIMBS)
			carry += (__s64)ws_negate_if(WS_READ(element->limbs[k]), negative);
		digits[k] = carry;
		nonzero |= ((__u32)carry + 0xffffffffULL) >> 32 << k;
		carry >>= 32;
	}
	return nonzero;
}

WS_INLINE __u64 ws_wide_round(struct ws_format format, struct ws_work *work,
			      const struct ws_wide_element *element)
{
	__u32 *digits = &work->wide.digits[2]; /* two zeros lie below */
	__s64 carry = 0;

	WS_UNROLL
	for (int k = 0; k < WS_LIMBS; k++)
		carry = (carry + element->limbs[k]) >> 32;

	__u64 negative = carry >> 63;
	__u64 nonzero = ws_wide_digits(element, negative, digits);

	if (!nonzero)
		return 0;

	/* The top three digits hold the 63 bits that count; the rest only say "a little more". */
	__u64 top = ws_at_most(ws_top_bit(nonzero), WS_LIMBS);
	const __u32 *leading = &digits[top];
	__u64 top_bit = ws_top_bit(leading[0]);
	__u64 low = (__u64)leading[-1] << 32 | leading[-2];
	__u64 rest = low << (62 - top_bit) | (nonzero << 2 & ((1ULL << top) - 1));
	__u64 magnitude = (__u64)leading[0] << (62 - top_bit) | low >> (top_bit + 2);
	__s64 scale = (__s64)(ws_wide_base(format, element) + 32 * top + top_bit) - 62;

	return (negative & ws_sign_bit(format)) |
	       ws_round(format, magnitude | ws_nonzero(rest), scale, work->divisor);
}

WS_INLINE void ws_wide_finish_element(struct ws_format format, struct ws_work *work, __u64 i)
{
	const struct ws_wide_element *element = &work->wide.elements[ws_at_most(i, WS_TILE - 1)];
	__u64 bits = ws_canonical_nan(format);

	if (!element->specials)
		bits = ws_wide_round(format, work, element);
	else if (element->specials == WS_SAW_PLUS_INF)
		bits = ws_infinity(format);
	else if (element->specials == WS_SAW_MINUS_INF)
		bits = ws_infinity(format) | ws_sign_bit(format);

	__u64 at = ws_at_most(work->tile_start + i, WS_MAX_WORDS * ws_per_word(format) - 1);

	ws_store(format, work->packet.payload, at, bits);
}
