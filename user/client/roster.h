/* Who is in a job, where each rank is, and which ranks make up each member of its plans. */
#pragma once

#include "user/client/settings.h"
#include "user/plan/plan.h"
#include "user/proto/message.h"

struct ws_roster {
	struct ws_demand demand;
	bool on_one_host;
	int mtu; /* the least of the ranks' interfaces' */
	struct ws_berth {
		struct ws_endpoint udp;
		int host; /* the first rank that shares its network stack */
		int member;
	} ranks[WS_MAX_RANKS];
};

/* What a rank says of itself. `to_hub` is its connection, or -1 for rank 0. */
json_t *ws_introduce(const struct ws_settings *settings, uint16_t udp_port, int to_hub);
/* Rank 0 adds what its connection to that rank shows. */
void ws_witness_introduction(json_t *introduction, json_t *hubs_own, int fd);
/* Takes them all, in rank order. */
void ws_roster_read(struct ws_roster *roster, const json_t *introductions);

/* The rank that runs a member's stages in a tree: they take turns. */
int ws_roster_leader(const struct ws_roster *roster, int member, int tree);
struct ws_endpoint ws_roster_dial(const struct ws_roster *roster, int from, int to);
