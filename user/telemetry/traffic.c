#include "user/telemetry/traffic.h"

#include <math.h>
#include <string.h>

#include "user/base/base.h"
#include "user/plan/planners.h"

#define MEAN_NS (3 * WS_SECOND)
/* After which a job's last plan is out of the meters. */
#define SETTLING_NS (5 * WS_REPORT_NS / 2)

/* As parts of a link's capacity. */
#define NOISE 0.05
#define IDLE 1e-3
#define LEAST_SPARE 0.02 /* whoever fills a link gives some of it up */
#define WHEN_DOWN 1e-4	 /* a job that has no other way still gets a plan */

void ws_traffic_open(struct ws_traffic *traffic, const struct ws_fabric *fabric)
{
	int links = fabric->link_count;

	*traffic = (struct ws_traffic){ .fabric = fabric,
					.meters = ws_zeros(2 * links, sizeof(*traffic->meters)),
					.own = ws_zeros(links, sizeof(*traffic->own)),
					.planned_bps = ws_zeros(links, sizeof(double)),
					.active = ws_zeros(links, sizeof(int)),
					.queue_ns = ws_zeros(links, sizeof(int64_t)),
					.spare_bps = ws_zeros(links, sizeof(double)) };
	ws_traffic_update(traffic, 0);
}

void ws_traffic_close(struct ws_traffic *traffic)
{
	free(traffic->meters);
	free(traffic->own);
	free(traffic->planned_bps);
	free(traffic->active);
	free(traffic->queue_ns);
	free(traffic->spare_bps);
	ws_footprint_free(&traffic->held);
}

static const struct ws_footprint *newest_plan(const struct ws_sender *sender)
{
	return sender->proposed.tree_count ? &sender->proposed : &sender->in_use;
}

static void count_own(struct ws_traffic *traffic, const struct ws_sender *sender)
{
	for (int i = 0; i < sender->in_use.use_count; i++) {
		const struct ws_use *use = &sender->in_use.uses[i];
		struct ws_own_load *own = &traffic->own[use->link];
		double least_bps = WS_FASTEST_BPS;
		double most_bps = 0;

		for (int report = 0; report < WS_SENDER_REPORTS; report++) {
			least_bps = MIN(least_bps, sender->tree_bps[report][use->tree]);
			most_bps = MAX(most_bps, sender->tree_bps[report][use->tree]);
		}
		own->least_bps += least_bps * use->load;
		own->most_bps += most_bps * use->load;
		if (most_bps > 0)
			own->duty = MIN(own->duty, sender->duty);
	}
}

static bool is_active(const struct ws_traffic *traffic, int link, double bps)
{
	return bps > IDLE * ws_rated_bps(traffic->fabric, link);
}

/* Uses the spare rates for its sums, and leaves zeros there. */
static void count_planned(struct ws_traffic *traffic, const struct ws_sender *sender)
{
	const struct ws_footprint *plan = newest_plan(sender);

	ws_footprint_add(plan, sender->mean_bps, traffic->spare_bps);
	for (int i = 0; i < plan->use_count; i++) {
		int link = plan->uses[i].link;

		traffic->planned_bps[link] += traffic->spare_bps[link];
		traffic->active[link] += is_active(traffic, link, traffic->spare_bps[link]);
		traffic->spare_bps[link] = 0;
	}
}

void ws_traffic_update(struct ws_traffic *traffic, int64_t now_ns)
{
	double weight = MIN((double)(now_ns - traffic->now_ns) / MEAN_NS, 1);
	struct ws_sender *sender;

	traffic->now_ns = now_ns;
	for (int link = 0; link < traffic->fabric->link_count; link++) {
		traffic->own[link] = (struct ws_own_load){ .duty = 1 };
		traffic->planned_bps[link] = traffic->spare_bps[link] = 0;
		traffic->active[link] = 0;
		traffic->queue_ns[link] = 0;
		for (int end = 2 * link; end < 2 * link + 2; end++) {
			ws_meter_age(&traffic->meters[end], now_ns);
			traffic->queue_ns[link] += MAX(traffic->meters[end].readings[0].queue_ns,
						       0);
		}
	}
	LIST_FOREACH(sender, &traffic->senders, link) {
		double latest_bps = 0;

		for (int tree = 0; tree < sender->in_use.tree_count; tree++)
			latest_bps += sender->tree_bps[0][tree];
		sender->mean_bps += (latest_bps - sender->mean_bps) * weight;
		count_own(traffic, sender);
		count_planned(traffic, sender);
	}
}

