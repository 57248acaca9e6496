/*
 * Trying a proposed plan while the old one still runs: each rank opens its stages, greets those
 * above it, and tells rank 0 how that went.
 */
#include "user/base/base.h"
#include "user/client/captain.h"

#define FIRST_PAUSE_NS WS_MS
#define USUAL_PAUSE_NS (100 * WS_MS)
#define LONGEST_PAUSE_NS (500 * WS_MS)
#define PAUSE_PER_LINK_NS (25 * WS_US) /* of the whole job */
#define PATIENT_PAUSES 30
#define FEWEST_ROUNDS 20

/* A large job's hellos could crowd out their answers. This is the same on all ranks. */
static int64_t longest_pause_ns(const struct wiresum_comm *comm)
{
	const struct ws_course *course = comm->greeting.course;
	int64_t links = course ? (int64_t)course->trees * comm->crew.ranks : 0;

	return MIN(MAX(links * PAUSE_PER_LINK_NS, USUAL_PAUSE_NS), LONGEST_PAUSE_NS);
}

int64_t ws_greeting_patience_ns(const struct wiresum_comm *comm)
{
	return PATIENT_PAUSES * longest_pause_ns(comm);
}

static void drop_course(struct wiresum_comm *comm)
{
	ws_course_close(comm->greeting.course);
	comm->greeting = (struct ws_greeting){};
}

static void tell_captain(struct wiresum_comm *comm, int64_t number, json_t *outcome)
{
	comm->greeting.is_over = true;
	json_object_set_new(outcome, "number", json_integer(number));
	ws_crew_tell_one(&comm->crew, 0, "greeted", outcome);
}

void ws_greeting_on_plan(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_greeting *greeting = &comm->greeting;
	uint32_t words = comm->course ? comm->stream.chunk_bytes / WS_WORD_BYTES : 0;

	if (comm->change.holdings)
		return;
	drop_course(comm);

	int status = ws_course_open(&comm->roster, comm->crew.rank, json_object_get(event, "plan"),
				    &comm->stream.udp, words, &greeting->course);

	if (!greeting->course) {
		tell_captain(comm, ws_number_in(event, "number"), ws_failure_message(status));
		return;
	}
	greeting->course->number = ws_number_in(event, "number");
	ws_greeting_step(comm);
}

void ws_greeting_on_forget(struct wiresum_comm *comm, const json_t *event)
{
	(void)event;
	if (!comm->change.holdings)
		drop_course(comm);
	comm->change.complained = false;
}

/* A stage that is heard but not ready waits for its root, unless another rank knows more. */
static json_t *describe_failure(const struct wiresum_comm *comm)
{
	const struct ws_course *course = comm->greeting.course;
	json_t *suspects[2] = { json_array(), json_array() };

	ws_set_error("the stages cannot all reach each other on UDP");
	for (int i = course->approach_count; i-- > 0;) {
		const struct ws_approach *approach = &course->approaches[i];
		const struct ws_link *link = approach->uplink.link;
		bool is_unheard = link->state < WS_LINK_PROVEN;
		const struct ws_site *site = is_unheard ? &approach->target : &approach->root;

		if (ws_uplink_is_ready(&approach->uplink))
			continue;
		if (is_unheard)
			ws_explain_silence(link, &comm->stream.udp, &comm->roster);
		json_array_append_new(suspects[is_unheard], json_pack("{si si}", "kind", site->kind,
								      "owner", site->owner));
	}

	json_t *outcome = ws_failure_message(-EHOSTUNREACH);

	json_object_set_new(outcome, "unready", suspects[false]);
	json_object_set_new(outcome, "unheard", suspects[true]);
	return outcome;
}

static void send_round(struct wiresum_comm *comm)
{
	struct ws_greeting *greeting = &comm->greeting;

	for (int i = 0; i < greeting->course->approach_count; i++) {
		struct ws_uplink *uplink = &greeting->course->approaches[i].uplink;

		if (!ws_uplink_is_ready(uplink))
			ws_uplink_greet(uplink, &comm->stream.udp);
	}
	/* Many links make a round costly, and a large job's ranks may share a few cores. */
	int64_t shortest_ns = FIRST_PAUSE_NS * howmany(greeting->course->approach_count, 4);

	greeting->idle_rounds++;
	greeting->pause_ns = MIN(MAX(greeting->pause_ns * 3 / 2, shortest_ns),
				 longest_pause_ns(comm));
	greeting->round_ns = comm->stream.now_ns + greeting->pause_ns;
}

int64_t ws_greeting_step(struct wiresum_comm *comm)
{
	struct ws_greeting *greeting = &comm->greeting;
	const struct ws_course *course = greeting->course;
	int64_t now_ns = comm->stream.now_ns;
	uint32_t words = WS_MAX_WORDS;
	uint32_t progress = 1;
	int ready = 0;

	if (!course || greeting->is_over)
		return WS_NEVER;
	for (int i = 0; i < course->approach_count; i++) {
		const struct ws_uplink *uplink = &course->approaches[i].uplink;

		progress += uplink->link->state;
		ready += ws_uplink_is_ready(uplink);
		words = MIN(words, uplink->link->words);
	}
	if (progress != greeting->progress) {
		greeting->progress = progress;
		greeting->progress_ns = now_ns;
		greeting->idle_rounds = 0;
	}
	if (ready == course->approach_count)
		tell_captain(comm, course->number, json_pack("{si}", "words", words));
	else if (greeting->idle_rounds > FEWEST_ROUNDS &&
		 now_ns > greeting->progress_ns + ws_greeting_patience_ns(comm))
		tell_captain(comm, course->number, describe_failure(comm));
	else if (now_ns >= greeting->round_ns)
		send_round(comm);
	return greeting->is_over ? WS_NEVER : greeting->round_ns;
}
