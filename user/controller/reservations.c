/* Reservations, as stored and as they hold the substrate, and the jobs that run on them. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/controller/controller.h"
#include "user/controller/store.h"

#define FILE_NAME "reservations.json"
#define FILE_VERSION 1
#define RETURN_NS (5 * WS_SECOND) /* for a program that makes its communicator again */

/* Which of the links of its kind between its two nodes this is, in the file's order. */
static int ordinal_of(const struct ws_fabric *fabric, int end)
{
	int ordinal = 0;

	WS_EACH_END(other, fabric, ws_node_at(fabric, end))
		ordinal += other < end &&
			   ws_node_across(fabric, other) == ws_node_across(fabric, end) &&
			   fabric->links[other / 2].is_switchable ==
				   fabric->links[end / 2].is_switchable;
	return ordinal;
}

json_t *ws_tree_record(const struct ws_fabric *fabric, const struct ws_embedding *tree)
{
	json_t *twigs = json_array();

	for (const struct ws_twig *twig = tree->twigs; twig < tree->twigs + tree->count; twig++) {
		json_t *one = json_pack("{ss}", "node", fabric->nodes[twig->node].name);

		if (twig->parent >= 0)
			json_object_update_new(
				one, json_pack("{si si sb}", "parent", twig->parent, "link",
					       ordinal_of(fabric, twig->end), "switched",
					       fabric->links[twig->end / 2].is_switchable));
		json_array_append_new(twigs, one);
	}
	return twigs;
}

static int read_twig(const struct ws_controller *controller, const json_t *record, bool has_parent,
		     struct ws_embedding *tree)
{
	const struct ws_fabric *fabric = controller->fabric;
	const char *name = ws_text_in(record, "node");
	uint64_t parent = ws_number_in(record, "parent");
	struct ws_twig twig = { ws_fabric_node_named(fabric, name), -1, -1 };

	if (twig.node < 0)
		return ws_fail(ENOENT, "the topology has no node '%.80s'", name);
	WS_EACH_END(end, fabric, twig.node) {
		if (has_parent && parent < (uint64_t)tree->count &&
		    ws_node_across(fabric, end) == tree->twigs[parent].node &&
		    !ws_is_host_twig(fabric, &tree->twigs[parent]) &&
		    fabric->links[end / 2].is_switchable == ws_flag_in(record, "switched") &&
		    ordinal_of(fabric, end) == ws_number_in(record, "link"))
			twig = (struct ws_twig){ twig.node, (int)parent, end };
	}
	if (has_parent && twig.end < 0)
		return ws_fail(ENOENT, "the topology lacks its link from %s", name);
	WS_APPEND(tree->twigs, tree->count, twig);
	return 0;
}

struct ws_reservation *ws_reservation_admit(struct ws_controller *controller, json_t *record)
{
	struct ws_placement *placement = &controller->placement;
	struct ws_reservation *new = ws_zeros(1, sizeof(*new));
	const json_t *twig;
	size_t i;

	new->record = record;
	new->need.compute = MIN(MAX(ws_number_in(record, "compute"), 0), WS_MOST_COMPUTE);
	new->need.rate_bps = ws_number_in(record, "rate_bps");
	json_array_foreach(json_object_get(record, "tree"), i, twig) {
		if (read_twig(controller, twig, i && new->need.rate_bps, &new->tree)) {
			snprintf(new->trouble, sizeof(new->trouble), "%s", ws_error());
			new->need.hosts = new->tree.count = 0;
			break;
		}
		new->need.hosts += ws_is_host_twig(controller->fabric, &new->tree.twigs[i]);
	}
	ws_substrate_hold(&placement->substrate, &new->need, &new->tree, 1);
	TAILQ_INSERT_TAIL(&placement->reservations, new, link);
	placement->count++;
	return new;
}

void ws_reservation_dismiss(struct ws_controller *controller, struct ws_reservation *reservation)
{
	struct ws_placement *placement = &controller->placement;

	if (reservation->asker)
		reservation->asker->awaited = NULL;
	ws_substrate_hold(&placement->substrate, &reservation->need, &reservation->tree, -1);
	TAILQ_REMOVE(&placement->reservations, reservation, link);
	placement->count--;
	json_decref(reservation->record);
	free(reservation->tree.twigs);
	free(reservation);
}