void ws_traffic_read(struct ws_traffic *traffic, int end, struct ws_reading reading)
{
	ws_meter_add(&traffic->meters[end], reading, traffic->own[end / 2],
		     ws_rated_bps(traffic->fabric, end / 2), traffic->now_ns);
}

void ws_traffic_join(struct ws_traffic *traffic, struct ws_sender *sender)
{
	sender->spare_bps = ws_zeros(traffic->fabric->link_count, sizeof(double));
	LIST_INSERT_HEAD(&traffic->senders, sender, link);
}

static void hold_meters(struct ws_traffic *traffic, const struct ws_footprint *plan)
{
	for (int i = 0; i < plan->use_count; i++) {
		int link = plan->uses[i].link;

		for (int end = 2 * link; end < 2 * link + 2; end++)
			ws_meter_hold(&traffic->meters[end], traffic->own[link]);
	}
}

/* What it sent last must not seem to be someone else's. */
static void retire_plan(struct ws_traffic *traffic, struct ws_sender *sender)
{
	hold_meters(traffic, &sender->in_use);
	ws_footprint_free(&sender->in_use);
}

void ws_traffic_leave(struct ws_traffic *traffic, struct ws_sender *sender)
{
	retire_plan(traffic, sender);
	LIST_REMOVE(sender, link);
	ws_footprint_free(&sender->proposed);
	free(sender->spare_bps);
}

void ws_sender_report(struct ws_sender *sender, const double *tree_bps, double duty)
{
	memmove(sender->tree_bps + 1, sender->tree_bps,
		sizeof(sender->tree_bps) - sizeof(sender->tree_bps[0]));
	memcpy(sender->tree_bps[0], tree_bps, sender->in_use.tree_count * sizeof(*tree_bps));
	sender->duty = duty;
}

/* Until it reports, it is taken to send all that it can. */
void ws_traffic_adopt(struct ws_traffic *traffic, struct ws_sender *sender)
{
	struct ws_limit limit = ws_footprint_limit(&sender->proposed, traffic->fabric,
						   sender->spare_bps);

	if (!sender->settled_ns)
		sender->mean_bps = limit.rate_bps;
	hold_meters(traffic, &sender->proposed);
	retire_plan(traffic, sender);
	sender->in_use = sender->proposed;
	sender->proposed = (struct ws_footprint){};
	memset(sender->tree_bps, 0, sizeof(sender->tree_bps));
	for (int tree = 0; tree < sender->in_use.tree_count; tree++)
		sender->tree_bps[0][tree] = limit.rate_bps * sender->in_use.shares[tree];
	sender->duty = 1;
	sender->settled_ns = traffic->now_ns + SETTLING_NS;
}

double ws_traffic_capacity_bps(const struct ws_traffic *traffic, int end)
{
	double learnt_bps = traffic->meters[end].capacity_bps;

	return learnt_bps > 0 ? learnt_bps : ws_rated_bps(traffic->fabric, end / 2);
}

static double foreign_bps(const struct ws_traffic *traffic, int end)
{
	double bps = ws_meter_other_bps(&traffic->meters[end], traffic->own[end / 2]);

	return bps > NOISE * ws_traffic_capacity_bps(traffic, end) ? bps : 0;
}

/* What the direction leaves to jobs. */
static double room_in(const struct ws_traffic *traffic, int end)
{
	double capacity_bps = ws_traffic_capacity_bps(traffic, end);

	if (traffic->meters[end].readings[0].is_down)
		return WHEN_DOWN * MIN(capacity_bps, WS_FASTEST_BPS / 100);
	return MAX(capacity_bps - foreign_bps(traffic, end), LEAST_SPARE * capacity_bps);
}

