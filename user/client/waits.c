#include "user/client/waits.h"

#include "user/base/base.h"

#define POLL_NS WS_SECOND
#define RANKS_PER_POLL 32 /* more are polled less often */

void ws_waits_open(struct ws_waits *waits, int ranks)
{
	*waits = (struct ws_waits){ .by_rank = json_array() };
	for (int rank = 0; rank < ranks; rank++)
		json_array_append_new(waits->by_rank, json_integer(0));
}

void ws_waits_close(struct ws_waits *waits)
{
	json_decref(waits->by_rank);
}

static void mark(struct ws_waits *waits, const struct wiresum_comm *comm, int64_t at_ns)
{
	waits->elapsed_ns = at_ns - waits->start_ns;
	waits->bytes = comm->stream.statistics.bytes;
}

/* A member works for as long as its slowest rank does not wait. */
static void tell(const struct ws_waits *waits, const struct wiresum_comm *comm,
		 struct ws_petition *petition)
{
	int64_t worked_ns[WS_MAX_RANKS] = {};
	json_t *worked = json_array();

	for (int rank = 0; rank < comm->crew.ranks; rank++) {
		int64_t *own = &worked_ns[comm->roster.ranks[rank].member];
		int64_t waited_ns = json_integer_value(json_array_get(waits->by_rank, rank));

		*own = MAX(*own, waits->elapsed_ns - waited_ns);
	}
	for (int member = 0; member < comm->roster.demand.member_count; member++)
		json_array_append_new(worked, json_integer(worked_ns[member]));
	ws_petition_tell(petition, "waits",
			 json_pack("{sO s{so so}}", "waited_ns", waits->by_rank, "pace", "bytes",
				   ws_json_u64(waits->bytes), "worked_ns", worked));
}

int64_t ws_waits_poll(struct ws_waits *waits, struct wiresum_comm *comm,
		      struct ws_petition *petition)
{
	int64_t now_ns = ws_now_ns();

	if (!comm->course || comm->ending.status)
		return WS_NEVER;
	waits->start_ns = waits->start_ns ?: now_ns;
	if (petition->channel.fd < 0)
		return WS_NEVER;
	if (now_ns >= waits->poll_ns) {
		waits->poll_ns = now_ns + POLL_NS * howmany(comm->crew.ranks, RANKS_PER_POLL);
		tell(waits, comm, petition);
		mark(waits, comm, now_ns);
		ws_crew_tell(&comm->crew, "poll", NULL);
	}
	return waits->poll_ns;
}

void ws_waits_take(struct ws_waits *waits, const struct wiresum_comm *comm,
		   struct ws_petition *petition, const json_t *event)
{
	json_array_set(waits->by_rank, ws_number_in(event, "rank"),
		       json_object_get(event, "waited_ns"));
	if (comm->ending.done.count < comm->crew.ranks || comm->ending.status != -ESHUTDOWN ||
	    !waits->start_ns || petition->channel.fd < 0)
		return;
	mark(waits, comm, comm->stream.result_ns);
	tell(waits, comm, petition);
}
