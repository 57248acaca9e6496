/* Every packet for the aggregator has exactly one outcome, and each outcome has a counter. */
#pragma once

#include <linux/types.h>

#define WS_SERVED(X)                                                                               \
	X(STORED, stored)	  /* a contribution that waits for others */                       \
	X(REDUCED, reduced)	  /* the last contribution: the result went to all */              \
	X(MISMATCHED, mismatched) /* the last contribution: the calls differ */                    \
	X(REPEATED, repeated)	  /* a repeat, answered with the stored result */                  \
	X(QUERIED, queried)                                                                        \
	X(WELCOMED, welcomed)

#define WS_DROPS(X)                                                                                \
	X(DROP_MALFORMED, malformed)                                                               \
	X(DROP_VERSION, version)                                                                   \
	X(DROP_CHECKSUM, checksum)                                                                 \
	X(DROP_UNKNOWN_KEY, unknown_key)                                                           \
	X(DROP_NOT_MEMBER, not_member)                                                             \
	X(DROP_UNSUPPORTED, unsupported) /* kind, type, op or encoding */                          \
	X(DROP_DUPLICATE, duplicate)                                                               \
	X(DROP_STALE, stale)	   /* its slot has moved on */                                     \
	X(DROP_EARLY, early)	   /* its slot is not free yet */                                  \
	X(DROP_INTERNAL, internal) /* a map entry is missing */

#define WS_AS_ENUM(upper, lower) WS_##upper,
#define WS_AS_FIELD(upper, lower) __u64 lower;

enum ws_outcome { WS_SERVED(WS_AS_ENUM) WS_DROPS(WS_AS_ENUM) WS_OUTCOMES };

static inline int ws_answers_all(enum ws_outcome outcome)
{
	return outcome == WS_REDUCED || outcome == WS_MISMATCHED;
}

static inline int ws_answers_sender(enum ws_outcome outcome)
{
	return outcome == WS_REPEATED || outcome == WS_QUERIED || outcome == WS_WELCOMED;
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

struct ws_tree_counters {
	__u64 chunks;
	__u64 bytes;	   /* of results, each counted once */
	__u64 wide_chunks; /* floating-point sums that needed the general path */
};
