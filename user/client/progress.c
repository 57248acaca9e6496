/*
 * Who drives a communicator. A caller that waits does it itself, which spares a short call two
 * thread switches. Otherwise the process's one progress thread does, and that also reads the crews.
 */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "user/base/base.h"
#include "user/client/captain.h"

/* A rank's stages are left to its caller this long after a call, since another often follows. */
#define HANDOVER_NS WS_MS
#define CHORE_NS (200 * WS_US) /* between calls of the caller's while_waiting() */

/* Its lock comes before any communicator's. */
static struct {
	pthread_mutex_t lock;
	LIST_HEAD(, wiresum_comm) comms;
	int bell; /* an eventfd, once the thread runs */
	struct pollfd *fds;
	size_t fds_needed;
	size_t fds_room;
	struct pollfd *bigger_fds; /* the thread takes these when it is not polling the old ones */
} context = { .lock = PTHREAD_MUTEX_INITIALIZER, .bell = -1, .fds_needed = 1 };

static void wake_thread(void)
{
	eventfd_write(context.bell, 1);
}

static bool is_busy(const struct wiresum_comm *comm)
{
	return !STAILQ_EMPTY(&comm->stream.requests);
}

/* Others need its socket read, whether or not it has a call. */
static bool serves(const struct wiresum_comm *comm)
{
	return (comm->course && comm->course->station) || comm->greeting.course;
}

/* The start or the end of such a call may be that of a phase, of which the controller is told. */
static bool is_news(const struct wiresum_comm *comm, const struct wiresum_request *request)
{
	return comm->captain && ws_request_is_long(request) && ws_captain_has_news(comm);
}

static struct ws_wake drive_in_background(struct wiresum_comm *comm)
{
	int64_t handover_ns = comm->caller_ns + HANDOVER_NS;

	comm->thread_watches = true;
	if (!comm->caller_drives && is_busy(comm))
		return ws_comm_step(comm);
	if (serves(comm) && ws_now_ns() < handover_ns)
		return (struct ws_wake){ .at_ns = handover_ns };
	if (serves(comm) && !comm->caller_drives)
		return ws_comm_step(comm);
	comm->thread_watches = false;
	return (struct ws_wake){ .at_ns = WS_NEVER };
}

static bool crew_is_ready(const struct wiresum_comm *comm)
{
	for (int i = 0; i < comm->fd_count; i++) {
		if (context.fds[comm->first_fd + i].revents)
			return true;
	}
	return !comm->fd_count; /* a new one may have read events ahead while it joined */
}

/* Does what is due, and fills the poll set; returns when to come back. */
static int64_t tend(int *count)
{
	int64_t next_ns = WS_NEVER;
	struct wiresum_comm *comm;

	LIST_FOREACH(comm, &context.comms, link) {
		if (crew_is_ready(comm)) {
			pthread_mutex_lock(&comm->lock);
			ws_comm_take_events(comm);
			pthread_mutex_unlock(&comm->lock);
		}
	}
	if (context.bigger_fds) {
		free(context.fds);
		context.fds = context.bigger_fds;
		context.bigger_fds = NULL;
	}
	context.fds[0] = (struct pollfd){ .fd = context.bell, .events = POLLIN };
	*count = 1;
	LIST_FOREACH(comm, &context.comms, link) {
		pthread_mutex_lock(&comm->lock);

		struct ws_wake wake = drive_in_background(comm);
		int64_t captain_ns = ws_captain_step(comm);

		comm->first_fd = *count;
		comm->fd_count = ws_crew_pollfds(&comm->crew, &context.fds[*count]);
		*count += comm->fd_count;
		if (comm->captain)
			context.fds[(*count)++] = ws_captain_pollfd(comm->captain);
		if (wake.on_packet)
			context.fds[(*count)++] = (struct pollfd){ comm->stream.udp.fd, POLLIN, 0 };
		next_ns = MIN(next_ns, MIN(wake.at_ns, captain_ns));
		pthread_mutex_unlock(&comm->lock);
	}
	return next_ns;
}

static void *run_thread(void *unused)
{
	for (;;) {
		eventfd_t rings;
		int count;

		pthread_mutex_lock(&context.lock);

		int64_t next_ns = tend(&count);

		pthread_mutex_unlock(&context.lock);
		ws_poll_until(context.fds, count, next_ns);
		if (context.fds[0].revents)
			eventfd_read(context.bell, &rings);
	}
	return unused;
}

/* A program that exits without leaving has not died, and still owes the others their results. */
static void leave_all(void)
{
	for (;;) {
		struct wiresum_comm *comm;

		pthread_mutex_lock(&context.lock);
		comm = LIST_FIRST(&context.comms);
		pthread_mutex_unlock(&context.lock);
		if (!comm)
			return;
		ws_progress_remove(comm);
	}
}

static void before_fork(void)
{
	struct wiresum_comm *comm;

	pthread_mutex_lock(&context.lock);
	LIST_FOREACH(comm, &context.comms, link)
		pthread_mutex_lock(&comm->lock);
}

static void after_fork(void)
{
	struct wiresum_comm *comm;

	LIST_FOREACH(comm, &context.comms, link)
		pthread_mutex_unlock(&comm->lock);
	pthread_mutex_unlock(&context.lock);
}

