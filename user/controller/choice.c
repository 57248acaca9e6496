/* Puts a request for a place to the learner, or if it has a rate to the embedder. */
#include <stdio.h>

#include "user/base/base.h"
#include "user/controller/controller.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define RATE_HALVINGS 7
#define LEAST_SPEED 1e-3

struct ws_launch_name ws_launch_name(const struct ws_node *host)
{
	struct ws_launch_name name = { "" };

	if (!host->name[strspn(host->name, PLAIN_LETTERS)] && *host->name != '-')
		snprintf(name.text, sizeof(name.text), "%s", host->name);
	else if (ws_ip_is_set(&host->address))
		snprintf(name.text, sizeof(name.text), "%s", ws_ip_text(&host->address).text);
	return name;
}

/* A host's own routes choose its first router, so a reserved tree needs it to have just one. */
static bool can_serve(const struct ws_controller *controller, int host, const struct ws_need *need)
{
	const struct ws_node *node = &controller->fabric->nodes[host];

	return node->kind == WS_HOST && *ws_launch_name(node).text &&
	       (!need->rate_bps || (ws_ip_is_set(&node->address) &&
				    controller->paths.spread.lanes.leaf_of[host] >= 0));
}

static int list_hosts(const struct ws_controller *controller, const json_t *among,
		      const struct ws_need *need, bool *may_host)
{
	const json_t *name;
	size_t i;

	for (int node = 0; !among && node < controller->fabric->node_count; node++)
		may_host[node] = can_serve(controller, node, need);
	json_array_foreach(among, i, name) {
		int host = ws_host_named(controller, json_string_value(name) ?: "");

		if (host < 0)
			return host;
		may_host[host] = can_serve(controller, host, need);
	}
	return 0;
}

static int choose_hosts(struct ws_controller *controller, const struct ws_bid *bid,
			const char *kind, struct ws_embedding *tree)
{
	int nodes = controller->fabric->node_count;
	struct ws_belief *beliefs = ws_zeros(nodes, sizeof(*beliefs));
	struct ws_arm *arms = ws_zeros(nodes, sizeof(*arms));
	int *chosen = ws_zeros(nodes, sizeof(*chosen));
	bool *is_chosen = ws_zeros(nodes, sizeof(*is_chosen));
	struct ws_lore lore = ws_speeds_lore(controller, kind);
	struct ws_round round = { .lore = &lore,
				  .arms = arms,
				  .count = nodes,
				  .capacities = { bid->need.hosts },
				  .most = bid->need.hosts,
				  .dice = bid->dice,
				  .items = ws_zeros(nodes, sizeof(*round.items)),
				  .listed = ws_zeros(nodes, sizeof(*round.listed)) };

	for (int node = 0; node < nodes; node++) {
		bool is_free = bid->may_host[node] &&
			       ws_host_has_room(&controller->placement.substrate, &bid->need, node);

		beliefs[node] = ws_speeds_belief(controller, kind, node);
		arms[node] =
			(struct ws_arm){ .belief = &beliefs[node],
					 .sizes = { is_free ? 1 : bid->need.hosts + 1 },
					 .has_job = true,
					 .cost = (double)controller->fabric->nodes[node].compute,
					 .waited = (double)(lore.round - beliefs[node].round) };
	}

	int count = controller->learner->choose(controller->learner, &round, chosen);

	for (int i = 0; i < count; i++)
		is_chosen[chosen[i]] = true;
	for (int node = 0; node < nodes; node++) {
		if (is_chosen[node])
			WS_APPEND(tree->twigs, tree->count, (struct ws_twig){ node, -1, -1 });
	}
	free(round.items);
	free(round.listed);
	free(is_chosen);
	free(chosen);
	free(arms);
	free(beliefs);
	return MIN(count, 0);
}

/* An untried host counts as one of the fastest. The caller frees them. */
static double *draw_slowness(struct ws_controller *controller, const char *kind)
{
	int nodes = controller->fabric->node_count;
	struct ws_lore lore = ws_speeds_lore(controller, kind);
	double *drawn = ws_zeros(nodes, sizeof(*drawn));
	double fastest = 0;

	for (int node = 0; node < nodes; node++) {
		struct ws_belief belief = ws_speeds_belief(controller, kind, node);
		double speed = ws_draw_mean(&lore, &belief, &controller->placement.dice);

		drawn[node] = MAX(speed, LEAST_SPEED);
		fastest = speed < WS_UNTRIED ? MAX(fastest, speed) : fastest;
	}
	for (int node = 0; node < nodes; node++)
		drawn[node] = MAX(fastest / drawn[node] - 1, 0);
	return drawn;
}

/* Tries the most first, and then halves the gap to what is known to fit. */
static int choose_tree(struct ws_controller *controller, struct ws_bid *bid, uint64_t most_bps,
		       struct ws_embedding *tree)
{
	struct ws_substrate *substrate = &controller->placement.substrate;
	int status = ws_embed(controller->embedder, substrate, bid, tree);
	struct ws_bid bolder = *bid;

	for (int i = 0; !status && i <= RATE_HALVINGS && most_bps > bid->need.rate_bps; i++) {
		struct ws_embedding other;

		bolder.need.rate_bps = i ? (bid->need.rate_bps + most_bps) / 2 : most_bps;
		if (ws_embed(controller->embedder, substrate, &bolder, &other)) {
			most_bps = bolder.need.rate_bps;
			continue;
		}
		free(tree->twigs);
		*tree = other;
		*bid = bolder;
	}
	return status;
}

int ws_choose_place(struct ws_controller *controller, const json_t *request, struct ws_need *need,
		    struct ws_embedding *tree)
{
	const char *kind = ws_text_in(request, "kind");
	bool *may_host = ws_zeros(controller->fabric->node_count, sizeof(*may_host));
	struct ws_bid bid = { *need, may_host, .dice = &controller->placement.dice };
	int status = list_hosts(controller, json_object_get(request, "among"), need, may_host);

	*tree = (struct ws_embedding){};
	status = status ?: ws_check_compute(&controller->placement.substrate, &bid);
	if (!status && need->rate_bps) {
		double *slowness = draw_slowness(controller, kind);

		bid.slowness = slowness;
		ws_circuits_survey(controller);
		status = choose_tree(controller, &bid, MAX(ws_number_in(request, "most_bps"), 0),
				     tree);
		*need = bid.need;
		free(slowness);
	} else if (!status) {
		status = choose_hosts(controller, &bid, kind, tree);
	}
	free(may_host);
	return status;
}
