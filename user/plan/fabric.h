/* A network as a graph, and how traffic spreads over it. Pure: no I/O. */
#pragma once

#include "user/base/ip.h"

#define WS_NAME_BYTES 64
#define WS_MOST_COMPUTE 1000000
#define WS_MOST_PORTS 1000

enum ws_node_kind { WS_HOST, WS_SIDECAR, WS_ROUTER, WS_SWITCH, WS_NODE_KINDS };

struct ws_node {
	char name[WS_NAME_BYTES];
	enum ws_node_kind kind;
	struct ws_ip address; /* may be unset */
	bool agent;	      /* the testbed starts one here */
	long compute;	      /* of a host, in any unit */
	int ports;	      /* how many of its switchable links may be up */
	int first_end;
};

/* Full duplex. Its ends are numbered 2 * link and 2 * link + 1. */
struct ws_cable {
	int nodes[2];
	uint64_t rate_bps; /* 0 is no limit */
	int mtu;	   /* 0 is not known */
	int64_t delay_ns;  /* one way */
	int64_t queue_ns;
	bool is_switchable;	   /* it is down, but for the jobs that have reserved it */
	struct ws_ip addresses[2]; /* of its ends; may be unset */
	int next_end[2];	   /* at the same node; -1 after the last */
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

/* Stands for no limit: it is more than all of a job's ranks could ask of a link. */
#define WS_BOUNDLESS_BPS 1e15

static inline double ws_rated_bps(const struct ws_fabric *fabric, int link)
{
	return fabric->links[link].rate_bps ? (double)fabric->links[link].rate_bps :
					      WS_BOUNDLESS_BPS;
}

int ws_fabric_add_node(struct ws_fabric *fabric, struct ws_node node);
void ws_fabric_add_link(struct ws_fabric *fabric, struct ws_cable link);
void ws_fabric_free(struct ws_fabric *fabric);
/* Returns -1 if there is none. */
int ws_fabric_node_with(const struct ws_fabric *fabric, const struct ws_ip *address);
int ws_fabric_node_named(const struct ws_fabric *fabric, const char *name);
/* Whether another link joins the same two nodes. */
bool ws_fabric_has_twin(const struct ws_fabric *fabric, int end);

/* The shortest ways to one node, over fixed links. Only routers and switches pass traffic on. */
struct ws_ways {
	int *hops;    /* by node; -1 where there is no way */
	int *nearest; /* the nodes that have one, nearest first */
	int reached;
	int *first_way; /* by node, an end by which a shortest way leaves it, or -1 */
	int *next_way;	/* by end, another such at the same node */
	bool has_fork;
};

#define WS_EACH_WAY(end, ways, node)                                                               \
	for (int(end) = (ways)->first_way[node]; (end) >= 0; (end) = (ways)->next_way[end])

static inline bool ws_ways_fork_at(const struct ws_ways *ways, int node)
{
	return ways->first_way[node] >= 0 && ways->next_way[ways->first_way[node]] >= 0;
}

struct ws_ways ws_ways_to(const struct ws_fabric *fabric, int node);
void ws_ways_free(struct ws_ways *ways);
