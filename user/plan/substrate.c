#include "user/plan/substrate.h"

#include "user/base/base.h"
#include "user/plan/dice.h"

/* A stretch, in either direction. */
struct ws_rut {
	int ends[2];
	uint64_t digest; /* of its links */
};

void ws_substrate_open(struct ws_substrate *substrate, const struct ws_fabric *fabric)
{
	*substrate = (struct ws_substrate){ .fabric = fabric,
					    .is_able = ws_zeros(fabric->node_count, sizeof(bool)),
					    .is_closed = ws_zeros(fabric->link_count, sizeof(bool)),
					    .computes = ws_zeros(fabric->node_count, sizeof(long)),
					    .ports = ws_zeros(fabric->node_count, sizeof(int)),
					    .bps = ws_zeros(fabric->link_count, sizeof(uint64_t)),
					    .streams = ws_zeros(fabric->link_count, sizeof(int)) };
}

void ws_substrate_close(struct ws_substrate *substrate)
{
	free(substrate->is_able);
	free(substrate->is_closed);
	free(substrate->computes);
	free(substrate->ports);
	free(substrate->bps);
	free(substrate->streams);
	free(substrate->ruts);
}

bool ws_host_has_room(const struct ws_substrate *substrate, const struct ws_need *need, int node)
{
	return substrate->fabric->nodes[node].kind == WS_HOST &&
	       ws_free_compute(substrate, node) >= MAX(ws_compute_on(substrate, need, node), 1);
}

void ws_substrate_hold_twig(struct ws_substrate *substrate, const struct ws_need *need,
			    const struct ws_twig *twig, int sign)
{
	int link = twig->end / 2;

	if (ws_is_host_twig(substrate->fabric, twig))
		substrate->computes[twig->node] += sign *
						   ws_compute_on(substrate, need, twig->node);
	if (twig->parent < 0)
		return;

	bool was_dark = ws_is_dark(substrate, link);

	substrate->bps[link] += sign * need->rate_bps;
	substrate->streams[link] += sign;
	for (int side = 0; side < 2 && was_dark != ws_is_dark(substrate, link); side++)
		substrate->ports[substrate->fabric->links[link].nodes[side]] += sign;
}

static struct ws_rut rut_of(const struct ws_embedding *tree, struct ws_stretch stretch)
{
	int one = tree->twigs[stretch.first].end;
	int other = tree->twigs[stretch.last].end ^ 1;
	struct ws_rut rut = { .ends = { MIN(one, other), MAX(one, other) } };

	for (int at = stretch.first; at >= stretch.last; at = tree->twigs[at].parent)
		rut.digest += ws_roll(&(struct ws_dice){ tree->twigs[at].end / 2 });
	return rut;
}

/* One with the same ends, that does or does not go the same way. */
static struct ws_rut *find_rut(const struct ws_substrate *substrate, struct ws_rut rut,
			       bool is_same)
{
	for (int i = 0; i < substrate->rut_count; i++) {
		struct ws_rut *held = &substrate->ruts[i];

		if (held->ends[0] == rut.ends[0] && held->ends[1] == rut.ends[1] &&
		    (held->digest == rut.digest) == is_same)
			return held;
	}
	return NULL;
}

void ws_substrate_hold(struct ws_substrate *substrate, const struct ws_need *need,
		       const struct ws_embedding *tree, int sign)
{
	struct ws_stretch *stretches;

	for (int i = 0; i < tree->count; i++)
		ws_substrate_hold_twig(substrate, need, &tree->twigs[i], sign);
	for (int i = ws_embedding_stretches(tree, &stretches) - 1; i >= 0; i--) {
		struct ws_rut rut = rut_of(tree, stretches[i]);
		struct ws_rut *held = sign < 0 ? find_rut(substrate, rut, true) : NULL;

		if (held)
			*held = substrate->ruts[--substrate->rut_count];
		else
			WS_APPEND(substrate->ruts, substrate->rut_count, rut);
	}
	free(stretches);
}

bool ws_substrate_can_route(const struct ws_substrate *substrate, const struct ws_embedding *tree)
{
	struct ws_stretch *stretches;
	int left = ws_embedding_stretches(tree, &stretches);

	while (left && !find_rut(substrate, rut_of(tree, stretches[left - 1]), false))
		left--;
	free(stretches);
	return !left;
}