int ws_reservations_save(const struct ws_controller *controller)
{
	const struct ws_reservation *one;
	json_t *records = json_array();

	TAILQ_FOREACH(one, &controller->placement.reservations, link) {
		if (!one->asker)
			json_array_append(records, one->record);
	}
	return ws_store_write(controller->state_folder, FILE_NAME, FILE_VERSION,
			      json_pack("{so}", "reservations", records));
}

int ws_reservations_open(struct ws_controller *controller)
{
	struct ws_placement *placement = &controller->placement;
	json_t *content;
	json_t *record;
	size_t i;
	int status = ws_store_read(controller->state_folder, FILE_NAME, FILE_VERSION, &content);

	ws_substrate_open(&placement->substrate, controller->fabric);
	placement->failed_ns = ws_zeros(controller->fabric->link_count, sizeof(int64_t));
	placement->dice.state = ws_random_u64();
	json_array_foreach(json_object_get(content, "reservations"), i, record) {
		struct ws_reservation *one = ws_reservation_admit(controller, json_incref(record));

		one->spare_ns = ws_deadline(WS_ORPHAN_NS);
		if (*one->trouble)
			ws_log("reservation", ws_text_in(record, "name"), "holds nothing: %s",
			       one->trouble);
	}
	json_decref(content);
	return status ?: ws_speeds_open(controller);
}

void ws_reservations_close(struct ws_controller *controller)
{
	struct ws_placement *placement = &controller->placement;

	for (struct ws_reservation *next = TAILQ_FIRST(&placement->reservations); next;) {
		struct ws_reservation *one = next;

		next = TAILQ_NEXT(one, link);
		ws_reservation_dismiss(controller, one);
	}
	ws_speeds_save(controller);
	ws_substrate_close(&placement->substrate);
	json_decref(placement->speeds);
	free(placement->failed_ns);
}

/* 0 unless it has all of the job's hosts. Hosts may be shared, so the closest fit wins. */
static int fit_of(const struct ws_reservation *reservation, const bool *is_member, int hosts)
{
	int found = 0;

	for (int i = 0; i < reservation->tree.count; i++)
		found += is_member[reservation->tree.twigs[i].node];
	if (found < hosts || reservation->asker)
		return 0;
	return 1 + 4 * (reservation->need.hosts == hosts) +
	       2 * !ws_flag_in(reservation->record, "has_run") + !reservation->jobs;
}

void ws_reservation_enter(struct ws_job *job)
{
	struct ws_controller *controller = job->session->controller;
	struct ws_reservation *one;
	int hosts = 0;
	int best = 0;

	if (job->reservation || !controller->placement.count)
		return;

	bool *is_member = ws_zeros(controller->fabric->node_count, sizeof(*is_member));

	for (int i = 0; i < job->sender.host_count; i++) {
		hosts += !is_member[job->sender.hosts[i]];
		is_member[job->sender.hosts[i]] = true;
	}
	TAILQ_FOREACH(one, &controller->placement.reservations, link) {
		bool may_enter = job->grant.role == WS_OPERATOR ||
				 !strcmp(job->name, ws_text_in(one->record, "name"));
		int fit = may_enter ? fit_of(one, is_member, hosts) : 0;

		job->reservation = fit > best ? one : job->reservation;
		best = MAX(best, fit);
	}
	free(is_member);
	one = job->reservation;
	if (!one)
		return;
	one->jobs++;
	one->is_spent = false;
	if (ws_flag_in(one->record, "has_run"))
		return;
	json_object_set_new(one->record, "has_run", json_true());
	if (ws_reservations_save(controller))
		fprintf(stderr, "%s\n", ws_error());
}

void ws_reservation_leave(struct ws_job *job)
{
	struct ws_reservation *one = job->reservation;

	if (!one || --one->jobs)
		return;
	one->spare_ns = ws_deadline(RETURN_NS);
	one->is_spent = !ws_flag_in(one->record, "keep");
}
