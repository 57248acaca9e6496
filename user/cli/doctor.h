/* `wiresum doctor` looks at one box, or under a launcher at a job's hosts. */
#pragma once

#include "user/client/comm.h"

/* doctor_box.c */
void ws_doctor_box(void);
/* `where` starts the finding. */
void ws_doctor_buffers(const char *where, uint32_t packets);

/* doctor_job.c. Rank 0 prints. */
void ws_doctor_job(void);

/* doctor_ring.c: what a ring over TCP, such as Gloo's or MPI's, has to send. */
struct ws_ring {
	int to_next;
	int from_previous;
};

/* Every rank calls these together. Close it either way. */
int ws_ring_open(struct ws_ring *ring, wiresum_comm *comm, struct ws_ports ports);
int ws_ring_pass(const struct ws_ring *ring, size_t bytes);
void ws_ring_close(struct ws_ring *ring);
