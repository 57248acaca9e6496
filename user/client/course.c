#include "user/client/course.h"

#include <string.h>

#include "bpf/link.h"
#include "user/base/error.h"
#include "user/proto/plans.h"

struct builder {
	struct ws_course *course;
	const struct ws_roster *roster;
	const struct ws_tree *tree;
	int tree_number;
	int rank;
	struct ws_udp *udp;
	struct ws_uplink model;
};

/* Where a child joins, and as which. */
struct target {
	struct ws_site site;
	struct ws_endpoint endpoint;
	uint32_t place;
};

static int leader_of(const struct builder *builder, int member)
{
	return ws_roster_leader(builder->roster, member, builder->tree_number);
}

static struct target target_of(const struct builder *builder, struct ws_site site,
			       const struct ws_ip *ip, uint32_t place)
{
	struct target target = { site, { .ip = *ip, .port = WS_AGGREGATOR_PORT }, place };

	if (site.kind == WS_IN_RANK)
		target.endpoint = ws_roster_dial(builder->roster, builder->rank,
						 leader_of(builder, site.owner));
	return target;
}

static void approach(const struct builder *builder, struct ws_link *link, uint32_t from_level,
		     const struct target *target)
{
	struct ws_course *course = builder->course;
	struct ws_approach *added = &course->approaches[course->approach_count++];
	struct ws_stage_key key = { course->key, builder->tree_number, from_level };

	*added = (struct ws_approach){ builder->model, target->site, builder->tree->sites[0] };
	added->uplink.link = link;
	added->uplink.hello = ws_hello_from(&key, target->place);
	if (target->site.kind == WS_IN_XDP) {
		added->uplink.frame_packets = MIN(added->uplink.frame_packets, WS_MAX_XDP_PACKETS);
		added->uplink.hello.terms.has_lanes = course->is_fast && !from_level;
	}
}

/* `parent` is NULL for a root. */
static int host(const struct builder *builder, struct ws_standing standing,
		const struct target *parent)
{
	struct ws_course *course = builder->course;
	struct ws_stage_key key = { course->key, builder->tree_number, standing.level };

	standing.place = parent ? parent->place : 0;

	struct ws_stage stage = ws_stage_for(builder->tree, &builder->roster->demand, standing,
					     parent);

	if (course->approach_count == WS_COUNT_OF(course->approaches) - WS_MAX_TREES)
		return ws_fail(EPROTO, "the plan gives this rank too many stages");
	course->station = course->station ?: ws_station_new(builder->udp);

	struct ws_link *link = ws_station_add(course->station, &key, &stage,
					      parent ? &parent->endpoint : &(struct ws_endpoint){});

	if (link && parent)
		approach(builder, link, standing.level, parent);
	return link ? 0 : ws_fail(ENOMEM, "out of memory for this rank's slots");
}

static int host_sites(const struct builder *builder, int member)
{
	const struct ws_tree *tree = builder->tree;
	int status = 0;

	for (int i = 0; i < tree->site_count && !status; i++) {
		const struct ws_site *site = &tree->sites[i];

		if (site->kind != WS_IN_RANK || site->owner != member)
			continue;

		struct ws_standing standing = ws_site_standing(tree, &builder->roster->demand, i);
		struct target parent = target_of(builder, tree->sites[MAX(site->up.site, 0)],
						 &site->up.ip, standing.place);

		status = host(builder, standing, i ? &parent : NULL);
	}
	return status;
}

static int enter_tree(const struct builder *builder)
{
	const struct ws_roster *roster = builder->roster;
	const struct ws_tree *tree = builder->tree;
	struct ws_leg *leg = &builder->course->legs[builder->tree_number];
	int member = roster->ranks[builder->rank].member;
	const struct ws_hop *hop = &tree->first[member];
	struct target first = target_of(builder, tree->sites[hop->site], &hop->ip,
					ws_member_place(tree, member));
	bool leads = leader_of(builder, member) == builder->rank;
	int status = leads ? host_sites(builder, member) : 0;

	if (roster->demand.sums_locally) {
		struct ws_standing local = { .level = 1 };

		for (int rank = 0; rank < roster->demand.ranks; rank++) {
			local.children += roster->ranks[rank].member == member;
			local.place += roster->ranks[rank].member == member && rank < builder->rank;
		}
		if (leads && !status)
			status = host(builder, local, &first);
		first = target_of(builder, (struct ws_site){ .kind = WS_IN_RANK, .owner = member },
				  &hop->ip, local.place);
	}
	*leg = (struct ws_leg){ .link.path.remote = first.endpoint,
				.place = first.place,
				.weight = tree->weight,
				.slots = tree->slots,
				.root = tree->sites[0].kind,
				.is_to_xdp = first.site.kind == WS_IN_XDP };
	approach(builder, &leg->link, 0, &first);
	return status;
}

