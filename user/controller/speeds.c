/* Each host's speed for each kind of job, from the time for which its ranks did not wait. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/controller/controller.h"
#include "user/controller/store.h"

#define FILE_NAME "speeds.json"
#define FILE_VERSION 1
#define MOST_KINDS 1000
#define SAVE_NS (2 * WS_SECOND)
#define LESSON_NS (60 * WS_SECOND) /* of a job that goes on */
#define LEAST_WORK_NS (100.0 * WS_MS)
#define LEAST_WORK                                                                                 \
	0.05 /* of the slowest host's: the waits of calls that overlap can add up to more */
#define USUAL_REWARD 0.5

static json_t *kind_named(const struct ws_controller *controller, const char *kind)
{
	return json_object_get(json_object_get(controller->placement.speeds, "kinds"), kind);
}

static double real_in(const json_t *object, const char *field)
{
	return json_number_value(json_object_get(object, field));
}

int ws_speeds_open(struct ws_controller *controller)
{
	json_t **speeds = &controller->placement.speeds;
	int status = ws_store_read(controller->state_folder, FILE_NAME, FILE_VERSION, speeds);

	*speeds = *speeds ?: json_pack("{s{}}", "kinds");
	return status;
}

void ws_speeds_save(struct ws_controller *controller)
{
	struct ws_placement *placement = &controller->placement;

	if (!placement->save_ns || (ws_now_ns() < placement->save_ns && !controller->is_stopping))
		return;
	placement->save_ns = 0;
	if (ws_store_write(controller->state_folder, FILE_NAME, FILE_VERSION,
			   json_incref(placement->speeds))) {
		fprintf(stderr, "%s\n", ws_error());
		placement->save_ns = ws_deadline(LESSON_NS);
	}
}

int ws_speeds_check_kind(const struct ws_controller *controller, const char *kind)
{
	if (strlen(kind) > WS_MAX_NAME_BYTES)
		return ws_fail(EINVAL, "a kind's name has at most %d bytes", WS_MAX_NAME_BYTES);
	if (*kind && !kind_named(controller, kind) &&
	    json_object_size(json_object_get(controller->placement.speeds, "kinds")) >= MOST_KINDS)
		return ws_fail(E2BIG, "it learns at most %d kinds of job", MOST_KINDS);
	return 0;
}

struct ws_lore ws_speeds_lore(const struct ws_controller *controller, const char *kind)
{
	const json_t *known = kind_named(controller, kind);

	return (struct ws_lore){ ws_number_in(known, "jobs"), real_in(known, "noise"),
				 real_in(known, "samples") };
}

struct ws_belief ws_speeds_belief(const struct ws_controller *controller, const char *kind,
				  int host)
{
	const json_t *known =
		json_object_get(json_object_get(kind_named(controller, kind), "hosts"),
				controller->fabric->nodes[host].name);

	return (struct ws_belief){ real_in(known, "jobs"),    real_in(known, "mean"),
				   real_in(known, "squares"), real_in(known, "rise"),
				   real_in(known, "fall"),    ws_number_in(known, "last_job") };
}

/* `speeds` is by member. */
static void learn(const struct ws_job *job, const char *kind, const double *speeds, double usual)
{
	struct ws_controller *controller = job->session->controller;
	struct ws_placement *placement = &controller->placement;
	struct ws_lore lore = ws_speeds_lore(controller, kind);
	json_t *hosts = json_object();

	lore.round++;
	for (int member = 0; member < job->sender.host_count; member++) {
		int host = job->sender.hosts[member];
		struct ws_belief one = ws_speeds_belief(controller, kind, host);

		ws_believe(&lore, &one, USUAL_REWARD * speeds[member] / usual,
			   controller->learner->forgets);
		json_object_set_new(hosts, controller->fabric->nodes[host].name,
				    json_pack("{sf sf sf sf sf so}", "jobs", one.plays, "mean",
					      one.mean, "squares", one.squares, "rise", one.rise,
					      "fall", one.fall, "last_job",
					      ws_json_u64(one.round)));
	}

	json_t *news = json_pack("{s{s{so sf sf sf so}}}", "kinds", kind, "jobs",
				 ws_json_u64(lore.round), "noise", lore.noise, "samples",
				 lore.samples, "usual", usual, "hosts", hosts);

	json_object_update_recursive(placement->speeds, news);
	json_decref(news);
	placement->save_ns = placement->save_ns ?: ws_deadline(SAVE_NS);
}

static double worked_ns(const json_t *pace, int member)
{
	return json_number_value(json_array_get(json_object_get(pace, "worked_ns"), member));
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Jobs of one kind compare with each other. Any job compares its own hosts, for the kind "". */
static void take_lesson(struct ws_job *job)
{
	const struct ws_pace *pace = &job->pace;
	const char *kind = job->reservation ? ws_text_in(job->reservation->record, "kind") : "";
	double bytes = real_in(pace->latest, "bytes") - real_in(pace->learnt, "bytes");
	int count = job->sender.host_count;
	double speeds[WS_MAX_RANKS];
	double sorted[WS_MAX_RANKS];
	double longest_ns = 0;

	for (int i = 0; i < count; i++) {
		speeds[i] = worked_ns(pace->latest, i) - worked_ns(pace->learnt, i);
		longest_ns = MAX(longest_ns, speeds[i]);
	}
	if (count < 2 || bytes < 1 || longest_ns < LEAST_WORK_NS)
		return;
	for (int i = 0; i < count; i++)
		sorted[i] = speeds[i] = bytes * WS_SECOND / MAX(speeds[i], LEAST_WORK * longest_ns);
	qsort(sorted, count, sizeof(*sorted), by_value);
	learn(job, "", speeds, sorted[count / 2]);

	double usual = real_in(kind_named(job->session->controller, kind), "usual");

	if (*kind)
		learn(job, kind, speeds, usual > 0 ? usual : sorted[count / 2]);
}

void ws_speeds_note(struct ws_job *job, json_t *pace)
{
	struct ws_pace *own = &job->pace;

	own->learnt_ns = own->learnt_ns ?: ws_now_ns();
	if (pace) {
		json_decref(own->latest);
		own->latest = pace;
	}
	if (pace && ws_now_ns() < own->learnt_ns + LESSON_NS)
		return;
	if (own->latest)
		take_lesson(job);
	json_decref(own->learnt);
	*own = (struct ws_pace){ .learnt = own->latest, .learnt_ns = ws_now_ns() };
	if (!pace)
		json_decref(own->learnt);
}

json_t *ws_speeds_describe(const struct ws_controller *controller)
{
	json_t *described = json_object();
	const char *kind;
	const char *host;
	json_t *known;
	json_t *belief;

	json_object_foreach(json_object_get(controller->placement.speeds, "kinds"), kind, known) {
		json_t *hosts = json_object();

		json_object_foreach(json_object_get(known, "hosts"), host, belief)
			json_object_set_new(hosts, host,
					    json_pack("{sf sf}", "speed",
						      real_in(belief, "mean") / USUAL_REWARD,
						      "jobs", real_in(belief, "jobs")));
		json_object_set_new(described, kind, hosts);
	}
	return described;
}
