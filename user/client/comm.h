/* A communicator: a stream of calls, the crew that watches over it, and whoever drives them. */
#pragma once

#include <pthread.h>

#include "user/client/crew.h"
#include "user/client/ranks.h"
#include "user/client/stream.h"

/* The job ends when its first rank leaves, fails or dies. */
struct ws_ending {
	int status; /* for the calls that this cuts off; 0 while the job goes on */
	char message[WS_MESSAGE_BYTES];
	uint64_t calls;	    /* how many can still finish */
	int64_t give_up_ns; /* on those */
	bool said_done;
	struct ws_ranks done; /* the ranks that need nothing more from the others */
	int straggler;	      /* the one of those that has waited least */
	int64_t least_waited_ns;
	int64_t all_waited_ns;
};

/* A plan that rank 0 has proposed, and this rank's efforts to join its stages. */
struct ws_greeting {
	struct ws_course *course; /* or NULL */
	bool is_over;
	int64_t round_ns; /* of the next hellos */
	int64_t pause_ns;
	uint32_t progress;
	uint32_t idle_rounds; /* since there was any */
	int64_t progress_ns;
};

struct ws_holding {
	uint64_t head;
	__u64 beyond[WS_WINDOW / 64]; /* bit i: the result of head + i */
};

/* The move to that plan. */
struct ws_change {
	bool complained; /* of the plan in use */
	bool must_report;
	struct ws_ranks reported;
	struct ws_holding *holdings; /* by rank */
};

/* Asks the others why a call cannot finish. */
struct ws_inquest {
	int cause;	 /* -ETIMEDOUT or -EBADMSG; 0 while there is none */
	int64_t ends_ns; /* a stopped rank never answers */
	int extensions;
	struct ws_ranks answered;
	json_t *calls; /* by rank: its call of the same number, or null if it has not made that */
};

/* Calls that the caller has handed to another library, in which it then blocks. */
struct ws_diversions {
	uint64_t count;
	uint64_t announced; /* the calls started when this rank last said that it waits */
	json_t *waiter;	    /* what the rank before it last said, or NULL */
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
	bool print_statistics;
	void (*while_waiting)(void);

	pthread_mutex_t lock;	/* guards all that follows */
	pthread_cond_t changed; /* a call has finished, a driver has left, or a rank is done */
	int64_t timeout_ns;
	uint64_t calls_started;
	int status; /* of the failure that ended it */
	char message[WS_MESSAGE_BYTES];

	bool caller_drives;
	int caller_bell;     /* an eventfd, which wakes that caller */
	bool thread_watches; /* the thread will look at the socket again without being woken */
	int64_t caller_ns;   /* when a caller last began or ceased to drive */
	int64_t heard_ns;    /* of anything but questions and their answers */
	int64_t nap_ns;
	int first_fd; /* this communicator's part of the thread's poll set */
	int fd_count;

	struct ws_crew crew;
	struct ws_roster roster;
	struct ws_captain *captain; /* in rank 0 */
	struct ws_course *course;   /* in use; NULL until the join ends */
	struct ws_greeting greeting;
	struct ws_change change;
	struct ws_inquest inquest;
	struct ws_diversions diversions;
	struct ws_ending ending;
	struct ws_stream stream;
};

/* comm.c. The caller holds the lock, as for all the files down to progress.c. */

/* Receives, finishes calls, repairs and sends. It never blocks. */
struct ws_wake ws_comm_step(struct wiresum_comm *comm);
void ws_comm_take_events(struct wiresum_comm *comm);
/* Ends the communicator with this thread's ws_error(), unless it has ended already. */
void ws_comm_fail(struct wiresum_comm *comm, int status);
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

/* diversion.c */

/* Counts one. It takes the lock itself. */
void ws_diversion_note(struct wiresum_comm *comm);
void ws_diversion_on_waiting(struct wiresum_comm *comm, const json_t *event);
void ws_diversion_step(struct wiresum_comm *comm);

/* greeting.c. Each step returns when it next has something to do. */

void ws_greeting_on_plan(struct wiresum_comm *comm, const json_t *event);
void ws_greeting_on_forget(struct wiresum_comm *comm, const json_t *event);
int64_t ws_greeting_step(struct wiresum_comm *comm);
/* A rank gives up on a plan after this long without progress. */
int64_t ws_greeting_patience_ns(const struct wiresum_comm *comm);

/* change.c */

void ws_change_on_switch(struct wiresum_comm *comm, const json_t *event);
void ws_change_on_holding(struct wiresum_comm *comm, const json_t *event);
void ws_change_on_result(struct wiresum_comm *comm, const json_t *event);
/* Complains of a tree that has stopped answering, and reports once the old plan has drained. */
void ws_change_step(struct wiresum_comm *comm);

/* inquest.c */

void ws_inquest_open(struct wiresum_comm *comm, int cause);
void ws_inquest_on_summons(struct wiresum_comm *comm, const json_t *event);
void ws_inquest_on_witness(struct wiresum_comm *comm, const json_t *event);
/* Opens one at the first call's deadline, and fails the communicator at its end. */
void ws_inquest_step(struct wiresum_comm *comm);

/* progress.c. The caller does not hold the lock. */

int ws_progress_add(struct wiresum_comm *comm);
/* Leaves the job first. */
void ws_progress_remove(struct wiresum_comm *comm);
/* With `waits`, the caller goes straight on to ws_progress_wait(), and the thread sleeps on. */
void ws_progress_start(struct wiresum_request *request, bool waits);
void ws_progress_wait(struct wiresum_request *request);
