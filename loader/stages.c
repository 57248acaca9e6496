/* Writes stages into the maps, and reads the counters back. */
#include <bpf/bpf.h>
#include <net/if.h>
#include <string.h>

#include "aggregator.skel.h"
#include "loader/loader.h"
#include "user/base/error.h"
#include "user/base/ethtool.h"

#define MAP(loader, name) bpf_map__fd((loader)->skeleton->maps.name)

/* The kernel lays a per-CPU value out in whole words, one run for each possible CPU. */
static uint64_t *per_cpu_buffer(size_t words)
{
	int cpus = libbpf_num_possible_cpus();

	return cpus > 0 ? calloc(cpus * words, sizeof(uint64_t)) : NULL;
}

static int fill_per_cpu(int map, uint32_t key, const void *value, size_t bytes)
{
	size_t words = bytes / sizeof(uint64_t);
	uint64_t *values = per_cpu_buffer(words);

	if (!values)
		return -ENOMEM;
	for (size_t i = 0; i < libbpf_num_possible_cpus() * words; i++)
		values[i] = ((const uint64_t *)value)[i % words];

	int status = bpf_map_update_elem(map, &key, values, BPF_ANY);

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

/* Like any update of a map of maps, this returns only after all running programs have ended. */
static int store_fanout(struct ws_loader *loader, uint32_t index)
{
	return bpf_map_update_elem(MAP(loader, fanouts), &index, &loader->fanouts[index], BPF_ANY);
}

int ws_loader_add_stage(struct ws_loader *loader, const struct ws_stage_key *key,
			const struct ws_stage *stage, const struct ws_endpoint *parent,
			uint32_t first_chunk)
{
	static const struct ws_stage_counters none;
	int *fanout = &loader->fanouts[stage->index];

	if (*fanout < 0) {
		*fanout = bpf_map_create(BPF_MAP_TYPE_DEVMAP, "fanout", sizeof(uint32_t),
					 sizeof(struct bpf_devmap_val), WS_MAX_CHILDREN, NULL);
		if (*fanout < 0 || store_fanout(loader, stage->index))
			return ws_fail_errno("cannot make a device map");
	}
	ws_pool_prepare(&loader->pool, stage, first_chunk);
	ws_link_at(&loader->pool, stage->index, WS_PARENT)->path.remote = *parent;
	if (fill_per_cpu(MAP(loader, stage_counters), stage->index, &none, sizeof(none)) ||
	    bpf_map_update_elem(MAP(loader, stages), key, stage, BPF_NOEXIST))
		return ws_fail_errno("cannot add a stage");
	return 0;
}

static uint32_t next_on_port(const struct ws_link *links, uint32_t children, uint32_t child)
{
	uint32_t next = child;

	do
		next = (next + 1) % children;
	while (links[next].path.ifindex != links[child].path.ifindex);
	return next;
}

static void set_cursor(struct ws_cursors *table, uint32_t ifindex, uint32_t child)
{
	uint32_t at = ifindex % WS_MAX_CHILDREN;

	while (table->ports[at].ifindex && table->ports[at].ifindex != ifindex)
		at = (at + 1) % WS_MAX_CHILDREN;
	table->ports[at] = (struct ws_cursor){ ifindex, child };
}

/* Answers are made where packets come in. Without GRO there, a device map is the quicker way. */
static bool suits_bundles(const struct ws_link *links, uint32_t children)
{
	char name[IF_NAMESIZE];

	for (const struct ws_link *link = links; link < links + children; link++) {
		bool is_new_port = link == links || link->path.ifindex != link[-1].path.ifindex;

		if (ws_ip_is_v4(&link->path.remote.ip) != ws_ip_is_v4(&links->path.remote.ip) ||
		    link->path.vlan ||
		    (is_new_port &&
		     !(if_indextoname(link->path.ifindex, name) && ws_has_gro(name))))
			return false;
	}
	return true;
}

int ws_loader_open_stage(struct ws_loader *loader, const struct ws_stage *stage)
{
	struct ws_link *links = ws_link_at(&loader->pool, stage->index, 0);
	_Alignas(uint64_t) struct ws_cursors table = {};
	uint32_t frame_packets = ws_links_least_frame(&loader->pool, stage);
	bool can_bundle = suits_bundles(links, stage->children);

	/* An answer leaves in the frame that brought it about, whichever way it goes. */
	if (stage->has_parent)
		frame_packets = MIN(frame_packets, links[WS_PARENT].path.frame_packets);
	for (uint32_t child = 0; child < stage->children; child++) {
		uint32_t ifindex = links[child].path.ifindex;
		int status = ws_loader_list_port(loader, loader->fanouts[stage->index], child,
						 ifindex);

		if (status)
			return status;
		links[child].next_on_port = next_on_port(links, stage->children, child);
		links[child].path.frame_packets = frame_packets;
		links[child].takes_bundles = can_bundle;
		set_cursor(&table, ifindex, child);
	}
	if (fill_per_cpu(MAP(loader, cursors), stage->index, &table, sizeof(table)))
		return ws_fail_errno("cannot list a stage's ports");
	ws_links_open(&loader->pool, stage);
	return 0;
}

void ws_loader_remove_stage(struct ws_loader *loader, const struct ws_stage_key *key,
			    const struct ws_stage *stage)
{
	bpf_map_delete_elem(MAP(loader, stages), key);
	store_fanout(loader, stage->index);
	for (uint32_t child = 0; child < stage->children; child++)
		bpf_map_delete_elem(loader->fanouts[stage->index], &child);
}

int ws_loader_read_outcomes(const struct ws_loader *loader, uint64_t totals[WS_OUTCOMES])
{
	return sum_per_cpu(MAP(loader, counters), 0, WS_OUTCOMES, totals);
}

int ws_loader_read_stage_counters(const struct ws_loader *loader, uint32_t stage_index,
				  struct ws_stage_counters *totals)
{
	return sum_per_cpu(MAP(loader, stage_counters), stage_index,
			   sizeof(*totals) / sizeof(uint64_t), (uint64_t *)totals);
}
