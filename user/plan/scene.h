/* Puts a job's members and the agents on a fabric: the operator's, or one that is inferred. */
#pragma once

#include "user/plan/embedding.h"
#include "user/plan/footprint.h"

/* Contributions that a core can take, with the network stack's share. See docs/sizing.md. */
#define WS_XDP_CORE_BPS 5000000000
#define WS_THREAD_BPS 5000000000

/* What an agent has said of its box. */
struct ws_agent {
	int id;
	bool xdp;
	bool routes;	       /* it can hold a tree's hops to their ways */
	struct ws_ip seen;     /* an address at which it is known to be reachable */
	uint64_t capacity_bps; /* of contributions that its cores can sum; 0 is no limit */
	const struct ws_network *networks;
	int network_count;
	int node; /* or -1; on a fabric that is inferred, it is set here */
};

/* What is known of the operator's fabric beyond its file. Any part may be NULL. */
struct ws_conditions {
	const double *spare_bps;	    /* by link: what this job could get */
	const int64_t *queue_ns;	    /* by link, both directions together */
	const struct ws_ip *end_addresses;  /* by end, set where they are known */
	const struct ws_footprint *present; /* of the job's plan */
	const struct ws_pin *pins;	    /* that other jobs hold */
	int pin_count;
	const struct ws_embedding *reserved; /* the job's own tree */
	uint64_t reserved_bps;
};

struct ws_scene {
	const struct ws_demand *demand;
	struct ws_agent *agents;
	int agent_count;
	const struct ws_fabric *fabric;
	struct ws_fabric inferred;
	int member_nodes[WS_MAX_RANKS];
	struct ws_conditions conditions;
	uint64_t rank_bps; /* a member's capacity: no limit, unless some agent has one */
	unsigned seed;	   /* for a planner that draws lots */
};

static inline double ws_spare_bps(const struct ws_scene *scene, int link)
{
	return scene->conditions.spare_bps ? scene->conditions.spare_bps[link] :
					     ws_rated_bps(scene->fabric, link);
}

/* The node that has one of its addresses, or -1. */
int ws_agent_node(const struct ws_fabric *fabric, const struct ws_agent *agent);

/* Takes a scene with its demand and agents, and a fabric or NULL. Close it either way. */
int ws_scene_arrange(struct ws_scene *scene, const struct ws_fabric *fabric);
void ws_scene_close(struct ws_scene *scene);

/* The address at which a member, or another agent, dials an agent. */
struct ws_ip ws_scene_dial_from_member(const struct ws_scene *scene, int member,
				       const struct ws_agent *to);
struct ws_ip ws_scene_dial_from_agent(const struct ws_scene *scene, const struct ws_agent *from,
				      const struct ws_agent *to);
