/* Joining and leaving: the ranks meet, and wait for rank 0 to find them a plan that works. */
#include "user/base/base.h"
#include "user/client/captain.h"

#define PLANNING_NS                                                                                \
	(60 * WS_SECOND) /* more than rank 0 can spend on that, unless it is stopped               \
			  */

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

static int join(struct wiresum_comm *comm, const struct ws_settings *settings)
{
	json_t *introductions = NULL;
	int status = ws_udp_open(&comm->stream.udp, 0);

	status = status ?:
			  ws_crew_form(&comm->crew, settings, ws_local_end(comm->stream.udp.fd).port,
				       &introductions);
	if (!status)
		ws_roster_read(&comm->roster, introductions);
	json_decref(introductions);
	if (status)
		return status;
	if (!settings->rank)
		comm->captain = ws_captain_new(settings);
	return ws_progress_add(comm) ?: await_plan(comm);
}

int wiresum_join(const struct wiresum_options *options, wiresum_comm **joined)
{
	struct ws_settings settings;
	int status = ws_settings_read(options, &settings);

	*joined = NULL;
	if (status)
		return status;

	struct wiresum_comm *comm = calloc(1, sizeof(*comm));

	if (!comm)
		return ws_fail(ENOMEM, "out of memory");
	pthread_mutex_init(&comm->lock, NULL);
	pthread_cond_init(&comm->changed, NULL);
	comm->print_statistics = settings.print_statistics;
	comm->timeout_ns = settings.timeout_ns;
	comm->crew = (struct ws_crew){ .ranks = 1, .to_hub = WS_CLOSED_CHANNEL };
	comm->stream.udp.fd = -1;
	comm->stream.frozen = true;
	STAILQ_INIT(&comm->stream.requests);

	status = settings.ranks > 1 ? join(comm, &settings) : 0;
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
