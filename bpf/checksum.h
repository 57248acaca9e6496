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
}

WS_INLINE __u64 ws_mix(__u64 state, __u64 value)
{
	state = (state + value) * 0x9e3779b97f4a7c15ULL;
	return state ^ (state >> 29);
}

/*
 * Covers the payload and the header up to its checksum field. *plain_sum gets the sum of the same
 * 32-bit halves, from which a UDP checksum follows without a second pass.
 */
WS_INLINE __u32 ws_checksum(const struct ws_header *header, const void *payload, __u64 words,
			    __u64 *plain_sum)
{
	const __u32 *fields = (const __u32 *)header;
	const ws_loose_u32 *halves = payload;
	struct ws_digest digest = {};
	__u64 whole = words & ~(WS_STRIDE - 1ULL);

	WS_EACH_WORD(i, whole)
		ws_digest_add(&digest, halves[2 * i], halves[2 * i + 1]);
	WS_FOR(i, words - whole, WS_STRIDE - 1, 1) {
		__u64 at = ws_at_most(whole + i, WS_MAX_WORDS - 1);

		ws_digest_add(&digest, halves[2 * at], halves[2 * at + 1]);
	}
	ws_digest_add(&digest, fields[0], fields[1]);
	ws_digest_add(&digest, fields[2], fields[3]);
	ws_digest_add(&digest, fields[4], fields[5]);
	ws_digest_add(&digest, fields[6], 0);
	*plain_sum = digest.sum[0] + digest.sum[1];

	__u64 mixed = ws_mix(ws_mix(words, digest.sum[0]), digest.sum[1]);

	return ws_mix(ws_mix(mixed, digest.weighted[0]), digest.weighted[1]) >> 32;
}
