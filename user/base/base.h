/* Small helpers that every part of userspace uses. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <time.h>

#define WS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Builds a function for wider vectors too, and picks as the program loads. That is too early for
 * TSan, and an older clang cannot link two static ones of one name.
 */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && (!__clang__ || __clang_major__ >= 19)
#define WS_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define WS_VECTORISED
#endif

#define WS_US 1000LL
#define WS_MS 1000000LL
#define WS_SECOND 1000000000LL
#define WS_NEVER INT64_MAX

static inline int64_t ws_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * WS_SECOND + now.tv_nsec;
}

static inline int64_t ws_later(int64_t time_ns, int64_t duration_ns)
{
	return duration_ns >= WS_NEVER - time_ns ? WS_NEVER : time_ns + duration_ns;
}

static inline int64_t ws_deadline(int64_t duration_ns)
{
	return ws_later(ws_now_ns(), duration_ns);
}

static inline struct timespec ws_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / WS_SECOND, .tv_nsec = ns % WS_SECOND };
}

static inline void ws_sleep_ns(int64_t ns)
{
	struct timespec duration = ws_timespec(ns);

	nanosleep(&duration, NULL);
}

#define WS_CACHE_LINE_BYTES 64

/* Starts to bring memory into the cache, a packet ahead of its use. */
static inline void ws_prefetch(const void *memory, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += WS_CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)memory + at);
}

/* An empty variable counts as unset. */
static inline const char *ws_env(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

static inline uint64_t ws_random_u64(void)
{
	uint64_t value = 0;

	while (getrandom(&value, sizeof(value), 0) < 0 && errno == EINTR)
		continue;
	return value;
}

/* For records whose size does not depend on a tensor's. Nothing can go on without them. */
static inline void *ws_zeros(size_t count, size_t bytes)
{
	void *memory = calloc(count ?: 1, bytes);

	if (!memory)
		abort();
	return memory;
}

/* Likewise, numbers that are all -1. */
static inline int *ws_nones(int count)
{
	return memset(ws_zeros(count, sizeof(int)), -1, count * sizeof(int));
}

/* Makes room for one more in such an array, which starts as NULL and grows by powers of two. */
static inline void *ws_grow(void *array, int count, size_t bytes)
{
	void *bigger = powerof2(count) ? reallocarray(array, MAX(2 * count, 1), bytes) : array;

	if (!bigger)
		abort();
	return bigger;
}

#define WS_APPEND(array, count, ...)                                                               \
	((array) = ws_grow(array, count, sizeof((array)[0])), (array)[(count)++] = (__VA_ARGS__))
#define WS_APPEND_POINTER(array, count, pointer)                                                   \
	((array) = ws_grow(array, count, sizeof(void *)), (array)[(count)++] = (pointer))
