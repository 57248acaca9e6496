#include "user/plan/footprint.h"

#include "user/base/base.h"

void ws_footprint_free(struct ws_footprint *footprint)
{
	free(footprint->uses);
	free(footprint->chores);
	free(footprint->pins);
	*footprint = (struct ws_footprint){};
}

void ws_footprint_pin(struct ws_footprint *footprint, struct ws_pin pin)
{
	for (int i = 0; i < footprint->pin_count; i++) {
		if (footprint->pins[i].end == pin.end &&
		    ws_same_ip(&footprint->pins[i].to, &pin.to))
			return;
	}
	WS_APPEND(footprint->pins, footprint->pin_count, pin);
}

void ws_footprint_add(const struct ws_footprint *footprint, double rate_bps, double *by_link)
{
	for (int i = 0; i < footprint->use_count; i++) {
		const struct ws_use *use = &footprint->uses[i];

		by_link[use->link] += rate_bps * footprint->shares[use->tree] * use->load;
	}
}

static double rate_that_cores_allow(const struct ws_footprint *footprint, int nodes)
{
	double rate_bps = WS_FASTEST_BPS;

	if (!footprint->chore_count)
		return rate_bps;

	double *loads = ws_zeros(nodes + WS_MAX_RANKS, sizeof(*loads));

	for (int i = 0; i < footprint->chore_count; i++) {
		const struct ws_chore *chore = &footprint->chores[i];

		loads[chore->worker] += footprint->shares[chore->tree] * chore->load;
		rate_bps = MIN(rate_bps, chore->capacity_bps / loads[chore->worker]);
	}
	free(loads);
	return rate_bps;
}

struct ws_limit ws_footprint_limit(const struct ws_footprint *footprint,
				   const struct ws_fabric *fabric, const double *spare_bps)
{
	double *loads = ws_zeros(fabric->link_count, sizeof(*loads));
	struct ws_limit limit = { rate_that_cores_allow(footprint, fabric->node_count), -1 };

	ws_footprint_add(footprint, 1, loads);
	for (int i = 0; i < footprint->use_count; i++) {
		int link = footprint->uses[i].link;
		double rate_bps = (spare_bps ? spare_bps[link] : ws_rated_bps(fabric, link)) /
				  loads[link];

		if (rate_bps < limit.rate_bps)
			limit = (struct ws_limit){ rate_bps, link };
	}
	free(loads);
	return limit;
}
