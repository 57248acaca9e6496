/*
 * Loads the aggregator, attaches it, and gives typed access to its maps. Nothing is pinned:
 * programs and maps go when the loader is closed or its process ends.
 */
#pragma once

#include <stdint.h>

#include "bpf/pool.h"
#include "maps/counters.h"

struct aggregator_bpf;

struct ws_loader {
	struct aggregator_bpf *skeleton;
	struct ws_pool pool; /* its maps, mapped */
	uint32_t slots;
	uint32_t rows;
	int links[WS_MAX_PORTS];
	int link_count;
	int fanouts[WS_MAX_TREES]; /* device maps, made on first use and then kept; -1 before */
};

int ws_loader_open(struct ws_loader *loader, uint32_t slots, uint32_t rows);
void ws_loader_close(struct ws_loader *loader);

/* Lets answers leave by an interface. Attaching does this too. */
int ws_loader_add_port(struct ws_loader *loader, uint32_t ifindex);
int ws_loader_attach(struct ws_loader *loader, const char *interface);
/* Claims the aggregator's port on one of this box's addresses. */
int ws_loader_add_address(struct ws_loader *loader, __be32 address);

/* From here on the tree answers hellos; once it has its children's paths, it sums. */
int ws_loader_add_tree(struct ws_loader *loader, const struct ws_tree_key *key,
		       const struct ws_tree *tree, uint32_t first_chunk);
int ws_loader_redeem_ticket(struct ws_loader *loader, uint64_t ticket,
			    struct ws_greeting *greeting);
int ws_loader_set_children(struct ws_loader *loader, const struct ws_tree *tree,
			   const struct ws_path *paths);
/* Returns once no packet is using the tree, so that its index, slots and rows are free. */
void ws_loader_remove_tree(struct ws_loader *loader, const struct ws_tree_key *key,
			   const struct ws_tree *tree);

int ws_loader_read_outcomes(const struct ws_loader *loader, uint64_t totals[WS_OUTCOMES]);
int ws_loader_read_tree_counters(const struct ws_loader *loader, uint32_t tree_index,
				 struct ws_tree_counters *totals);

/* For the loader's own files: a port as device maps list it. */
int ws_loader_list_port(const struct ws_loader *loader, int map_fd, uint32_t key, uint32_t ifindex);
