/* Whole frames of every shape, built byte by byte. Shares no code with bpf/frame.h. */
#pragma once

#include "maps/address.h"
#include "maps/wire.h"

#include <stddef.h>

/* As the far end of the path would send it. Returns its length. */
size_t frame_from(void *frame, struct ws_path path, const void *packets, size_t bytes);
/* That it is just what we should send along the path, checksums too. Gives its first packet. */
struct ws_packet assert_addressed(const void *frame, size_t bytes, struct ws_path path);
