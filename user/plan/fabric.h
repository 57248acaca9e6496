/* A network as a graph, and how traffic spreads over it. Pure: no I/O. */
#pragma once

#include "user/base/ip.h"

#define WS_NAME_BYTES 64

enum ws_node_kind { WS_HOST, WS_SIDECAR, WS_ROUTER, WS_SWITCH, WS_NODE_KINDS };

struct ws_node {
	char name[WS_NAME_BYTES];
	enum ws_node_kind kind;
	struct ws_ip address; /* may be unset */
	bool agent;	      /* the testbed starts one here */
	int first_end;
};

/* Full duplex. Its ends are numbered 2 * link and 2 * link + 1. */
struct ws_cable {
	int nodes[2];
	uint64_t rate_bps; /* 0 is no limit */
	int mtu;	   /* 0 is not known */
	int64_t delay_ns;  /* one way */
	int64_t queue_ns;
	int next_end[2]; /* at the same node; -1 after the last */
};

struct ws_fabric {
	int node_count;
	int link_count;
	struct ws_node *nodes;
	struct ws_cable *links;
};

#define WS_EACH_END(end, fabric, node)                                                             \
	for (int(end) = (fabric)->nodes[node].first_end; (end) >= 0;                               \
	     (end) = (fabric)->links[(end) / 2].next_end[(end) % 2])

static inline int ws_node_at(const struct ws_fabric *fabric, int end)
{
	return fabric->links[end / 2].nodes[end % 2];
}

static inline int ws_node_across(const struct ws_fabric *fabric, int end)
{
	return ws_node_at(fabric, end ^ 1);
}

int ws_fabric_add_node(struct ws_fabric *fabric, struct ws_node node);
void ws_fabric_add_link(struct ws_fabric *fabric, struct ws_cable link);
void ws_fabric_free(struct ws_fabric *fabric);
/* Returns -1 if there is none. */
int ws_fabric_node_with(const struct ws_fabric *fabric, const struct ws_ip *address);

/* The shortest ways to one node. Only routers and switches pass traffic on. */
struct ws_ways {
	int *hops;    /* by node; -1 where there is no way */
	int *nearest; /* the nodes that have one, nearest first */
	int reached;
};

struct ws_ways ws_ways_to(const struct ws_fabric *fabric, int node);
void ws_ways_free(struct ws_ways *ways);
/* Whether a shortest way leaves by this end. */
bool ws_ways_take(const struct ws_fabric *fabric, const struct ws_ways *ways, int end);
/* Adds what each node sends, split evenly wherever ways part, to each link. Uses `sent` up. */
void ws_ways_load(const struct ws_fabric *fabric, const struct ws_ways *ways, double *sent,
		  double *loads);
