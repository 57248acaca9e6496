#include "user/client/captain.h"

#include <string.h>

#include "user/base/base.h"
#include "user/client/notice.h"
#include "user/client/tally.h"
#include "user/client/waits.h"
#include "user/proto/plans.h"

#define XDP_PATIENCE_NS (8 * WS_SECOND) /* with WIRESUM_REQUIRE, for an aggregator to come back */
#define TRIAL_PATIENCE_NS (200 * WS_MS) /* of a job that is stuck, with a plan that may be too */
#define HOST_TRIES 2			/* the second leaves out the hosts that were not reached */

enum phase { IDLE, ASKING, TRYING, SWITCHING };

/* The job has no plan that works. */
struct need {
	bool is_felt;
	bool asked;
	int host_tries;
	int64_t since_ns;
};

/* What the ranks have said of the plan that is being tried. */
struct trial {
	bool on_hosts;
	struct ws_ranks answered;
	uint32_t words;
	json_t *failures;
	int64_t first_failure_ns;
};

struct ws_captain {
	enum phase phase;
	int64_t number; /* of the latest plan to be asked for or tried */
	struct need need;
	struct trial trial;
	struct ws_ranks unreached; /* members that are taken to be hidden since a trial failed */
	int status;		   /* why the job cannot have, or has not had, a better plan */
	char why[WS_MESSAGE_BYTES];
	struct ws_petition petition;
	struct ws_tally tally;
	struct ws_waits waits;
};

struct ws_captain *ws_captain_new(const struct ws_settings *settings)
{
	struct ws_captain *captain = ws_zeros(1, sizeof(*captain));

	ws_petition_open(&captain->petition, settings);
	captain->need.is_felt = true;
	captain->trial.failures = json_array();
	ws_waits_open(&captain->waits, settings->options.ranks);
	return captain;
}

void ws_captain_free(struct ws_captain *captain)
{
	if (!captain)
		return;
	ws_petition_close(&captain->petition);
	json_decref(captain->trial.failures);
	ws_waits_close(&captain->waits);
	free(captain);
}

struct pollfd ws_captain_pollfd(const struct ws_captain *captain)
{
	return ws_channel_pollfd(&captain->petition.channel);
}

bool ws_captain_has_news(const struct wiresum_comm *comm)
{
	return ws_tally_has_news(&comm->captain->tally, &comm->stream);
}

static void note_why(struct ws_captain *captain, int status)
{
	captain->status = status;
	snprintf(captain->why, sizeof(captain->why), "%s", ws_error());
}

static int64_t number_in_use(const struct wiresum_comm *comm)
{
	return comm->course ? comm->course->number : 0;
}

/* Takes the plan. */
static void try_plan(struct wiresum_comm *comm, json_t *plan, bool on_hosts)
{
	struct ws_captain *captain = comm->captain;

	json_array_clear(captain->trial.failures);
	captain->trial = (struct trial){ .on_hosts = on_hosts,
					 .words = WS_MAX_WORDS,
					 .failures = captain->trial.failures };
	captain->phase = TRYING;
	ws_crew_tell(&comm->crew, "plan",
		     json_pack("{sI so}", "number", (json_int_t)captain->number, "plan", plan));
}

/* An old failure must not leave the job with no host to fall back on. */
static void forgive_hosts(struct wiresum_comm *comm)
{
	for (int member = 0; member < comm->roster.demand.member_count; member++) {
		if (ws_ranks_has(&comm->captain->unreached, member))
			comm->roster.demand.members[member].hidden = false;
	}
	comm->captain->unreached = (struct ws_ranks){};
}

static void try_hosts(struct wiresum_comm *comm)
{
	struct ws_plan *plan = ws_zeros(1, sizeof(*plan));

	comm->captain->need.host_tries++;
	comm->captain->number++;
	plan->key = ws_random_u64();

	bool has_plan = ws_plan_on_hosts(&comm->roster.demand, plan);

	if (!has_plan && comm->captain->need.host_tries == 1) {
		forgive_hosts(comm);
		has_plan = ws_plan_on_hosts(&comm->roster.demand, plan);
	}
	if (has_plan)
		try_plan(comm, ws_plan_to_json(plan, &comm->roster.demand), true);
	else if (comm->captain->need.host_tries == 1)
		note_why(comm->captain,
			 ws_fail(EHOSTUNREACH, "%s, and no rank can be reached on UDP",
				 comm->captain->why));
	free(plan);
}

