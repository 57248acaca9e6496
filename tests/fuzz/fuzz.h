/* Each target defines libFuzzer's entry. Its first inputs are in seeds/, under its name. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* The name of a file that holds the input, until the next call. */
static inline const char *file_of(const uint8_t *data, size_t bytes)
{
	static char path[32];
	static int fd;

	if (!fd) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) || pwrite(fd, data, bytes, 0) != (ssize_t)bytes)
		abort();
	return path;
}

/* The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t bytes)
{
	return memcpy(ws_zeros(bytes + 1, 1), data, bytes);
}
