/*
 * A communicator's calls, cut into one stream of chunks that is the same on every rank. The stream
 * sends chunks through the plan's trees, puts results in place and finishes calls in order.
 * It knows nothing of threads or of the crew. Times are from the monotonic clock.
 */
#pragma once

#include <sys/queue.h>

#include "user/base/error.h"
#include "user/client/congestion.h"
#include "user/client/course.h"
#include "user/client/kept.h"
#include "user/plan/rhythm.h"

#define WS_LANE_RUN 88 /* chunks in a row, which fill two bundles */

struct wiresum_request {
	STAILQ_ENTRY(wiresum_request) link;
	struct wiresum_comm *comm;
	uint64_t number;
	struct ws_tensor tensor;
	uint8_t type;
	uint8_t op;
	int64_t started_ns;
	int64_t deadline_ns;
	_Atomic bool done; /* from then on the request is its waiter's alone */
	int status;
	char *message;
};

enum ws_chunk_state {
	WS_CHUNK_CUT,
	WS_CHUNK_FLYING,
	WS_CHUNK_PROMISED, /* after a change of plan: another rank will send its result */
	WS_CHUNK_HELD
};

struct ws_chunk {
	struct wiresum_request *request;
	struct ws_piece piece;
	enum ws_chunk_state state;
	struct ws_route *route; /* once it has been sent under the present plan */
	uint32_t number;	/* within its tree */
	bool lost;		/* it or its result: send it again */
	bool is_elided;		/* it went in a run of zeros */
	uint8_t lane;		/* the same on all ranks, so results keep their order within it */
	bool is_suspect;	/* its result seemed lost */
	bool is_for_xdp;	/* its tree's root is there */
	int64_t first_sent_ns;
	int64_t last_sent_ns;
	int64_t last_mentioned_ns; /* in a contribution or a query */
};

/* This rank's dealings with one tree. */
struct ws_route {
	uint32_t sent;
	uint32_t retired;
	int64_t credit;			/* towards its share of the call */
	int64_t quickest_ns;		/* of its results */
	int64_t overtaken_ns[WS_LANES]; /* what was sent before this should have been answered */
	uint32_t unanswered; /* timer queries since one of this rank's chunks got through */
	int64_t silent_since_ns;
	uint32_t setbacks;	    /* rises with its own losses, and falls with results */
	int64_t plain_until_ns;	    /* no lanes and no long frames, which may be what gets lost */
	uint32_t whole_left;	    /* chunks to go without runs of zeros, since one was refused */
	uint32_t whole_chunks;	    /* for how long, last time */
	uint64_t wire_bytes[2];	    /* out and in, since the controller was last told */
	uint16_t places[WS_WINDOW]; /* from a chunk's number to its place in the window */
};

struct ws_repair {
	int64_t round_trip_ns; /* smoothed, of queries, which wait for no other rank */
	int64_t timer_ns;
	int64_t since_ns; /* the last result */
	uint32_t rounds;  /* that the timer has fired since then */
	bool due;	  /* some chunk may be lost or overtaken */
};

/* Chunks that are launched, and whose packet may yet stand for more. */
struct ws_zero_run {
	struct ws_header header;
	struct ws_zeros zeros;
	uint8_t lane;
};

struct ws_stream {
	struct ws_udp udp;
	const struct ws_course *course;
	uint32_t chunk_bytes; /* of a full packet's payload */
	enum ws_compression compression;
	bool draining; /* no new chunk is sent */
	bool frozen;   /* nothing is sent, and no result is taken */

	STAILQ_HEAD(, wiresum_request) requests;
	struct wiresum_request *cutting;
	struct ws_cutter cutter;

	uint64_t calls_finished;
	uint64_t head; /* every earlier chunk is held and retired */
	uint64_t next; /* to send */
	uint64_t cut;
	uint32_t flying;
	uint32_t run_tree; /* takes the next `run_left` chunks */
	uint32_t run_left;
	bool run_is_whole;  /* it is a long one, and not yet begun */
	int64_t sample_ns;  /* when the next is due */
	int64_t path_ns;    /* the longest of the routes' quickest */
	int64_t now_ns;	    /* set by whoever drives the stream */
	int64_t stamp_ns;   /* of the latest packet: no two have the same */
	int64_t flowing_ns; /* between results of one call, since the controller was last told */
	int64_t result_ns;  /* of the latest */
	uint64_t result_call;
	struct ws_rhythm rhythm;
	uint64_t phase_results;
	int64_t held_ns;  /* until then no new chunk of a long call is sent */
	int64_t paced_ns; /* when all so far would have been sent, at the course's limit */
	struct ws_zero_run zero_run;
	struct ws_repair repair;
	struct ws_congestion congestion;
	struct wiresum_statistics statistics;
	struct ws_chunk window[WS_WINDOW];
	struct ws_route routes[WS_MAX_TREES];
	struct ws_kept kept;
};

static inline struct ws_chunk *ws_stream_chunk(struct ws_stream *stream, uint64_t index)
{
	return &stream->window[index % WS_WINDOW];
}

/* stream.c */

/* Chunks that are neither held nor promised start again under the new plan. */
void ws_stream_follow(struct ws_stream *stream, const struct ws_course *course);
bool ws_request_is_long(const struct wiresum_request *request);
void ws_stream_submit(struct ws_stream *stream, struct wiresum_request *request);
/* Sends what the window allows. */
void ws_stream_send(struct ws_stream *stream);
/* When the course's limit lets more be sent, or WS_NEVER if it holds nothing back. */
int64_t ws_stream_paced_until_ns(const struct ws_stream *stream);
/* Takes a stage's answer. Returns false if that says that the ranks' calls differ. */
bool ws_stream_take(struct ws_stream *stream, const struct ws_packet *packet, uint32_t words);
void ws_stream_deliver(struct ws_stream *stream, struct ws_chunk *chunk, const __u64 *result);
/* Finishes the calls whose results are all in. No packet may be waiting for a flush. */
void ws_stream_retire(struct ws_stream *stream);
/* Ends every unfinished call. The stream is of no further use. */
void ws_stream_fail(struct ws_stream *stream, int status, const char *message);
void ws_request_finish(struct wiresum_request *request, int status, const char *message);

/* With the wait that is going on now. */
int64_t ws_stream_waited_ns(struct ws_stream *stream);

/* post.c */

/* Queues a chunk that has just got its route: as a contribution, or in a run of zeros. */
void ws_post_first(struct ws_stream *stream, struct ws_chunk *chunk);
void ws_post_contribution(struct ws_stream *stream, struct ws_chunk *chunk);
void ws_post_query(struct ws_stream *stream, struct ws_chunk *chunk);
void ws_post_flush(struct ws_stream *stream);

/* repair.c */

/* Queries carry their time of sending in these units. */
#define WS_TICK_NS 128

void ws_repair_restart_timer(struct ws_stream *stream);
void ws_repair_on_result(struct ws_stream *stream, const struct ws_chunk *chunk, bool is_repeat);
/* `chunk` is NULL if its result has come meanwhile. */
void ws_repair_on_status(struct ws_stream *stream, struct ws_chunk *chunk,
			 const struct ws_packet *status);
/* Queues the repeats and queries that are due. */
void ws_repair_send(struct ws_stream *stream);
/* The link to a tree that has let none of this rank's chunks through for so long, or NULL. */
const struct ws_link *ws_repair_find_silence(const struct ws_stream *stream, int64_t for_ns);
