/*
 * IEEE 754 formats in integer arithmetic, since BPF has no floating point.
 * A number is magnitude * 2^scale, in units of the format's smallest subnormal.
 */
#pragma once

#include "bpf/portable.h"

struct ws_format {
	__u32 bits;
	__u32 fraction_bits;
};

WS_INLINE struct ws_format ws_format_of(__u32 type)
{
	__u32 narrow_fraction = type == WS_FLOAT16 ? 10 : 7;
	__u32 bytes = ws_type_bytes(type);

	return (struct ws_format){ 8 * bytes, bytes == 8 ? 52 : bytes == 4 ? 23 : narrow_fraction };
}

WS_INLINE __u64 ws_sign_bit(struct ws_format format)
{
	return 1ULL << (format.bits - 1);
}

WS_INLINE __u64 ws_hidden_bit(struct ws_format format)
{
	return 1ULL << format.fraction_bits;
}

WS_INLINE __u64 ws_infinity(struct ws_format format)
{
	return ws_sign_bit(format) - ws_hidden_bit(format);
}

WS_INLINE __u64 ws_canonical_nan(struct ws_format format)
{
	return ws_infinity(format) | ws_hidden_bit(format) >> 1;
}

WS_INLINE __u64 ws_exponent(struct ws_format format, __u64 bits)
{
	return (bits & ws_infinity(format)) >> format.fraction_bits;
}

WS_INLINE __u64 ws_special_exponent(struct ws_format format)
{
	return ws_exponent(format, ~0ULL);
}

WS_INLINE __u64 ws_per_word(struct ws_format format)
{
	return 64 / format.bits;
}

WS_INLINE __u64 ws_load(struct ws_format format, const void *values, __u64 i)
{
	if (format.bits == 16)
		return ((const __u16 *)values)[i];
	if (format.bits == 32)
		return ((const __u32 *)values)[i];
	return ((const __u64 *)values)[i];
}

WS_INLINE void ws_store(struct ws_format format, void *values, __u64 i, __u64 bits)
{
	if (format.bits == 16)
		((__u16 *)values)[i] = bits;
	else if (format.bits == 32)
		((__u32 *)values)[i] = bits;
	else
		((__u64 *)values)[i] = bits;
}

WS_INLINE __u64 ws_nonzero(__u64 x)
{
	__u64 negated = -x;

	WS_OPAQUE(negated);
	return (x | negated) >> 63;
}

WS_INLINE __u64 ws_negate_if(__u64 x, __u64 mask)
{
	WS_OPAQUE(mask);
	return (x ^ mask) - mask;
}

/*
 * The bits of magnitude * 2^scale, rounded once, to nearest even. The magnitude is below 2^63. If
 * the caller has cut bits off, it fills all 63 and its lowest bit is set. A nonzero divisor makes
 * it a mean, which is finite even if the parts of it were rounded up at the level below.
 */
WS_INLINE __u64 ws_round(struct ws_format format, __u64 magnitude, __s64 scale, __u64 divisor)
{
	const __u64 spare_bits = 62 - format.fraction_bits;

	if (!magnitude)
		return 0;

	/* One less than the biased exponent: the hidden bit adds the one. */
	__s64 exponent = scale + (__s64)(spare_bits - ws_align_left(&magnitude));

	if (divisor > 1) {
		__u64 quotient = magnitude / divisor;

		magnitude = quotient | ws_nonzero(magnitude - quotient * divisor);
		exponent -= (__s64)ws_align_left(&magnitude);
	}
	if (WS_RARELY(exponent < 0)) {
		__u64 shift = ws_at_most(-exponent, 63);

		magnitude = magnitude >> shift | ws_nonzero(magnitude << (64 - shift));
		exponent = 0;
	}
	magnitude += (1ULL << (spare_bits - 1)) - 1 + (magnitude >> spare_bits & 1);

	__u64 bits = ((__u64)exponent << format.fraction_bits) + (magnitude >> spare_bits);
	__u64 ceiling = ws_infinity(format) - (divisor != 0);

	return WS_RARELY(bits > ceiling) ? ceiling : bits;
}