/* Other jobs keep what they use, down to an equal share. */
static void find_spare(struct ws_traffic *traffic, const struct ws_sender *sender)
{
	double *spare_bps = traffic->spare_bps;

	memset(spare_bps, 0, traffic->fabric->link_count * sizeof(*spare_bps));
	ws_footprint_add(newest_plan(sender), sender->mean_bps, spare_bps);
	for (int link = 0; link < traffic->fabric->link_count; link++) {
		double room_bps = MIN(room_in(traffic, 2 * link), room_in(traffic, 2 * link + 1));
		double others_bps = traffic->planned_bps[link] - spare_bps[link];
		int others = traffic->active[link] - is_active(traffic, link, spare_bps[link]);

		spare_bps[link] = others_bps < NOISE * room_bps ?
					  room_bps :
					  MAX(room_bps - others_bps,
					      room_bps / (MAX(others, 1) + 1));
	}
}

static void hold_pins(struct ws_traffic *traffic, const struct ws_footprint *plan)
{
	for (int i = 0; i < plan->pin_count; i++)
		ws_footprint_pin(&traffic->held, plan->pins[i]);
}

void ws_traffic_inform(struct ws_traffic *traffic, struct ws_sender *sender, struct ws_scene *scene)
{
	const struct ws_sender *other;

	ws_traffic_update(traffic, traffic->now_ns);
	find_spare(traffic, sender);
	memcpy(sender->spare_bps, traffic->spare_bps, traffic->fabric->link_count * sizeof(double));
	sender->host_count = scene->demand->member_count;
	memcpy(sender->hosts, scene->member_nodes, sizeof(sender->hosts));
	ws_footprint_free(&traffic->held);
	LIST_FOREACH(other, &traffic->senders, link) {
		if (other != sender) {
			hold_pins(traffic, &other->in_use);
			hold_pins(traffic, &other->proposed);
		}
	}
	scene->conditions.spare_bps = sender->spare_bps;
	scene->conditions.queue_ns = traffic->queue_ns;
	scene->conditions.present = sender->in_use.tree_count ? &sender->in_use : NULL;
	scene->conditions.pins = traffic->held.pins;
	scene->conditions.pin_count = traffic->held.pin_count;
}

/* Each host's links carry the tensor at least once. */
static double ceiling_bps(const struct ws_traffic *traffic, const struct ws_sender *sender)
{
	double least_bps = WS_FASTEST_BPS;

	for (int i = 0; i < sender->host_count; i++) {
		double bps = 0;

		WS_EACH_END(end, traffic->fabric, sender->hosts[i])
			bps += traffic->spare_bps[end / 2];
		least_bps = MIN(least_bps, bps);
	}
	return least_bps;
}

static bool differs(const struct ws_traffic *traffic, const struct ws_sender *sender, int link)
{
	return fabs(traffic->spare_bps[link] - sender->spare_bps[link]) >
	       NOISE * sender->spare_bps[link];
}

/* The links of other jobs' hosts do not matter to it. */
bool ws_traffic_is_stale(struct ws_traffic *traffic, const struct ws_sender *sender)
{
	const struct ws_fabric *fabric = traffic->fabric;
	bool has_changed = false;

	if (!sender->in_use.tree_count || sender->proposed.tree_count ||
	    traffic->now_ns < sender->settled_ns)
		return false;
	find_spare(traffic, sender);
	for (int link = 0; link < fabric->link_count; link++) {
		if (fabric->nodes[ws_node_at(fabric, 2 * link)].kind != WS_HOST &&
		    fabric->nodes[ws_node_across(fabric, 2 * link)].kind != WS_HOST)
			has_changed |= differs(traffic, sender, link);
	}
	for (int i = 0; i < sender->host_count; i++) {
		WS_EACH_END(end, fabric, sender->hosts[i])
			has_changed |= differs(traffic, sender, end / 2);
	}
	return has_changed &&
	       ceiling_bps(traffic, sender) >=
		       WS_WORTH_A_CHANGE * ws_footprint_limit(&sender->in_use, traffic->fabric,
							      traffic->spare_bps)
						   .rate_bps;
}

struct ws_hindrance ws_traffic_explain(const struct ws_traffic *traffic,
				       const struct ws_sender *sender, int link)
{
	int end = 2 * link + (room_in(traffic, 2 * link + 1) < room_in(traffic, 2 * link));

	return (struct ws_hindrance){ traffic->meters[end].readings[0].is_down,
				      traffic->meters[end].capacity_bps,
				      ws_traffic_capacity_bps(traffic, end) -
					      sender->spare_bps[link] };
}
