/*
 * Loads the aggregator, attaches it, and gives typed access to its maps. Nothing is pinned:
 * programs and maps go when the loader is closed or its process ends.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/link.h"
#include "maps/counters.h"
#include "maps/flows.h"
#include "maps/int.h"

struct aggregator_bpf;

struct ws_loader {
	struct aggregator_bpf *skeleton;
	struct ws_pool pool; /* its maps, mapped */
	uint32_t slots;
	uint32_t rows;
	int attachments[2 * WS_MAX_PORTS]; /* of XDP and TC */
	int attachment_count;
	int port_count;
	int fanouts[WS_MAX_STAGES]; /* device maps, made on first use and then kept; -1 before */
};

int ws_loader_open(struct ws_loader *loader, uint32_t slots, uint32_t rows);
void ws_loader_close(struct ws_loader *loader);

/* Lets answers leave by an interface. Attaching does this too. */
int ws_loader_add_port(struct ws_loader *loader, uint32_t ifindex);
int ws_loader_attach(struct ws_loader *loader, const char *interface);
/* Claims the aggregator's port on one of this box's addresses. `vlan` is its interface's, or 0. */
int ws_loader_add_address(struct ws_loader *loader, const struct ws_ip *address, uint16_t vlan);
void ws_loader_remove_address(struct ws_loader *loader, const struct ws_ip *address);

/* From here on the stage takes greetings. `parent` counts only if it has one. */
int ws_loader_add_stage(struct ws_loader *loader, const struct ws_stage_key *key,
			const struct ws_stage *stage, const struct ws_endpoint *parent,
			uint32_t first_chunk);
/* Lets it sum, once ws_links_can_open() says so. */
int ws_loader_open_stage(struct ws_loader *loader, const struct ws_stage *stage);
/* Returns once no packet is using the stage, so that its index, slots and rows are free. */
void ws_loader_remove_stage(struct ws_loader *loader, const struct ws_stage_key *key,
			    const struct ws_stage *stage);

int ws_loader_read_outcomes(const struct ws_loader *loader, uint64_t totals[WS_OUTCOMES]);
int ws_loader_read_stage_counters(const struct ws_loader *loader, uint32_t stage_index,
				  struct ws_stage_counters *totals);

/* telemetry.c */
int ws_loader_set_node(const struct ws_loader *loader, const struct ws_int_node *node);
int ws_loader_set_port_load(const struct ws_loader *loader, uint32_t ifindex, uint32_t mbit);
/* The ring buffer of struct ws_int_report. */
int ws_loader_reports_fd(const struct ws_loader *loader);

/* flows.c */
int ws_loader_watch(const struct ws_loader *loader, const struct ws_ip *host, bool is_wanted);
/* Empties the map, and returns how many it had. */
uint32_t ws_loader_take_flows(const struct ws_loader *loader,
			      struct ws_flow_key keys[WS_MOST_FLOWS],
			      uint64_t bytes[WS_MOST_FLOWS]);

/* For the loader's own files: a port as device maps list it. */
int ws_loader_list_port(const struct ws_loader *loader, int map_fd, uint32_t key, uint32_t ifindex);
