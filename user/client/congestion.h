/*
 * How many chunks a rank may have in flight. The window grows quickly until it keeps a short queue,
 * and from there on as TCP's does. A loss takes back only what is queued beyond that, so that the
 * window yields to TCP on a full link, and ignores losses on an empty one. Pure: no clock, no I/O.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ws_congestion {
	double window;
	double most;
	double enough; /* fills the path and a short queue, at the rate of the last round */
	double spare;  /* the most chunks in that queue */
	double longest_queue;
	double goal; /* for quick growth in this round */
	bool has_lost;
	bool is_limit;	  /* the sender has more than the window lets it send */
	int64_t round_ns; /* a round ends with the result of a chunk that was sent after this */
	int64_t burst_ns; /* the end of the burst that follows a pause, whose first chunks meet no
			     queue */
	int64_t least_in_round_ns;
	uint32_t lost_in_round;
	uint32_t results_in_round;
	bool round_is_full;    /* the window has been the limit all through it */
	double chunks_per_ns;  /* smoothed over such rounds; 0 before the first */
	int64_t last_round_ns; /* how long its quickest chunk took */
	int64_t brim_ns;       /* the same, at the last loss that cut the window */
	int64_t cut_ns;	       /* losses of what was sent before this have been paid for */
};

void ws_congestion_start(struct ws_congestion *congestion, double window, double most);
/* Lets the queue grow to so many chunks, where nothing is lost. */
void ws_congestion_make_room(struct ws_congestion *congestion, double chunks);
/* With no queue, `path_ns` is the round trip of the longest tree, and `own_path_ns` of this one. */
void ws_congestion_on_result(struct ws_congestion *congestion, int64_t sent_ns, int64_t now_ns,
			     int64_t path_ns, int64_t own_path_ns);
/* Only for this rank's own losses: waiting for another rank is not congestion. */
void ws_congestion_on_loss(struct ws_congestion *congestion, int64_t sent_ns, int64_t now_ns);
