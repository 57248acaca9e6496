/* The ways to choose a job's hosts and links together. docs/placing.md describes each. Pure. */
#pragma once

#include "user/plan/dice.h"
#include "user/plan/grower.h"

struct ws_bid {
	struct ws_need need;  /* of two hosts or more, and with a rate */
	const bool *may_host; /* by node, or NULL for any */
	const double
		*slowness; /* by node, or NULL: 0 for the fastest host, and 1 at half its speed */
	struct ws_dice *dice;
};

struct ws_embedder {
	const char *name;
	/* The grower's hosts cost 0, or INFINITY if ruled out. It leaves no tree, or one. */
	void (*embed)(struct ws_grower *grower, const struct ws_bid *bid,
		      struct ws_embedding *tree);
	bool switches;
};

/* The default comes first, and one without a name last. */
extern const struct ws_embedder ws_embedders[];

int ws_embedder_named(const char *name, const struct ws_embedder **embedder);
/* Fails unless enough hosts have the compute. */
int ws_check_compute(const struct ws_substrate *substrate, const struct ws_bid *bid);
/* Takes nothing of the substrate. A failure's message starts with the resource that is short. */
int ws_embed(const struct ws_embedder *embedder, struct ws_substrate *substrate,
	     const struct ws_bid *bid, struct ws_embedding *tree);

/* By node, the nearest one that can sum, or -1. The caller frees it. */
int *ws_list_sites(const struct ws_substrate *substrate);
/* A tree of that one twig. */
struct ws_embedding ws_seedling(int node);

/* priced.c */
void ws_embed_priced(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree);

/* ranked.c */
void ws_embed_alternating(struct ws_grower *grower, const struct ws_bid *bid,
			  struct ws_embedding *tree);
void ws_embed_nrm(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree);
void ws_embed_grc(struct ws_grower *grower, const struct ws_bid *bid, struct ws_embedding *tree);
void ws_embed_at_random(struct ws_grower *grower, const struct ws_bid *bid,
			struct ws_embedding *tree);
