/* One stage of an aggregator, in XDP or in plain memory, to which a test offers packets. */
#pragma once

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <stdbool.h>
#include <stddef.h>

#include "loader/loader.h"

#define RIG_KEY 0x1122334455667788ULL
#define RIG_SLOTS 4
#define RIG_PLACE 5		    /* among its parent's children */
#define RIG_FIRST_CHUNK 0xfffffffeU /* so that every test crosses the wrap */

struct rig_frame {
	struct ethhdr eth;
	struct iphdr ip;
	struct udphdr udp;
	struct ws_packet packet;
	struct ws_packet second;
	char room_for_longer_headers[24];
} __attribute__((packed));

#define RIG_OUTER_BYTES offsetof(struct rig_frame, packet)

struct rig {
	bool in_xdp;
	bool has_parent;       /* for the next stage to be planted */
	bool is_above_level_1; /* likewise: its AVG does not divide */
	uint32_t limit_kbit;   /* likewise */
	struct ws_loader loader;
	struct egress_probe_bpf *probe;
	struct ws_pool pool;
	struct ws_stage stage;
	uint32_t next_chunk;
	uint64_t program_ns; /* that the kernel has spent in test runs */
};

typedef __u64 rig_row[WS_MAX_WORDS];

/* The XDP rig moves the process into a network namespace of its own. */
struct rig *rig_open(bool in_xdp);
void rig_close(struct rig *rig);
/* Replaces the stage with a fresh one, whose links are ready. */
void rig_plant(struct rig *rig, uint32_t children, uint32_t slots);

struct ws_link *rig_link(const struct rig *rig, uint32_t link);
/* Of a child, or of WS_PARENT. */
struct ws_path rig_path(uint32_t link);
struct ws_header rig_header(enum ws_kind kind, uint32_t child, uint32_t chunk, struct ws_call call);
/* Wraps a packet as the child, or the parent, would send it; returns the frame's length. */
size_t rig_frame(struct rig_frame *frame, const struct ws_packet *packet, uint32_t words);
/* Each runs a program on the frame in place, and returns its verdict. */
int rig_ingress(struct rig *rig, struct rig_frame *frame, size_t bytes);
/* As rig_ingress(), for a frame whose length may change. */
int rig_stamp(struct rig *rig, struct rig_frame *frame, size_t *bytes);
int rig_egress(struct rig *rig, struct rig_frame *frame, size_t *bytes);
int rig_bundles(struct rig *rig, struct rig_frame *frame, size_t *bytes);
int rig_do_nothing(struct rig *rig, struct rig_frame *frame, size_t bytes);

/* Offers one row for each child, in a random order, and returns the result. */
void rig_reduce(struct rig *rig, struct ws_call call, rig_row *rows, uint32_t words,
		rig_row result);
