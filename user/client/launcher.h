/* What torchrun, mpirun and srun tell a process of its job. */
#pragma once

#include <stdbool.h>
#include <wiresum.h>

#include "user/proto/net.h"

/* Where rank 0 waits for ranks that have no all-gather. */
struct ws_meeting_place {
	struct ws_endpoint endpoint;
	uint64_t password; /* tells apart jobs that were given no port of their own, or 0 */
};

bool ws_launcher_is_present(void);
/* Sets the rank and the ranks, and under mpirun an all-gather if the ranks need one. */
int ws_launcher_read(struct wiresum_options *options);
int ws_launcher_find_place(struct ws_ports ports, struct ws_meeting_place *place);
