/* A model's layers, from a graph.txt of PipeDream's profiler. */
#pragma once

struct ws_layer {
	long number;
	double forward_ms;
	double backward_ms;
	double bytes; /* of its parameters */
};

struct ws_profile {
	struct ws_layer *layers; /* in order; the caller frees them */
	int count;
	double forward_ms; /* of them all */
	double backward_ms;
	double bytes;
};

int ws_profile_read(const char *path, struct ws_profile *profile);
