#include "user/plan/embedding.h"

#include "user/base/base.h"

static void note_direction(struct ws_reach *reach, int far)
{
	reach->far[1] = MAX(reach->far[1], MIN(reach->far[0], far));
	reach->far[0] = MAX(reach->far[0], far);
}

struct ws_reach *ws_embedding_reaches(const struct ws_embedding *tree)
{
	struct ws_reach *reaches = ws_zeros(tree->count, sizeof(*reaches));

	for (int i = tree->count - 1; i >= 0; i--) {
		int parent = tree->twigs[i].parent;

		if (parent < 0)
			continue;
		reaches[i].degree++;
		reaches[parent].degree++;
		note_direction(&reaches[parent], reaches[i].far[0] + ws_branches(&reaches[i]));
	}
	for (int i = 0; i < tree->count; i++) {
		if (tree->twigs[i].parent < 0)
			continue;

		const struct ws_reach *above = &reaches[tree->twigs[i].parent];
		bool is_farthest = above->far[0] == reaches[i].far[0] + ws_branches(&reaches[i]);

		note_direction(&reaches[i], above->far[is_farthest] + ws_branches(above));
	}
	return reaches;
}

/* A copy of the twigs that have hosts on two sides, or are hosts, from that one outwards. */
static struct ws_embedding hang_from(const struct ws_embedding *tree, const int *hosts_below,
				     int root)
{
	struct ws_embedding copy = {};
	int *places = ws_nones(tree->count);
	int below = -1;

	for (int at = root;; below = at, at = tree->twigs[at].parent) {
		places[at] = copy.count;
		WS_APPEND(copy.twigs, copy.count,
			  (struct ws_twig){ tree->twigs[at].node, below < 0 ? -1 : places[below],
					    below < 0 ? -1 : tree->twigs[below].end ^ 1 });
		if (hosts_below[at] == hosts_below[0])
			break;
	}
	for (int i = 1; i < tree->count; i++) {
		struct ws_twig twig = tree->twigs[i];

		if (places[i] >= 0 || !hosts_below[i] || hosts_below[i] == hosts_below[0])
			continue;
		twig.parent = places[twig.parent];
		places[i] = copy.count;
		WS_APPEND(copy.twigs, copy.count, twig);
	}
	free(places);
	return copy;
}

static int *count_hosts(const struct ws_embedding *tree, const struct ws_fabric *fabric,
			int left_out)
{
	int *below = ws_zeros(tree->count, sizeof(*below));

	for (int i = tree->count - 1; i > 0; i--) {
		below[i] += i != left_out && ws_is_host_twig(fabric, &tree->twigs[i]);
		below[tree->twigs[i].parent] += below[i];
	}
	return below;
}

static int find_centre(const struct ws_embedding *tree, const bool *can_sum)
{
	struct ws_reach *reaches = ws_embedding_reaches(tree);
	int least = INT32_MAX;
	int centre = 0;

	for (int i = 0; i < tree->count; i++) {
		int levels = ws_branches(&reaches[i]) ? reaches[i].far[0] : tree->count;

		if (can_sum[tree->twigs[i].node] && levels < least) {
			least = levels;
			centre = i;
		}
	}
	free(reaches);
	return centre;
}

struct ws_embedding ws_embedding_tidied(const struct ws_embedding *tree,
					const struct ws_fabric *fabric, const bool *can_sum,
					int left_out)
{
	int *below = count_hosts(tree, fabric, left_out);
	int top = tree->count - 1;

	while (below[top] < below[0])
		top--;

	struct ws_embedding pruned = hang_from(tree, below, top);

	free(below);
	below = count_hosts(&pruned, fabric, -1);

	struct ws_embedding tidied = hang_from(&pruned, below, find_centre(&pruned, can_sum));

	free(below);
	free(pruned.twigs);
	return tidied;
}

int ws_embedding_stretches(const struct ws_embedding *tree, struct ws_stretch **stretches)
{
	struct ws_reach *reaches = ws_embedding_reaches(tree);
	int count = 0;

	*stretches = NULL;
	for (int first = 0; first < tree->count; first++) {
		int last = first;

		if (tree->twigs[first].parent < 0 || reaches[first].degree == 2)
			continue;
		while (tree->twigs[last].parent && !ws_branches(&reaches[tree->twigs[last].parent]))
			last = tree->twigs[last].parent;
		WS_APPEND(*stretches, count, (struct ws_stretch){ first, last });
	}
	free(reaches);
	return count;
}
