/* Joining and leaving: the ranks meet, and wait for rank 0 to find them a plan that works. */
#include "user/base/base.h"
#include "user/client/captain.h"
#include "user/client/notice.h"

/* More than rank 0 can spend on it, unless it is stopped. */
#define PLANNING_NS (60 * WS_SECOND)

static int await_plan(struct wiresum_comm *comm)
{
	struct timespec limit = ws_timespec(ws_deadline(MAX(comm->timeout_ns, PLANNING_NS)));

	pthread_mutex_lock(&comm->lock);
	while (!comm->course && !comm->status) {
		if (pthread_cond_clockwait(&comm->changed, &comm->lock, CLOCK_MONOTONIC, &limit))
			ws_comm_fail(comm, ws_captain_explain_delay(comm));
	}

	int status = comm->course ? 0 : ws_fail(-comm->status, "%s", comm->message);

	pthread_mutex_unlock(&comm->lock);
	return status;
}

/* What a rank can find wrong by itself. */
static int prepare(struct wiresum_comm *comm, struct ws_settings *settings)
{
	const struct wiresum_options *options = &settings->options;
	int status = ws_settings_read(settings);

	comm->print_statistics = settings->print_statistics;
	comm->timeout_ns = settings->timeout_ns;
	comm->stream.compression = settings->compression;
	comm->while_waiting = options->while_waiting;
	if (status)
		return status;
	if (settings->is_disabled && options->fallback)
		return ws_fail(EOPNOTSUPP, "WIRESUM_DISABLE is 1");
	if (options->ranks > WS_MAX_RANKS)
		return ws_fail(E2BIG, "the job has %d ranks, and the limit is %d", options->ranks,
			       WS_MAX_RANKS);
	return options->ranks > 1 ? ws_udp_open(&comm->stream.udp, settings->ports) : 0;
}

static int join(struct wiresum_comm *comm, const struct ws_settings *settings)
{
	json_t *introductions = NULL;
	int status = ws_crew_form(&comm->crew, settings, ws_local_end(comm->stream.udp.fd).port,
				  &introductions);

	if (!status)
		ws_roster_read(&comm->roster, introductions);
	json_decref(introductions);
	if (status)
		return status;
	if (!comm->crew.rank)
		comm->captain = ws_captain_new(settings);
	return ws_progress_add(comm) ?: await_plan(comm);
}

/* The ranks must all go the same way, and a failure need not have looked the same to each. */
static int choose_library(const struct ws_settings *settings, int status)
{
	const struct wiresum_options *options = &settings->options;
	bool is_fatal = status == -EINVAL || status == -ECONNRESET || settings->require_xdp;

	if (status == -ECOMM)
		return status;

	char cause[WS_MESSAGE_BYTES];

	status = ws_crew_agree(options, status);
	if (!status || status == -ECOMM)
		return status;
	snprintf(cause, sizeof(cause), "%s", ws_error());
	if (status != -EOPNOTSUPP && ws_crew_agree(options, is_fatal ? status : 0))
		return ws_fail(-status, "%s", cause);
	if (status != -EOPNOTSUPP && !options->rank)
		ws_notice("%s; this job runs on %s", cause, options->fallback);
	ws_notice_forgo();
	return ws_fail(EOPNOTSUPP, "%s", cause);
}

int wiresum_join(const struct wiresum_options *options, wiresum_comm **joined)
{
	struct ws_settings settings;
	int status = ws_settings_take_options(&settings, options);

	*joined = NULL;
	if (status)
		return status;

	struct wiresum_comm *comm = ws_zeros(1, sizeof(*comm));

	pthread_mutex_init(&comm->lock, NULL);
	pthread_cond_init(&comm->changed, NULL);
	comm->crew = (struct ws_crew){ .ranks = 1, .to_hub = WS_CLOSED_CHANNEL };
	comm->stream.udp.fd = comm->caller_bell = -1;
	comm->stream.frozen = true;
	STAILQ_INIT(&comm->stream.requests);

	status = prepare(comm, &settings);
	if (status && settings.options.allgather)
		status = ws_crew_agree(&settings.options, status);
	else if (!status && settings.options.ranks > 1)
		status = join(comm, &settings);
	if (status) { /* at once, since others may be waiting for this rank */
		wiresum_leave(comm);
		comm = NULL;
	}
	if (settings.options.fallback)
		status = choose_library(&settings, status);
	if (status)
		wiresum_leave(comm);
	else
		*joined = comm;
	return status;
}

void wiresum_leave(wiresum_comm *comm)
{
	char last_error[WS_MESSAGE_BYTES];

	if (!comm)
		return;
	/* Programs tidy up first and report afterwards. */
	snprintf(last_error, sizeof(last_error), "%s", ws_error());
	ws_progress_remove(comm);
	ws_comm_close(comm);
	free(comm);
	ws_set_error("%s", last_error);
}
