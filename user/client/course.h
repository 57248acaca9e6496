/* A plan, as one rank follows it: its way into each tree, and the stages that it runs itself. */
#pragma once

#include "user/aggregate/station.h"
#include "user/aggregate/uplink.h"
#include "user/client/roster.h"

struct ws_leg {
	struct ws_link link; /* to the stage at level 1 */
	uint8_t place;
	uint32_t weight;
	uint32_t slots;
	enum ws_site_kind root;
	bool is_to_xdp; /* the link is */
};

/* An uplink, and whom to blame if it does not come up. */
struct ws_approach {
	struct ws_uplink uplink;
	struct ws_site target;
	struct ws_site root;
};

struct ws_course {
	uint64_t key;
	int64_t number;
	enum wiresum_path path;
	uint32_t trees;
	uint32_t turn;
	uint64_t limit_bps; /* or 0 */
	bool is_fast;	    /* its links are, so long calls go to XDP by several lanes */
	bool is_even;	    /* its trees are alike, so short calls take turns among them */
	uint32_t levels;    /* of the deepest */
	struct ws_leg legs[WS_MAX_TREES];
	struct ws_station *station; /* or NULL */
	int approach_count;
	struct ws_approach approaches[WS_MAX_TREES * WS_MAX_LEVELS];
};

/* `words` is the payload that its paths must carry, or 0 to find out how much they can. */
int ws_course_open(const struct ws_roster *roster, int rank, const json_t *plan, struct ws_udp *udp,
		   uint32_t words, struct ws_course **opened);
void ws_course_close(struct ws_course *course);

/* Takes a packet with the course's key. Returns false for one that is the stream's. */
bool ws_course_take(struct ws_course *course, const struct ws_packet *packet, uint32_t words,
		    const struct ws_path *from);
/* Sets the message, and returns the status. */
int ws_explain_silence(const struct ws_link *link, const struct ws_udp *udp,
		       const struct ws_roster *roster);