/* A child, such as a data loader, that kept the sockets open would hide its parent's death. */
static void after_fork_in_child(void)
{
	struct wiresum_comm *comm;

	after_fork();
	LIST_FOREACH(comm, &context.comms, link) {
		ws_comm_close(comm);
		comm->status = -ECHILD;
		strcpy(comm->message, "a forked process cannot use its parent's communicator");
		ws_stream_fail(&comm->stream, comm->status, comm->message);
		comm->is_listed = false;
	}
	LIST_INIT(&context.comms);
	if (context.bell >= 0)
		close(context.bell);
	context.bell = -1;
}

static void register_handlers(void)
{
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
	atexit(leave_all);
}

static int start_thread(void)
{
	sigset_t all;
	sigset_t before;
	pthread_t thread;

	context.bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (context.bell < 0)
		return ws_fail_errno("cannot start the progress thread");
	sigfillset(&all); /* signals are the program's */
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, run_thread, NULL);

	int status = errno ? ws_fail_errno("cannot start the progress thread") : 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (status) {
		close(context.bell);
		context.bell = -1;
		return status;
	}
	pthread_setname_np(thread, "wiresum");
	pthread_detach(thread);
	return 0;
}

static size_t fds_of(const struct wiresum_comm *comm)
{
	return 2 + (comm->crew.rank ? 0 : 1 + comm->crew.ranks);
}

static int make_room(size_t fds)
{
	if (fds <= context.fds_room)
		return 0;

	struct pollfd *bigger = calloc(2 * fds, sizeof(*bigger));

	if (!bigger)
		return ws_fail(ENOMEM, "out of memory");
	free(context.bigger_fds);
	context.bigger_fds = bigger;
	context.fds_room = 2 * fds;
	return 0;
}

int ws_progress_add(struct wiresum_comm *comm)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	comm->caller_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (comm->caller_bell < 0)
		return ws_fail_errno("cannot make an eventfd");
	pthread_once(&once, register_handlers);
	pthread_mutex_lock(&context.lock);

	int status = make_room(context.fds_needed + fds_of(comm));

	if (!status && context.bell < 0)
		status = start_thread();
	if (!status) {
		context.fds_needed += fds_of(comm);
		comm->is_listed = true;
		LIST_INSERT_HEAD(&context.comms, comm, link);
		wake_thread();
	}
	pthread_mutex_unlock(&context.lock);
	return status;
}

void ws_progress_remove(struct wiresum_comm *comm)
{
	if (!comm->is_listed)
		return;
	pthread_mutex_lock(&comm->lock);
	ws_ending_leave(comm);
	pthread_mutex_unlock(&comm->lock);
	pthread_mutex_lock(&context.lock);
	LIST_REMOVE(comm, link);
	comm->is_listed = false;
	context.fds_needed -= fds_of(comm);
	wake_thread(); /* a socket that is being polled does not close */
	pthread_mutex_unlock(&context.lock);
}

void ws_progress_start(struct wiresum_request *request, bool waits)
{
	struct wiresum_comm *comm = request->comm;
	struct ws_stream *stream = &comm->stream;

	pthread_mutex_lock(&comm->lock);
	request->started_ns = stream->now_ns = ws_now_ns();
	request->deadline_ns = ws_later(request->started_ns, comm->timeout_ns);
	if (comm->status) {
		ws_request_finish(request, comm->status, comm->message);
	} else {
		request->number = comm->calls_started++;
		ws_stream_submit(stream, request);
		ws_stream_send(stream);
		if ((!waits && !comm->caller_drives) || is_news(comm, request))
			wake_thread();
	}
	pthread_mutex_unlock(&comm->lock);
}

static void doze(const struct wiresum_comm *comm, struct ws_wake wake)
{
	struct pollfd fds[] = { { comm->caller_bell, POLLIN, 0 },
				{ comm->stream.udp.fd, POLLIN, 0 } };
	eventfd_t rings;

	ws_poll_until(fds, wake.on_packet ? WS_COUNT_OF(fds) : 0, wake.at_ns);
	if (fds[0].revents)
		eventfd_read(fds[0].fd, &rings);
}

static void drive(struct wiresum_comm *comm, const struct wiresum_request *request)
{
	comm->caller_drives = true;
	comm->caller_ns = comm->stream.now_ns;
	for (;;) {
		struct ws_wake wake = ws_comm_step(comm);
		bool spins = comm->stream.now_ns < wake.spin_until_ns;
		bool has_chore = comm->while_waiting &&
				 comm->stream.now_ns > request->started_ns + CHORE_NS;

		if (request->done)
			break;
		if (has_chore && wake.on_packet)
			wake.at_ns = MIN(wake.at_ns, comm->stream.now_ns + CHORE_NS);
		pthread_mutex_unlock(&comm->lock);
		if (has_chore)
			comm->while_waiting();
		if (spins)
			sched_yield();
		else
			doze(comm, wake);
		pthread_mutex_lock(&comm->lock);
	}
	comm->caller_drives = false;
	comm->caller_ns = comm->stream.now_ns;
	if (is_busy(comm) || (serves(comm) && !comm->thread_watches) || is_news(comm, request))
		wake_thread();
	pthread_cond_broadcast(&comm->changed);
}

void ws_progress_wait(struct wiresum_request *request)
{
	struct wiresum_comm *comm = request->comm;

	if (request->done) /* the communicator may be gone */
		return;
	pthread_mutex_lock(&comm->lock);
	while (!request->done && comm->caller_drives)
		pthread_cond_wait(&comm->changed, &comm->lock);
	if (!request->done)
		drive(comm, request);
	pthread_mutex_unlock(&comm->lock);
}
