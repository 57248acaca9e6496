#include "user/proto/plans.h"

#include "user/base/base.h"
#include "user/base/error.h"

json_t *ws_demand_to_json(const struct ws_demand *demand)
{
	json_t *members = json_array();

	for (const struct ws_member *one = demand->members;
	     one < demand->members + demand->member_count; one++)
		json_array_append_new(members,
				      json_pack("{so so si sb}", "address", ws_json_ip(&one->ip),
						"rate_bps", ws_json_u64(one->rate_bps), "mtu",
						one->mtu, "hidden", one->hidden));
	return json_pack("{si so so sb sb sb}", "ranks", demand->ranks, "members", members,
			 "round_trip_ns", ws_json_u64(demand->round_trip_ns), "sums_locally",
			 demand->sums_locally, "flat", demand->flat, "only_xdp", demand->only_xdp);
}

int ws_demand_from_json(const json_t *message, struct ws_demand *demand)
{
	const json_t *members = json_object_get(message, "members");
	json_int_t ranks = ws_number_in(message, "ranks");
	json_int_t count = (json_int_t)json_array_size(members);

	if (count < 1 || count > ranks || ranks > WS_MAX_RANKS)
		return ws_fail(EINVAL, "%lld ranks in %lld members are not a job of up to %d ranks",
			       ranks, count, WS_MAX_RANKS);
	demand->ranks = (int)ranks;
	demand->member_count = (int)count;
	demand->round_trip_ns = MIN(MAX(ws_number_in(message, "round_trip_ns"), 0), WS_SECOND);
	demand->sums_locally = ws_flag_in(message, "sums_locally");
	demand->flat = ws_flag_in(message, "flat");
	demand->only_xdp = ws_flag_in(message, "only_xdp");
	for (int i = 0; i < count; i++) {
		const json_t *one = json_array_get(members, i);

		demand->members[i] = (struct ws_member){ ws_ip_in(one, "address"),
							 ws_number_in(one, "rate_bps"),
							 (int)ws_number_in(one, "mtu"),
							 ws_flag_in(one, "hidden") };
	}
	return 0;
}

static json_t *hop_to_json(const struct ws_hop *hop)
{
	return json_pack("{si so*}", "site", hop->site, "address",
			 ws_ip_is_set(&hop->ip) ? ws_json_ip(&hop->ip) : NULL);
}

static struct ws_hop hop_from_json(const json_t *hop)
{
	return (struct ws_hop){ (int)ws_number_in(hop, "site"), ws_ip_in(hop, "address") };
}

/* Members are written as runs that take the same hop, which keeps a large job's plan short. */
static json_t *tree_to_json(const struct ws_tree *tree, int members)
{
	json_t *sites = json_array();
	json_t *runs = json_array();
	int start = 0;

	for (const struct ws_site *site = tree->sites; site < tree->sites + tree->site_count;
	     site++)
		json_array_append_new(sites, json_pack("{si si so}", "kind", site->kind, "owner",
						       site->owner, "up", hop_to_json(&site->up)));
	for (int end = 1; end <= members; end++) {
		const struct ws_hop *hop = &tree->first[start];

		if (end < members && tree->first[end].site == hop->site &&
		    ws_same_ip(&tree->first[end].ip, &hop->ip))
			continue;
		json_array_append_new(runs,
				      json_pack("{si so}", "end", end, "up", hop_to_json(hop)));
		start = end;
	}
	return json_pack("{si si so so}", "weight", tree->weight, "slots", tree->slots, "sites",
			 sites, "members", runs);
}

json_t *ws_plan_to_json(const struct ws_plan *plan, const struct ws_demand *demand)
{
	json_t *trees = json_array();

	for (int i = 0; i < plan->tree_count; i++)
		json_array_append_new(trees, tree_to_json(&plan->trees[i], demand->member_count));
	return json_pack("{so so si si so}", "key", ws_json_u64(plan->key), "limit_bps",
			 ws_json_u64(plan->limit_bps), "turn", plan->turn, "mtu", plan->mtu,
			 "trees", trees);
}

static bool read_sites(const json_t *sites, const struct ws_demand *demand, struct ws_tree *tree)
{
	tree->site_count = (int)MIN(json_array_size(sites), WS_MAX_SITES);
	for (int i = 0; i < tree->site_count; i++) {
		const json_t *one = json_array_get(sites, i);
		struct ws_site *site = &tree->sites[i];

		*site = (struct ws_site){ ws_number_in(one, "kind"),
					  (int)ws_number_in(one, "owner"),
					  .up = hop_from_json(json_object_get(one, "up")) };
		if (site->kind > WS_IN_RANK || site->up.site >= i || site->up.site < (i ? 0 : -1) ||
		    site->owner < 0 ||
		    (site->kind == WS_IN_RANK && site->owner >= demand->member_count))
			return false;
	}
	return true;
}

static bool read_tree(const json_t *message, const struct ws_demand *demand, struct ws_tree *tree)
{
	const json_t *run;
	int member = 0;
	size_t i;

	tree->weight = MIN((uint64_t)ws_number_in(message, "weight"), WS_WHOLE_WEIGHT);
	tree->slots = ws_number_in(message, "slots");
	if (!tree->slots || tree->slots > WS_WINDOW ||
	    !read_sites(json_object_get(message, "sites"), demand, tree))
		return false;
	json_array_foreach(json_object_get(message, "members"), i, run) {
		struct ws_hop hop = hop_from_json(json_object_get(run, "up"));

		if (hop.site < 0 || hop.site >= tree->site_count)
			return false;
		while (member < MIN(ws_number_in(run, "end"), demand->member_count))
			tree->first[member++] = hop;
	}
	for (int site = 0; member == demand->member_count && site < tree->site_count; site++) {
		if (ws_site_standing(tree, demand, site).children - 1 >= WS_MAX_CHILDREN)
			return false;
	}
	return member == demand->member_count;
}

int ws_plan_from_json(const json_t *message, const struct ws_demand *demand, struct ws_plan *plan)
{
	const json_t *trees = json_object_get(message, "trees");
	bool is_sound = json_array_size(trees) - 1 < WS_MAX_TREES;

	plan->key = ws_number_in(message, "key");
	plan->limit_bps = ws_number_in(message, "limit_bps");
	plan->mtu = (int)ws_number_in(message, "mtu");
	plan->turn = MIN((uint64_t)ws_number_in(message, "turn"), WS_LONGEST_TURN);
	plan->tree_count = (int)json_array_size(trees);
	for (int i = 0; is_sound && i < plan->tree_count; i++)
		is_sound = read_tree(json_array_get(trees, i), demand, &plan->trees[i]);
	return is_sound ? 0 : ws_fail(EPROTO, "the plan is malformed");
}