static void ask(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;

	captain->phase = ASKING;
	captain->need.asked = true;
	ws_petition_ask(
		&captain->petition, comm->crew.job, &comm->roster.demand, ++captain->number,
		captain->need.is_felt || ws_tally_is_worn(&comm->stream) ? 0 : number_in_use(comm));
}

static void hear_controller(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;
	json_t *reply;
	int status = ws_petition_poll(&captain->petition, &reply);
	json_t *plan = json_object_get(reply, "plan");

	comm->stream.held_ns = captain->petition.channel.fd < 0 ? 0 : captain->petition.held_ns;
	if (captain->phase == ASKING && (status || reply)) {
		captain->phase = IDLE;
		if (reply)
			ws_set_error("%s", ws_text_in(reply, "why"));
		if (status || plan)
			note_why(captain, status);
		if (plan) {
			captain->tally.period_ns = MIN(MAX(ws_number_in(reply, "report_ns"), 0),
						       60 * WS_SECOND);
			try_plan(comm, json_incref(plan), false);
		}
	}
	json_decref(reply);
}

static void strand(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;

	ws_set_error("%s%s", comm->roster.demand.only_xdp ? "WIRESUM_REQUIRE is xdp, but " : "",
		     captain->why);
	ws_crew_tell(&comm->crew, "stranded", ws_failure_message(captain->status ?: -EHOSTUNREACH));
	captain->need.is_felt = false;
	captain->petition.ask_ns = WS_NEVER;
}

/* A join asks first. A job that is stuck takes the plan that needs nobody, and asks afterwards. */
static void meet_need(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;
	const struct need *need = &captain->need;
	bool only_xdp = comm->roster.demand.only_xdp;
	bool can_ask = !need->asked && (only_xdp || !comm->roster.on_one_host) &&
		       !(comm->course && captain->petition.unusable);

	if (!only_xdp && need->host_tries < HOST_TRIES && (comm->course || !can_ask))
		try_hosts(comm);
	else if (can_ask)
		ask(comm);
	else
		strand(comm);
}

/* Returns when to come back, which may be at once. */
static int64_t act(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;
	const struct need *need = &captain->need;
	int64_t ask_ns = MAX(captain->petition.ask_ns, captain->petition.aloof_ns);
	int64_t patience_ns = need->since_ns + XDP_PATIENCE_NS;
	int64_t now_ns = ws_now_ns();

	if (need->is_felt && (!comm->roster.demand.only_xdp || now_ns >= patience_ns)) {
		meet_need(comm);
		return 0;
	}
	if (!need->is_felt && (comm->status || comm->ending.status ||
			       (comm->roster.on_one_host && !comm->roster.demand.only_xdp)))
		return WS_NEVER;
	if (now_ns < ask_ns)
		return need->is_felt ? MIN(ask_ns, patience_ns) : ask_ns;
	ask(comm);
	return 0;
}

const char *ws_captain_path_text(enum wiresum_path path)
{
	return path == WIRESUM_PATH_HOSTS ? "the ranks do the sums themselves" :
					    "an agent does the sums in userspace";
}

const char *ws_captain_why(const struct wiresum_comm *comm)
{
	return comm->captain->why;
}

static void announce(const struct wiresum_comm *comm)
{
	if (comm->course->path != WIRESUM_PATH_XDP && *comm->captain->why)
		ws_notice("%s, which is slower: %s", ws_captain_path_text(comm->course->path),
			  comm->captain->why);
}

void ws_captain_on_waited(struct wiresum_comm *comm, const json_t *event)
{
	if (comm->captain)
		ws_waits_take(&comm->captain->waits, comm, &comm->captain->petition, event);
}

static void drop_trial(struct wiresum_comm *comm)
{
	comm->captain->phase = IDLE;
	ws_petition_back_off(&comm->captain->petition);
	ws_petition_keep_only(&comm->captain->petition, number_in_use(comm));
	ws_crew_tell(&comm->crew, "forget", NULL);
}

/* When a job that is stuck gives up the plan that was on trial, for the one that needs nobody. */
static int64_t impatience_ns(const struct wiresum_comm *comm)
{
	const struct ws_captain *captain = comm->captain;

	if (captain->phase != TRYING || !captain->need.is_felt || captain->need.host_tries ||
	    !comm->course || comm->roster.demand.only_xdp)
		return WS_NEVER;
	return captain->need.since_ns + TRIAL_PATIENCE_NS;
}

