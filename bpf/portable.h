/* The few things that differ between compiling this folder for BPF and for userspace. */
#pragma once

#include "maps/wire.h"

#define WS_INLINE static inline __attribute__((always_inline))
#define WS_RARELY(x) __builtin_expect(!!(x), 0)
#define WS_READ(x) (*(const volatile __typeof__(x) *)&(x))

#ifdef __bpf__

/*
 * A block is a global function, which the verifier checks once however often it is called.
 * In return it must test its pointers for NULL and bound every number that it is given.
 */
#define WS_BLOCK __attribute__((noinline)) int
#define WS_VECTOR_BLOCK WS_BLOCK
#define WS_ARRIVES_CHECKED 0
/* Hides a value from clang, which would undo masks and bounds that the verifier needs. */
#define WS_OPAQUE(x) asm volatile("" : "+r"(x))
/* Turns an offset into base + offset where it is. clang would copy the base first. */
#define WS_REBASE(offset, base) asm("%0 += %1" : "+r"(offset) : "r"(base))
#define WS_UNROLL _Pragma("clang loop unroll(full)")

/* The first two return what was there. */
#define ws_swap_if __sync_val_compare_and_swap
#define ws_set_bits __sync_fetch_and_add /* they are clear, and an OR would be a loop */
#define ws_publish __sync_lock_test_and_set

/* Rows are aligned, and clang would load an unaligned type a byte at a time. */
typedef __u16 ws_loose_u16;
typedef __u32 ws_loose_u32;

/* Each branch in a loop multiplies the verifier's work. Both numbers are below 2^63. */
WS_INLINE __u64 ws_least(__u64 a, __u64 b)
{
	__s64 excess = (__s64)(b - a);

	WS_OPAQUE(excess);
	return a + (excess & excess >> 63);
}

#define WS_TABLE_BITS 11

/* The upper half is never read, but the verifier cannot know that. */
static const __u8 ws_leading_zeros[2 << WS_TABLE_BITS] = {
	[0] = 11,	   [1] = 10,	      [2 ... 3] = 9,	  [4 ... 7] = 8,
	[8 ... 15] = 7,	   [16 ... 31] = 6,   [32 ... 63] = 5,	  [64 ... 127] = 4,
	[128 ... 255] = 3, [256 ... 511] = 2, [512 ... 1023] = 1,
};

WS_INLINE __u64 ws_align_step(__u64 *x)
{
	__u64 shift = ws_leading_zeros[*x >> (63 - WS_TABLE_BITS)];

	*x <<= shift;
	return shift;
}

/* Shifts 0 < x < 2^63 until bit 62 is set, and returns how far. BPF has no instruction for it. */
WS_INLINE __u64 ws_align_left(__u64 *x)
{
	__u64 shift = ws_align_step(x);

	shift += ws_align_step(x);
	if (WS_RARELY(!(*x >> 62))) {
		WS_UNROLL
		for (int done = 2 * WS_TABLE_BITS; done < 64; done += WS_TABLE_BITS)
			shift += ws_align_step(x);
	}
	return shift;
}

#else

#include "user/base/base.h"

#define WS_BLOCK static inline int
#define WS_IN_VECTORS WS_VECTORISED static inline
#define WS_VECTOR_BLOCK WS_IN_VECTORS int
#define WS_ARRIVES_CHECKED 1 /* a socket hands over only intact packets */
#define WS_OPAQUE(x) ((void)0)
#define WS_REBASE(offset, base) ((offset) += (unsigned long)(base))
#define WS_UNROLL

/* One thread has a stage to itself, and an atomic would wait for the last row's cache misses. */
WS_INLINE __u32 ws_swap_if(__u32 *number, __u32 expected, __u32 next)
{
	__u32 was = *number;

	*number = was == expected ? next : was;
	return was;
}

WS_INLINE __u64 ws_set_bits(__u64 *word, __u64 bits)
{
	__u64 was = *word;

	*word |= bits;
	return was;
}

#define ws_publish(number, next) (*(number) = (next))

/* A rank's tensor can sit at any address. */
typedef __u16 __attribute__((aligned(1))) ws_loose_u16;
typedef __u32 __attribute__((aligned(1))) ws_loose_u32;
typedef __u64 __attribute__((aligned(1))) ws_loose_u64;

WS_INLINE __u32 ws_least(__u32 a, __u32 b)
{
	return a < b ? a : b;
}

/* What lies past a payload's end may be any number. */
WS_INLINE __u64 ws_align_left(__u64 *x)
{
	__u64 shift = __builtin_clzll(*x << 1 | 1);

	*x <<= shift;
	return shift;
}

#endif

WS_INLINE __u64 ws_top_bit(__u64 x)
{
	return 62 - ws_align_left(&x);
}

WS_INLINE __u64 ws_at_most(__u64 value, __u64 limit)
{
	WS_OPAQUE(value);
	if (value > limit)
		value = limit;
	WS_OPAQUE(value);
	return value;
}

/* Linux 6.1 sees that a loop ends only where its counter meets a constant. */
WS_INLINE int ws_goes_on(__u64 *index, __u64 count, __u64 limit)
{
	WS_OPAQUE(*index);
	if (*index >= limit)
		return 0;
	WS_OPAQUE(*index);
	return *index < count;
}

#define WS_FOR(i, count, limit, step)                                                              \
	for (__u64 i = 0, i##_count = (count); ws_goes_on(&(i), i##_count, limit); (i) += (step))

/* Word loops go a stride at a time. What they compute past a payload's end is never sent. */
#define WS_STRIDE 12
_Static_assert(WS_MAX_WORDS % WS_STRIDE == 0, "strides stay inside a row");

#define WS_EACH_WORD(i, words)                                                                     \
	WS_FOR(i##_first, words, WS_MAX_WORDS, WS_STRIDE)                                          \
		WS_UNROLL                                                                          \
	for (__u64 i##_step = 0, (i) = i##_first; i##_step < WS_STRIDE; i##_step++, (i)++)
