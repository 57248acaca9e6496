/* Joining and leaving: the ranks meet, exchange addresses, and agree on a path. */
#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

#include "user/base/base.h"
#include "user/client/comm.h"

#define AGREE_NS (60 * WS_SECOND) /* more than any rank can spend on a controller */
#define PROBE_NS (5 * WS_SECOND)

static bool is_beside_hub(const struct ws_crew *crew)
{
	struct in_addr local = ws_local_end(crew->to_hub.fd).sin_addr;

	return crew->hub || ntohl(local.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
	       local.s_addr == ws_remote_end(crew->to_hub.fd).sin_addr.s_addr;
}

static int smallest_mtu(const struct ws_crew *crew)
{
	int mtu = crew->hub ? INT_MAX : ws_route_mtu(crew->to_hub.fd);

	for (int rank = 1; crew->hub && rank < crew->ranks; rank++)
		mtu = MIN(mtu, ws_route_mtu(crew->hub[rank].fd));
	return mtu;
}

/* Routes choose the addresses. A rank on the hub's host is reached wherever the hub is. */
static json_t *introduce(const struct wiresum_comm *comm, int mtu)
{
	const struct ws_crew *crew = &comm->crew;
	uint32_t address = is_beside_hub(crew) ?
				   0 :
				   ntohl(ws_local_end(crew->to_hub.fd).sin_addr.s_addr);

	return json_pack("{sI si si sb}", "address", (json_int_t)address, "port",
			 ntohs(ws_local_end(comm->stream.udp.fd).sin_port), "mtu",
			 MIN(mtu, smallest_mtu(crew)), "require_xdp", comm->require_xdp);
}

/* Returns the first rank's reason for having no lease, or 0 if all have one. */
static int read_introductions(struct wiresum_comm *comm, const json_t *all)
{
	const struct ws_crew *crew = &comm->crew;
	uint32_t hub = crew->hub ? INADDR_LOOPBACK :
				   ntohl(ws_remote_end(crew->to_hub.fd).sin_addr.s_addr);
	int mtu = INT_MAX;
	int no_lease = 0;

	for (int rank = 0; rank < crew->ranks; rank++) {
		const json_t *one = json_array_get(all, rank);

		comm->host.plan.aggregators[rank] = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(ws_number_in(one, "port")),
			.sin_addr.s_addr = htonl(ws_number_in(one, "address") ?: hub),
		};
		mtu = MIN(mtu, (int)ws_number_in(one, "mtu"));
		comm->require_xdp |= json_is_true(json_object_get(one, "require_xdp"));
		if (no_lease)
			continue;
		no_lease = ws_status_of(json_object_get(one, "no_lease"));
		if (no_lease && rank)
			ws_set_error("on rank %d, %s", rank, ws_error());
	}
	comm->stream.chunk_bytes = ws_words_in_mtu(mtu) * WS_WORD_BYTES;
	ws_host_tree_plan(&comm->host, crew->job, crew->rank, crew->ranks);
	return no_lease;
}

/* Sends a full chunk through every rank's tree, so that a blocked port fails the join. */
static int probe_hosts(struct wiresum_comm *comm)
{
	size_t bytes = (size_t)comm->crew.ranks * comm->stream.chunk_bytes;
	int64_t timeout_ns = comm->timeout_ns;
	char *buffer = calloc(bytes, 1);

	comm->timeout_ns = PROBE_NS;

	int status = wiresum_allreduce(comm, buffer, buffer, bytes, WIRESUM_UINT8, WIRESUM_OR);

	status = status ?: wiresum_barrier(comm);
	free(buffer);
	pthread_mutex_lock(&comm->lock);
	comm->timeout_ns = timeout_ns;
	comm->stream.statistics = (struct wiresum_statistics){ .path = WIRESUM_PATH_HOSTS };
	pthread_mutex_unlock(&comm->lock);
	if (status == -ETIMEDOUT)
		return ws_fail(EHOSTUNREACH, "UDP between the ranks is blocked: %s", ws_error());
	return status;
}

static int take_host_path(struct wiresum_comm *comm, int no_lease)
{
	char why[WS_MESSAGE_BYTES];

	if (comm->require_xdp)
		return ws_fail(-no_lease, "WIRESUM_REQUIRE is xdp, but %s", ws_error());
	snprintf(why, sizeof(why), "%s", ws_error());
	ws_channel_close(&comm->controller);
	ws_stream_use_plan(&comm->stream, &comm->host.plan);

	int status = ws_host_tree_open(&comm->host);

	status = status ?: ws_progress_add(comm);
	status = status ?: probe_hosts(comm);
	if (status == -EHOSTUNREACH)
		ws_set_error("%s, and %s", why, ws_error());
	if (!status)
		ws_comm_announce_host_path(comm, why);
	return status;
}

static int join(struct wiresum_comm *comm, const struct ws_settings *settings)
{
	int64_t deadline_ns = ws_deadline(settings->timeout_ns);
	int status = ws_crew_form(&comm->crew, settings, deadline_ns);
	json_t *mine = NULL;
	struct ws_plan leased;
	int mtu = INT_MAX;
	json_t *all;

	if (status)
		return status;
	status = ws_udp_open(&comm->stream.udp);
	if (!status) {
		int no_lease = ws_lease_take(comm, settings, &leased, &mtu);

		mine = introduce(comm, mtu);
		if (no_lease)
			json_object_set_new(mine, "no_lease", ws_failure_message(no_lease));
	}
	status = ws_crew_agree(&comm->crew, status, mine, MAX(deadline_ns, ws_deadline(AGREE_NS)),
			       &all);
	if (status)
		return status;
	status = read_introductions(comm, all);
	json_decref(all);
	if (status)
		return take_host_path(comm, status);
	ws_stream_use_plan(&comm->stream, &leased);
	return ws_progress_add(comm);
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
	comm->require_xdp = settings.require_xdp;
	comm->print_statistics = settings.print_statistics;
	comm->timeout_ns = settings.timeout_ns;
	comm->crew = (struct ws_crew){ .ranks = 1, .to_hub = WS_CLOSED_CHANNEL };
	comm->controller = WS_CLOSED_CHANNEL;
	comm->stream.udp.fd = -1;
	comm->stream.rank = settings.rank;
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