static bool is_even(const struct ws_plan *plan)
{
	const struct ws_tree *first = plan->trees;

	for (const struct ws_tree *tree = first; tree < first + plan->tree_count; tree++) {
		if (tree->weight != first->weight || tree->site_count != first->site_count ||
		    tree->sites[0].kind != first->sites[0].kind)
			return false;
	}
	return true;
}

int ws_course_open(const struct ws_roster *roster, int rank, const json_t *plan, struct ws_udp *udp,
		   uint32_t words, struct ws_course **opened)
{
	static const enum wiresum_path paths[] = { [WS_IN_XDP] = WIRESUM_PATH_XDP,
						   [WS_IN_AGENT] = WIRESUM_PATH_AGENT,
						   [WS_IN_RANK] = WIRESUM_PATH_HOSTS };
	struct ws_plan *whole = ws_zeros(1, sizeof(*whole));
	struct ws_course *course = ws_zeros(1, sizeof(*course));
	struct builder builder = { .course = course, .roster = roster, .rank = rank, .udp = udp };
	int status = ws_plan_from_json(plan, &roster->demand, whole);

	if (!status) {
		course->key = whole->key;
		course->trees = whole->tree_count;
		course->turn = whole->turn;
		course->is_fast = whole->turn > WS_USUAL_TURN;
		course->limit_bps = whole->limit_bps;
		course->is_even = is_even(whole) && !roster->on_one_host;
		course->path = paths[ws_plan_kind(whole)];
	}

	bool is_v4 = ws_ip_is_v4(&roster->ranks[0].udp.ip);
	int mtu = MIN(roster->mtu, whole->mtu ?: INT_MAX);

	builder.model = (struct ws_uplink){ .words = words ?: ws_words_in_mtu(mtu, is_v4),
					    .may_shrink = !words,
					    .frame_packets = ws_packets_in_mtu(mtu, is_v4) };
	for (; !status && builder.tree_number < whole->tree_count; builder.tree_number++) {
		builder.tree = &whole->trees[builder.tree_number];
		course->levels = MAX(course->levels,
				     ws_site_standing(builder.tree, &roster->demand, 0).level);
		status = enter_tree(&builder);
	}
	free(whole);
	if (status)
		ws_course_close(course);
	*opened = status ? NULL : course;
	return status;
}

void ws_course_close(struct ws_course *course)
{
	if (course)
		ws_station_free(course->station);
	free(course);
}

bool ws_course_take(struct ws_course *course, const struct ws_packet *packet, uint32_t words,
		    const struct ws_path *from)
{
	const struct ws_header *header = &packet->header;

	if (!ws_goes_down(header->kind) || header->level != 1) {
		if (course->station)
			ws_station_take(course->station, packet, words, from);
		return true;
	}
	if (header->kind == WS_WELCOME && header->tree < course->trees)
		ws_link_take_welcome(&course->legs[header->tree].link, packet, words, from);
	return header->kind == WS_WELCOME || header->tree >= course->trees;
}

int ws_explain_silence(const struct ws_link *link, const struct ws_udp *udp,
		       const struct ws_roster *roster)
{
	const struct ws_endpoint *remote = &link->path.remote;

	ws_set_error("the aggregator");
	for (int rank = 0; rank < roster->demand.ranks; rank++) {
		if (ws_same_endpoint(remote, &roster->ranks[rank].udp))
			ws_set_error("rank %d", rank);
	}
	if (ws_ip_is_loopback(&remote->ip))
		ws_set_error("this host's stage, or one above it,");
	ws_set_error("%s does not answer on UDP %s", ws_error(), ws_endpoint_text(remote).text);
	if (udp->send_error)
		ws_set_error("%s (sending: %s)", ws_error(), strerror(udp->send_error));
	return -EHOSTUNREACH;
}