int64_t ws_captain_step(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;

	if (!captain)
		return WS_NEVER;
	hear_controller(comm);
	if (ws_now_ns() >= impatience_ns(comm))
		drop_trial(comm);
	if (captain->phase == SWITCHING && number_in_use(comm) == captain->number) {
		captain->phase = IDLE;
		captain->need = (struct need){};
		ws_petition_keep_only(&captain->petition, captain->number);
		announce(comm);
	}

	int64_t poll_ns = ws_waits_poll(&captain->waits, comm, &captain->petition);
	int64_t tally_ns = ws_tally_step(&captain->tally, &comm->stream, &captain->petition);
	int64_t next_ns = captain->phase == ASKING ? captain->petition.give_up_ns :
						     impatience_ns(comm);

	if (captain->phase == IDLE)
		next_ns = act(comm);
	return MIN(next_ns, MIN(poll_ns, tally_ns));
}

void ws_captain_on_trouble(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_captain *captain = comm->captain;

	if (!captain || captain->need.is_felt || captain->phase == SWITCHING ||
	    ws_number_in(event, "number") != number_in_use(comm))
		return;
	captain->need = (struct need){ .is_felt = true, .since_ns = ws_now_ns() };
	note_why(captain, ws_status_of(event));
	if (captain->phase != TRYING) /* a plan that is on trial may be the quickest way out */
		captain->phase = IDLE;
	ws_petition_note_trouble(&captain->petition, !comm->roster.demand.only_xdp);
}

static void set_unreached(struct wiresum_comm *comm, int64_t member)
{
	comm->roster.demand.members[member].hidden = true;
	ws_ranks_add(&comm->captain->unreached, member);
}

/* Returns whether any rank named a suspect of this sort. */
static bool blame(struct wiresum_comm *comm, const char *sort)
{
	struct ws_demand *demand = &comm->roster.demand;
	const json_t *failure;
	const json_t *site;
	bool found = false;
	size_t i;
	size_t k;

	json_array_foreach(comm->captain->trial.failures, i, failure) {
		json_array_foreach(json_object_get(failure, sort), k, site) {
			json_int_t owner = ws_number_in(site, "owner");

			if (ws_number_in(site, "kind") != WS_IN_RANK)
				ws_petition_avoid(&comm->captain->petition, (int)owner);
			else if (owner >= 0 && owner < demand->member_count &&
				 !demand->members[owner].hidden)
				set_unreached(comm, owner);
			if (!found)
				ws_set_error("on rank %lld, %s", ws_number_in(failure, "rank"),
					     ws_text_in(failure, "message"));
			found = true;
		}
	}
	return found;
}

static void abandon_trial(struct wiresum_comm *comm)
{
	struct ws_captain *captain = comm->captain;
	int status = ws_status_of(json_array_get(captain->trial.failures, 0));

	drop_trial(comm);
	/* A rank that answered this late was stopped, and then the network is not to blame. */
	if (ws_now_ns() > captain->trial.first_failure_ns + ws_greeting_patience_ns(comm) / 2) {
		captain->need = (struct need){ .is_felt = !comm->course };
		return;
	}
	if (!blame(comm, "unheard"))
		blame(comm, "unready");
	if (captain->trial.on_hosts && *captain->why)
		ws_set_error("%s, and %s", captain->why, ws_error());
	note_why(captain, status);
}

void ws_captain_on_greeted(struct wiresum_comm *comm, const json_t *event)
{
	struct ws_captain *captain = comm->captain;

	if (!captain || captain->phase != TRYING ||
	    ws_number_in(event, "number") != captain->number)
		return;

	struct trial *trial = &captain->trial;

	ws_ranks_add(&trial->answered, ws_number_in(event, "rank"));
	trial->words = MIN(trial->words, ws_number_in(event, "words"));
	if (ws_status_of(event)) {
		trial->first_failure_ns = trial->first_failure_ns ?: ws_now_ns();
		json_array_append(trial->failures, (json_t *)event);
	}
	if (trial->answered.count < comm->crew.ranks)
		return;
	if (json_array_size(trial->failures)) {
		abandon_trial(comm);
		return;
	}
	captain->phase = SWITCHING;
	ws_crew_tell(&comm->crew, "switch", json_pack("{si}", "words", trial->words));
}

int ws_captain_explain_delay(const struct wiresum_comm *comm)
{
	const struct ws_captain *captain = comm->captain;

	if (!captain || captain->phase != TRYING)
		return ws_fail(ETIMEDOUT, "timed out waiting for rank 0 to find a plan");
	return ws_fail(ETIMEDOUT, "timed out waiting for %s to join",
		       ws_ranks_missing(&captain->trial.answered, comm->crew.ranks).text);
}
