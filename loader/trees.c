/* Writes trees and their children into the maps, and reads the counters back. */
#include <bpf/bpf.h>
#include <string.h>

#include "aggregator.skel.h"
#include "loader/loader.h"
#include "user/base/error.h"

#define MAP(loader, name) bpf_map__fd((loader)->skeleton->maps.name)

/* The kernel lays a per-CPU value out in whole words, one run for each possible CPU. */
static uint64_t *per_cpu_buffer(size_t words)
{
	int cpus = libbpf_num_possible_cpus();

	return cpus > 0 ? calloc(cpus * words, sizeof(uint64_t)) : NULL;
}

static int fill_per_cpu(int map, const void *key, size_t words, uint64_t value)
{
	uint64_t *values = per_cpu_buffer(words);

	if (!values)
		return -ENOMEM;
	for (size_t i = 0; i < libbpf_num_possible_cpus() * words; i++)
		values[i] = value;

	int status = bpf_map_update_elem(map, key, values, BPF_ANY);

	free(values);
	return status;
}

static int sum_per_cpu(int map, uint32_t key, size_t words, uint64_t *totals)
{
	uint64_t *values = per_cpu_buffer(words);
	int status = -ENOMEM;

	memset(totals, 0, words * sizeof(*totals));
	if (values)
		status = bpf_map_lookup_elem(map, &key, values);
	for (size_t i = 0; !status && i < libbpf_num_possible_cpus() * words; i++)
		totals[i % words] += values[i];
	if (status)
		status = ws_fail_errno("cannot read the counters");
	free(values);
	return status;
}

#define TREE_COUNTER_WORDS (sizeof(struct ws_tree_counters) / sizeof(uint64_t))

/* Like any update of a map of maps, this returns only after all running programs have ended. */
static int store_fanout(struct ws_loader *loader, uint32_t index)
{
	return bpf_map_update_elem(MAP(loader, fanouts), &index, &loader->fanouts[index], BPF_ANY);
}

int ws_loader_add_tree(struct ws_loader *loader, const struct ws_tree_key *key,
		       const struct ws_tree *tree, uint32_t first_chunk)
{
	int *fanout = &loader->fanouts[tree->index];

	if (*fanout < 0) {
		*fanout = bpf_map_create(BPF_MAP_TYPE_DEVMAP, "fanout", sizeof(uint32_t),
					 sizeof(struct bpf_devmap_val), WS_MAX_CHILDREN, NULL);
		if (*fanout < 0 || store_fanout(loader, tree->index))
			return ws_fail_errno("cannot make a device map");
	}
	ws_pool_prepare(&loader->pool, tree, first_chunk);
	if (fill_per_cpu(MAP(loader, tree_counters), &tree->index, TREE_COUNTER_WORDS, 0) ||
	    bpf_map_update_elem(MAP(loader, trees), key, tree, BPF_NOEXIST))
		return ws_fail_errno("cannot add a tree");
	return 0;
}

int ws_loader_redeem_ticket(struct ws_loader *loader, uint64_t ticket, struct ws_greeting *greeting)
{
	if (bpf_map_lookup_and_delete_elem(MAP(loader, greetings), &ticket, greeting))
		return ws_fail(EACCES, "the aggregator did not issue that ticket");
	return 0;
}

static uint32_t next_on_port(const struct ws_tree *tree, const struct ws_path *paths,
			     uint32_t child)
{
	uint32_t next = child;

	do
		next = (next + 1) % tree->children;
	while (paths[next].ifindex != paths[child].ifindex);
	return next;
}

int ws_loader_set_children(struct ws_loader *loader, const struct ws_tree *tree,
			   const struct ws_path *paths)
{
	for (uint32_t i = 0; i < tree->children; i++) {
		uint32_t key = ws_child_index(tree->index, i);
		struct ws_cursor_key port = { .tree_index = tree->index,
					      .ifindex = paths[i].ifindex };
		struct ws_child child = { paths[i], next_on_port(tree, paths, i) };
		int status = ws_loader_list_port(loader, loader->fanouts[tree->index], i,
						 paths[i].ifindex);

		if (status)
			return status;
		if (bpf_map_update_elem(MAP(loader, children), &key, &child, BPF_ANY) ||
		    fill_per_cpu(MAP(loader, cursors), &port, 1, i))
			return ws_fail_errno("cannot add a child");
	}
	return 0;
}

void ws_loader_remove_tree(struct ws_loader *loader, const struct ws_tree_key *key,
			   const struct ws_tree *tree)
{
	bpf_map_delete_elem(MAP(loader, trees), key);
	store_fanout(loader, tree->index);
	for (uint32_t i = 0; i < tree->children; i++) {
		uint32_t child_key = ws_child_index(tree->index, i);
		struct ws_child child = {};

		bpf_map_lookup_elem(MAP(loader, children), &child_key, &child);

		struct ws_cursor_key port = { tree->index, child.path.ifindex };

		bpf_map_delete_elem(MAP(loader, cursors), &port);
		bpf_map_delete_elem(loader->fanouts[tree->index], &i);
		bpf_map_update_elem(MAP(loader, children), &child_key, &(struct ws_child){},
				    BPF_ANY);
	}
}

int ws_loader_read_outcomes(const struct ws_loader *loader, uint64_t totals[WS_OUTCOMES])
{
	return sum_per_cpu(MAP(loader, counters), 0, WS_OUTCOMES, totals);
}

int ws_loader_read_tree_counters(const struct ws_loader *loader, uint32_t tree_index,
				 struct ws_tree_counters *totals)
{
	return sum_per_cpu(MAP(loader, tree_counters), tree_index, TREE_COUNTER_WORDS,
			   (uint64_t *)totals);
}
