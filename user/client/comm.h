/* A communicator: a stream of calls, the crew that watches over it, and whoever drives them. */
#pragma once

#include <pthread.h>

#include "user/client/crew.h"
#include "user/client/host_tree.h"
#include "user/client/stream.h"

/* The job ends when its first rank leaves, fails or dies. */
struct ws_ending {
	int status; /* for the calls that this cuts off; 0 while the job goes on */
	char message[WS_MESSAGE_BYTES];
	uint64_t calls;	    /* how many can still finish */
	int64_t give_up_ns; /* on those */
	bool said_done;
	uint64_t done; /* the ranks that need nothing more from the others */
};

struct ws_failover {
	bool asked;
	bool begun;
	uint64_t reported; /* ranks */
	struct ws_holding {
		uint64_t head;
		__u64 beyond[WS_WINDOW / 64]; /* bit i: the result of head + i */
	} holdings[WS_MAX_CHILDREN];
	uint64_t pinged;		   /* ranks whose trees have gone silent */
	int64_t alive_ns[WS_MAX_CHILDREN]; /* when such a rank answered over TCP */
};

/* When the stream next needs a step. */
struct ws_wake {
	int64_t at_ns;
	bool on_packet;
	int64_t spin_until_ns; /* a caller may poll until then rather than sleep */
};

struct wiresum_comm {
	LIST_ENTRY(wiresum_comm) link;
	bool is_listed; /* with the progress thread */
	bool require_xdp;
	bool print_statistics;

	pthread_mutex_t lock;	/* guards all that follows */
	pthread_cond_t changed; /* a call has finished, a driver has left, or a rank is done */
	int64_t timeout_ns;
	uint64_t calls_started;
	int status; /* of the failure that ended it */
	char message[WS_MESSAGE_BYTES];

	bool caller_drives;
	bool thread_watches; /* the thread will look at the socket again without being woken */
	int64_t caller_ns;   /* when a caller last began or ceased to drive */
	int64_t heard_ns;
	int64_t nap_ns;
	int first_fd; /* this communicator's part of the thread's poll set */
	int fd_count;

	struct ws_crew crew;
	struct ws_channel controller; /* the lease lasts while a rank keeps this open */
	struct ws_ending ending;
	struct ws_failover failover;
	struct ws_host_tree host;
	struct ws_stream stream;
};

/* comm.c. The caller holds the lock, as for ending.c and failover.c. */

/* Receives, finishes calls, repairs and sends. It never blocks. */
struct ws_wake ws_comm_step(struct wiresum_comm *comm);
void ws_comm_take_events(struct wiresum_comm *comm);
/* Ends the communicator with this thread's ws_error(), unless it has ended already. */
void ws_comm_fail(struct wiresum_comm *comm, int status);
/* The library's one unasked line. */
void ws_comm_announce_host_path(const struct wiresum_comm *comm, const char *why);
/* Closes its sockets without a word to anyone. Needs no lock. */
void ws_comm_close(struct wiresum_comm *comm);

/* ending.c */

void ws_ending_announce(struct wiresum_comm *comm, int status);
void ws_ending_on_left(struct wiresum_comm *comm, const json_t *event);
void ws_ending_on_died(struct wiresum_comm *comm, const json_t *event);
void ws_ending_on_done(struct wiresum_comm *comm, const json_t *event);
/* Fails a call that can no longer finish, and says when this rank is done. */
void ws_ending_check(struct wiresum_comm *comm);
/* Leaves the job, and waits while other ranks may need this one. */
void ws_ending_leave(struct wiresum_comm *comm);

/* failover.c */

/* Acts on trees that have stopped answering. */
void ws_failover_check(struct wiresum_comm *comm);
uint64_t ws_failover_awaited(const struct wiresum_comm *comm);
void ws_failover_on_begin(struct wiresum_comm *comm, const json_t *event);
void ws_failover_on_holding(struct wiresum_comm *comm, const json_t *event);
void ws_failover_on_result(struct wiresum_comm *comm, const json_t *event);
void ws_failover_on_ping(struct wiresum_comm *comm, const json_t *event);
void ws_failover_on_pong(struct wiresum_comm *comm, const json_t *event);

/* progress.c. The caller does not hold the lock. */

int ws_progress_add(struct wiresum_comm *comm);
/* Leaves the job first. */
void ws_progress_remove(struct wiresum_comm *comm);
/* With `waits`, the caller goes straight on to ws_progress_wait(), and the thread sleeps on. */
void ws_progress_start(struct wiresum_request *request, bool waits);
void ws_progress_wait(struct wiresum_request *request);

/* lease.c */

/* Leases slots in an aggregator, and proves this rank's address to it. Fills in the plan. */
int ws_lease_take(struct wiresum_comm *comm, const struct ws_settings *settings,
		  struct ws_plan *plan, int *mtu);

static inline uint32_t ws_words_in_mtu(int mtu)
{
	int words = (mtu - 20 - 8 - (int)sizeof(struct ws_header)) / WS_WORD_BYTES;

	return words < 1 ? 1 : words > WS_MAX_WORDS ? WS_MAX_WORDS : words;
}
