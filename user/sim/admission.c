#include "user/sim/admission.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"

#define RATE_STEPS 1000

struct guest {
	struct ws_need need;
	struct ws_embedding tree;
	double ends; /* in mean lifetimes */
};

static void log_request(const struct ws_fabric *fabric, const struct guest *guest, double now)
{
	json_t *twigs = json_array();

	for (const struct ws_twig *twig = guest->tree.twigs;
	     twig < guest->tree.twigs + guest->tree.count; twig++)
		json_array_append_new(twigs, json_pack("[s?ii]", fabric->nodes[twig->node].name,
						       twig->parent,
						       twig->parent < 0 ? -1 : twig->end / 2));

	json_t *line = json_pack("{sf sf si si sI so ss?}", "at", now, "until", guest->ends,
				 "hosts", guest->need.hosts, "compute", (int)guest->need.compute,
				 "rate_bps", (json_int_t)guest->need.rate_bps, "tree", twigs,
				 "refusal", guest->tree.count ? NULL : ws_error());

	json_dumpf(line, stdout, 0);
	putchar('\n');
	json_decref(line);
}

static struct guest draw_guest(const struct sim_requests *requests, struct ws_dice *dice,
			       double now)
{
	struct guest guest = { .ends = now - log(ws_roll_fraction(dice)) };

	guest.need.hosts = 2 + (int)(ws_roll(dice) % (requests->most_hosts - 1));
	guest.need.compute = 1 + (long)(ws_roll(dice) % requests->most_compute);
	guest.need.rate_bps = (1 + ws_roll(dice) % RATE_STEPS) * requests->most_bps / RATE_STEPS;
	return guest;
}

static int see_off(struct ws_substrate *substrate, struct guest *guests, int count, double now)
{
	for (int i = count - 1; i >= 0; i--) {
		if (guests[i].ends > now)
			continue;

		struct guest leaving = guests[i];

		guests[i] = guests[--count];
		guests[count] = (struct guest){};
		ws_substrate_hold(substrate, &leaving.need, &leaving.tree, -1);
		free(leaving.tree.twigs);
	}
	return count;
}

struct sim_admitted sim_admit(const struct ws_fabric *fabric, const struct sim_requests *requests,
			      const struct ws_embedder *embedder, long seed)
{
	struct ws_dice dice = { seed };
	struct ws_dice lots = { ws_roll(&dice) };
	struct sim_admitted seen = {};
	struct ws_substrate substrate;
	struct guest *guests = NULL;
	int count = 0;
	double now = 0;

	ws_substrate_open(&substrate, fabric);
	for (int node = 0; node < fabric->node_count; node++)
		substrate.is_able[node] = fabric->nodes[node].agent &&
					  fabric->nodes[node].kind == WS_ROUTER;
	for (long done = 1, point = 0; done <= requests->count; done++) {
		now -= log(ws_roll_fraction(&dice)) / requests->load;
		count = see_off(&substrate, guests, count, now);

		struct guest guest = draw_guest(requests, &dice, now);
		struct ws_bid bid = { guest.need, .dice = &lots };
		int64_t start_ns = ws_now_ns();
		bool is_admitted = !ws_embed(embedder, &substrate, &bid, &guest.tree);
		double seconds = (double)(ws_now_ns() - start_ns) / WS_SECOND;

		if (requests->logs)
			log_request(fabric, &guest, now);
		for (int i = 1; i < guest.tree.count; i++)
			seen.switched += ws_is_dark(&substrate, guest.tree.twigs[i].end / 2);
		seen.short_of_compute += ws_check_compute(&substrate, &bid) != 0;
		seen.accepted += is_admitted;
		seen.seconds += seconds / (double)requests->count;
		seen.most_seconds = MAX(seen.most_seconds, seconds);
		while (point < done * SIM_ADMISSION_POINTS / requests->count)
			seen.by_then[point++] = seen.accepted / (double)done;
		ws_substrate_hold(&substrate, &guest.need, &guest.tree, 1);
		if (is_admitted)
			WS_APPEND(guests, count, guest);
	}
	see_off(&substrate, guests, count, INFINITY);
	free(guests);
	ws_substrate_close(&substrate);
	seen.switched /= MAX(seen.accepted, 1);
	seen.accepted /= (double)requests->count;
	seen.short_of_compute /= (double)requests->count;
	return seen;
}

/* Of a node's ports, each on its fastest links. A link takes a port at each end. */
static double switchable_bps(const struct ws_fabric *fabric, int node)
{
	double fastest_bps = 0;
	int links = 0;

	WS_EACH_END(end, fabric, node) {
		if (fabric->links[end / 2].is_switchable) {
			fastest_bps = MAX(fastest_bps, ws_rated_bps(fabric, end / 2));
			links++;
		}
	}
	return fastest_bps * MIN(links, fabric->nodes[node].ports) / 2;
}

static bool joins_sites(const struct ws_fabric *fabric, const struct ws_cable *link)
{
	return fabric->nodes[link->nodes[0]].kind != WS_HOST &&
	       fabric->nodes[link->nodes[1]].kind != WS_HOST;
}

struct ws_fabric sim_fixed_twin(const struct ws_fabric *fabric, bool wires)
{
	int *ports = ws_zeros(fabric->node_count, sizeof(*ports));
	struct ws_fabric twin = {};
	double spare_bps = 0;
	double fixed_bps = 0;

	for (int node = 0; node < fabric->node_count; node++) {
		ports[node] = wires ? fabric->nodes[node].ports : 0;
		spare_bps += switchable_bps(fabric, node);
		ws_fabric_add_node(&twin, fabric->nodes[node]);
	}
	for (int i = 0; i < fabric->link_count; i++) {
		struct ws_cable link = fabric->links[i];

		if (link.is_switchable && !(ports[link.nodes[0]] && ports[link.nodes[1]]))
			continue;
		for (int side = 0; side < 2; side++)
			ports[link.nodes[side]] -= link.is_switchable;
		spare_bps -= link.is_switchable * ws_rated_bps(fabric, i);
		fixed_bps += joins_sites(fabric, &link) * (double)link.rate_bps;
		link.is_switchable = false;
		ws_fabric_add_link(&twin, link);
	}
	for (struct ws_cable *link = twin.links; link < twin.links + twin.link_count; link++) {
		if (joins_sites(fabric, link))
			link->rate_bps += (uint64_t)MIN((double)link->rate_bps * spare_bps /
								MAX(fixed_bps, 1),
							WS_BOUNDLESS_BPS);
	}
	free(ports);
	return twin;
}
