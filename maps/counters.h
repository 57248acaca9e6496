/* Every packet for the aggregator has exactly one outcome, and each outcome has a counter. */
#pragma once

#include <linux/types.h>

#define WS_SERVED(X)                                                                               \
	X(STORED, stored)	  /* a contribution that waits for others */                       \
	X(JOINED, joined)	  /* the parent's welcome */                                       \
	X(REDUCED, reduced)	  /* the last contribution at a root */                            \
	X(MISMATCHED, mismatched) /* the last contribution: the calls differ */                    \
	X(RELAYED, relayed)	  /* the parent's result */                                        \
	X(FORWARDED, forwarded)	  /* the last contribution below a root */                         \
	X(RESENT, resent)	  /* a repeat, which sends the partial sum up again */             \
	X(ASKED_UP, asked_up)	  /* a query that only the parent can answer */                    \
	X(REPEATED, repeated)	  /* a repeat, answered with the stored result */                  \
	X(QUERIED, queried)	  /* a query, or the parent's answer to one */                     \
	X(WELCOMED, welcomed)                                                                      \
	X(STAMPED, stamped)   /* a sample or a probe that goes on */                               \
	X(REPORTED, reported) /* one that ends here */

#define WS_DROPS(X)                                                                                \
	X(DROP_MALFORMED, malformed)                                                               \
	X(DROP_VERSION, version)                                                                   \
	X(DROP_CHECKSUM, checksum)                                                                 \
	X(DROP_UNKNOWN_KEY, unknown_key)                                                           \
	X(DROP_NOT_MEMBER, not_member)                                                             \
	X(DROP_UNSUPPORTED, unsupported) /* kind, type, op or encoding */                          \
	X(DROP_DUPLICATE, duplicate)                                                               \
	X(DROP_STALE, stale)	     /* its slot has moved on */                                   \
	X(DROP_EARLY, early)	     /* its slot is not free yet */                                \
	X(DROP_TELEMETRY, telemetry) /* a sample or a probe that is not wanted here */             \
	X(DROP_OVER_RATE, over_rate) /* beyond what its job has reserved */                        \
	X(DROP_INTERNAL, internal)   /* a map entry is missing */

#define WS_AS_ENUM(upper, lower) WS_##upper,
#define WS_AS_FIELD(upper, lower) __u64 lower;

enum ws_outcome { WS_SERVED(WS_AS_ENUM) WS_DROPS(WS_AS_ENUM) WS_OUTCOMES };

/* Who gets the answer follows from the outcome's place in the list. */
static inline int ws_answers_all(enum ws_outcome outcome)
{
	return outcome >= WS_REDUCED && outcome <= WS_RELAYED;
}

static inline int ws_answers_parent(enum ws_outcome outcome)
{
	return outcome >= WS_FORWARDED && outcome <= WS_ASKED_UP;
}

static inline int ws_answers_one(enum ws_outcome outcome)
{
	return outcome >= WS_FORWARDED && outcome <= WS_WELCOMED;
}

static inline int ws_made_sum(enum ws_outcome outcome)
{
	return outcome == WS_REDUCED || outcome == WS_FORWARDED;
}

/* Named fields for bpftool; the programs index it by outcome. */
struct ws_counters {
	struct {
		WS_SERVED(WS_AS_FIELD)
	} served;
	struct {
		WS_DROPS(WS_AS_FIELD)
	} dropped;
};

_Static_assert(sizeof(struct ws_counters) == WS_OUTCOMES * sizeof(__u64), "one for each outcome");

struct ws_stage_counters {
	__u64 chunks;
	__u64 bytes;	   /* of sums, each counted once */
	__u64 wide_chunks; /* floating-point sums that needed the general path */
};
