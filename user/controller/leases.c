/* Which job has which slots of which box. */
#include <limits.h>
#include <string.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/plan/pool.h"

static int reserve(struct ws_box *box, uint32_t least, struct ws_order *order)
{
	const struct ws_stage *others[WS_MAX_STAGES];
	struct ws_lease *lease;
	size_t count = 0;

	LIST_FOREACH(lease, &box->leases, link)
		others[count++] = &lease->order.stage;

	int status = ws_plan_lease(box->pool, others, count, least, &order->stage);

	if (status)
		return ws_fail(-status, "%s %s", box->name, ws_error());
	lease = ws_zeros(1, sizeof(*lease));
	lease->order = *order;
	LIST_INSERT_HEAD(&box->leases, lease, link);
	return 0;
}

/* `keep` returns whether a lease stays. The agents hear of it only if `tell`. */
static void filter(struct ws_controller *controller,
		   bool (*keep)(const struct ws_lease *lease, const void *context),
		   const void *context, bool tell)
{
	struct ws_box *box;

	TAILQ_FOREACH(box, &controller->boxes, link) {
		for (struct ws_lease *next = LIST_FIRST(&box->leases); next;) {
			struct ws_lease *lease = next;

			next = LIST_NEXT(lease, link);
			if (keep(lease, context))
				continue;
			if (tell)
				box->session->send(box->session,
						   json_pack("{si}", "remove",
							     lease->order.stage.index));
			LIST_REMOVE(lease, link);
			free(lease);
		}
	}
}

static bool is_of_another_plan(const struct ws_lease *lease, const void *order)
{
	return lease->order.key.key != ((const struct ws_order *)order)->key.key;
}

static int smallest_mtu(const struct ws_demand *demand, const struct ws_plan *plan)
{
	int mtu = plan->mtu ?: INT_MAX;

	for (int member = 0; member < demand->member_count; member++)
		mtu = MIN(mtu, demand->members[member].mtu);
	return mtu;
}

/* Of a job's window: twice the tree's share, since runs of chunks fall unevenly. */
static double part_of(const struct ws_tree *tree, uint32_t need)
{
	return MIN(MAX(2.0 * tree->weight / WS_WHOLE_WEIGHT, (double)WS_FEWEST_SLOTS / need), 1);
}

static struct ws_stake *stake_in(struct ws_wish *wish, int agent)
{
	for (int i = 0; i < wish->count; i++) {
		if (wish->stakes[i].box == agent)
			return &wish->stakes[i];
	}
	WS_APPEND(wish->stakes, wish->count, (struct ws_stake){ .box = agent });
	return &wish->stakes[wish->count - 1];
}

struct ws_wish ws_leases_wish(const struct ws_demand *demand, const struct ws_plan *plan,
			      uint32_t need)
{
	struct ws_wish wish = {};

	for (const struct ws_tree *tree = plan->trees; tree < plan->trees + plan->tree_count;
	     tree++) {
		for (int i = 0; i < tree->site_count && tree->sites[i].kind != WS_IN_RANK; i++) {
			struct ws_room *each = &stake_in(&wish, tree->sites[i].owner)->each;

			each->slots += part_of(tree, need);
			each->rows += part_of(tree, need) *
				      (ws_site_standing(tree, demand, i).children + 1);
			each->stages++;
		}
	}
	return wish;
}

int ws_leases_reserve(struct ws_job *job, int64_t number, const struct ws_demand *demand,
		      struct ws_plan *plan, uint32_t window, int *full_agent)
{
	double got = WS_WINDOW;
	struct ws_controller *controller = job->session->controller;
	struct ws_order order = { .job = job->id,
				  .plan = number,
				  .mtu = smallest_mtu(demand, plan) };

	for (struct ws_tree *tree = plan->trees; tree < plan->trees + plan->tree_count; tree++) {
		double part = part_of(tree, job->tenancy.claimant.need);
		uint32_t least = MAX((uint32_t)(part * window + 1e-6), 1);
		uint32_t most = job->grant.role == WS_JOB ?
					(uint32_t)(part * ws_job_most_slots(job)) :
					WS_WINDOW;

		if (tree->sites[0].kind == WS_IN_RANK)
			continue;
		tree->slots = controller->is_ample || job->tenancy.is_pinned ?
				      MAX(MIN(tree->slots, most), least) :
				      least;
		for (int i = 0; i < tree->site_count; i++) {
			struct ws_standing standing = ws_site_standing(tree, demand, i);

			order.key = (struct ws_stage_key){ plan->key, tree - plan->trees,
							   standing.level };
			order.stage = ws_stage_for(tree, demand, standing, i > 0);
			memcpy(order.stage.job, job->name, sizeof(order.stage.job) - 1);
			order.parent.ip = tree->sites[i].up.ip;
			order.source = tree->sites[i].source;
			if (plan->limit_bps && !i) {
				order.stage.limit_kbit = MIN(plan->limit_bps / 1000, UINT32_MAX);
				order.stage.meter = ws_number_in(job->reservation->record, "meter");
			}
			*full_agent = tree->sites[i].owner;

			int status = reserve(ws_box_with_id(controller, *full_agent), least,
					     &order);

			if (status) {
				filter(controller, is_of_another_plan, &order, false);
				return status;
			}
			tree->slots = order.stage.slots;
		}
		got = MIN(got, tree->slots / part);
	}
	return (int)MAX(got, window);
}

struct ws_pool_size ws_leases_total(const struct ws_box *box)
{
	struct ws_pool_size leased = {};
	const struct ws_lease *lease;

	LIST_FOREACH(lease, &box->leases, link) {
		leased.slots += lease->order.stage.slots;
		leased.rows += ws_stage_rows(&lease->order.stage);
	}
	return leased;
}

void ws_leases_install(const struct ws_job *job, int64_t number)
{
	const struct ws_lease *lease;
	struct ws_box *box;

	TAILQ_FOREACH(box, &job->session->controller->boxes, link) {
		LIST_FOREACH(lease, &box->leases, link) {
			if (lease->order.job == job->id && lease->order.plan == number)
				box->session->send(box->session,
						   json_pack("{so}", "install",
							     ws_order_to_json(&lease->order)));
		}
	}
}

static bool is_kept(const struct ws_lease *lease, const void *context)
{
	const struct ws_order *kept = context;

	return lease->order.job != kept->job || lease->order.plan == kept->plan;
}

void ws_leases_release(struct ws_controller *controller, uint64_t job, int64_t kept)
{
	filter(controller, is_kept, &(struct ws_order){ .job = job, .plan = kept }, true);
}

static bool is_wanted(const struct ws_lease *lease, const void *controller)
{
	return ws_now_ns() < lease->expires_ns || ws_job_with_id(controller, lease->order.job);
}

void ws_leases_expire(struct ws_controller *controller)
{
	filter(controller, is_wanted, controller, true);
}
