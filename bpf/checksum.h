/*
 * The packet checksum. XDP verifies no UDP checksum, and that one misses swapped words and
 * errors that cancel. This is a Fletcher sum in two lanes that never overflow, mixed to 32 bits.
 */
#pragma once

#include "bpf/portable.h"

struct ws_digest {
	__u64 sum[2];
	__u64 weighted[2];
};

WS_INLINE void ws_digest_add(struct ws_digest *digest, __u64 even, __u64 odd)
{
	digest->sum[0] += even;
	digest->sum[1] += odd;
	digest->weighted[0] += digest->sum[0];
	digest->weighted[1] += digest->sum[1];
	/* Left alone, clang gathers a stride's loads first and runs out of registers. */
	WS_OPAQUE(digest->sum[0]);
	WS_OPAQUE(digest->sum[1]);
	WS_OPAQUE(digest->weighted[0]);
	WS_OPAQUE(digest->weighted[1]);
}

#ifdef __bpf__

WS_INLINE void ws_digest_words(struct ws_digest *digest, const __u64 *payload, __u64 *copy,
			       __u64 first, __u64 count)
{
	const __u64 *from = payload + first;
	__u64 *to = copy ? copy + first : 0;

	WS_OPAQUE(from);
	WS_OPAQUE(to);
	WS_UNROLL
	for (__u64 k = 0; k < count; k++) {
		__u64 word = from[k];

		ws_digest_add(digest, word, WS_READ(((const __u32 *)from)[2 * k + 1]));
		if (copy)
			to[k] = word;
	}
}

/* The first lane takes whole words, which spares a load, and sheds their upper halves last. */
WS_INLINE struct ws_digest ws_digest_of(const void *payload, __u64 words, __u64 *copy)
{
	struct ws_digest digest = {};
	__u64 whole = words - words % WS_STRIDE;

	WS_FOR(i, whole, WS_MAX_WORDS, WS_STRIDE)
		ws_digest_words(&digest, payload, copy, i, WS_STRIDE);
	WS_FOR(i, words - whole, WS_STRIDE - 1, 1)
		ws_digest_words(&digest, payload, copy, ws_at_most(whole + i, WS_MAX_WORDS - 1), 1);
	digest.sum[0] -= digest.sum[1] << 32;
	digest.weighted[0] -= digest.weighted[1] << 32;
	return digest;
}

#else

#define WS_DIGEST_LANES 4

typedef __u64 ws_word_lanes
	__attribute__((vector_size(WS_DIGEST_LANES * WS_WORD_BYTES), aligned(1)));

/* Each lane digests every fourth word, and the whole's digest follows from theirs. */
WS_IN_VECTORS struct ws_digest ws_digest_of(const void *payload, __u64 words, __u64 *copy)
{
	struct ws_digest digest = {};
	ws_word_lanes sums[2] = {};
	ws_word_lanes weighted[2] = {};

	if (copy)
		__builtin_memcpy(copy, payload, words * WS_WORD_BYTES);
	for (__u64 i = 0; i < words / WS_DIGEST_LANES; i++) {
		ws_word_lanes these = ((const ws_word_lanes *)payload)[i];

		weighted[0] += sums[0] += these & 0xffffffff;
		weighted[1] += sums[1] += these >> 32;
	}
	for (int half = 0; half < 2; half++) {
		for (int k = 0; k < WS_DIGEST_LANES; k++) {
			digest.sum[half] += sums[half][k];
			digest.weighted[half] += WS_DIGEST_LANES * weighted[half][k] -
						 k * sums[half][k];
		}
	}
	for (__u64 i = words - words % WS_DIGEST_LANES; i < words; i++)
		ws_digest_add(&digest, ((const ws_loose_u32 *)payload)[2 * i],
			      ((const ws_loose_u32 *)payload)[2 * i + 1]);
	return digest;
}

#endif

WS_INLINE __u64 ws_mix(__u64 state, __u64 value)
{
	state = (state + value) * 0x9e3779b97f4a7c15ULL;
	return state ^ (state >> 29);
}

/*
 * Covers the payload and the header up to its checksum field. *plain_sum gets the sum of the same
 * 32-bit halves, from which a UDP checksum follows without a second pass. The payload goes to
 * `copy` on the way, unless that is NULL.
 */
WS_INLINE __u32 ws_checksum(const struct ws_header *header, const void *payload, __u64 words,
			    __u64 *plain_sum, __u64 *copy)
{
	const __u32 *fields = (const __u32 *)header;
	struct ws_digest digest = ws_digest_of(payload, words, copy);

	/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): it loses fields read in parts */
	ws_digest_add(&digest, fields[0], fields[1]);
	ws_digest_add(&digest, fields[2], fields[3]);
	ws_digest_add(&digest, fields[4], fields[5]);
	ws_digest_add(&digest, fields[6], 0);
	/* NOLINTEND(clang-analyzer-core.CallAndMessage) */
	*plain_sum = digest.sum[0] + digest.sum[1];

	__u64 mixed = ws_mix(ws_mix(words, digest.sum[0]), digest.sum[1]);

	return ws_mix(ws_mix(mixed, digest.weighted[0]), digest.weighted[1]) >> 32;
}
