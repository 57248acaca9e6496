/*
 * An emulated cluster. Each node is a network namespace, and each link runs through one more, the
 * wires, which shapes and damages it where no XDP program can go round that.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "netns-testbed/wire.h"

#define TB_MAX_HOSTS 200
#define TB_MAX_NODES (TB_MAX_HOSTS + 2)
#define TB_NAME_BYTES 16
#define TB_WIRES "wires"
#define TB_HOST_INTERFACE "eth0"
#define TB_HEAD_INTERFACE "to-h0" /* has the head node's address */

struct tb_node {
	char name[TB_NAME_BYTES];
	char address[TB_NAME_BYTES]; /* or "" */
	pid_t daemon;		     /* its agent, or the wires' delay line; 0 for none */
};

/* What the other commands need to know of a testbed that is up. Hosts are the first nodes. */
struct tb_state {
	int hosts;
	int node_count;
	int head; /* the node that runs the controller and mpirun */
	struct tb_node nodes[TB_MAX_NODES];
};

struct tb_link {
	struct tb_end {
		int node;
		char interface[TB_NAME_BYTES];
	} ends[2];
};

/* What `up` builds. */
struct tb_design {
	struct tb_state state;
	int link_count;
	struct tb_link links[TB_MAX_HOSTS];
	uint64_t rate_bps; /* 0 is unshaped */
	long mtu;
	struct tb_faults faults;
	bool agents;
};

struct tb_path {
	char text[PATH_MAX];
};

/* state.c. WIRESUM_TESTBED names the testbed, so that several can be up at once. */
int tb_check_name(void);
const char *tb_name(void);
struct tb_path tb_file(const char *name);
int tb_state_create(const struct tb_state *state);
int tb_state_save(const struct tb_state *state);
int tb_state_load(struct tb_state *state);
void tb_state_remove(void);
int tb_find_node(const struct tb_state *state, const char *name);

/* namespaces.c */
struct tb_path tb_namespace(const char *node);
int tb_enter(const char *node);
bool tb_is_in(pid_t pid, const char *node);
int tb_sysctl(const char *name, const char *value);
/* Runs `ip` or `tc` in this namespace, on the lines that are written to the batch. */
FILE *tb_batch_open(const char *tool);
int tb_batch_close(FILE *batch);
/* Fails if any exists: the testbed deletes only what it made. */
int tb_namespaces_check(const struct tb_state *state);
int tb_namespaces_add(const struct tb_state *state);
int tb_namespaces_delete(const struct tb_state *state);

/* daemons.c */
/* Returns 0 in the daemon, whose output goes to a log named after the node. */
pid_t tb_fork_daemon(struct tb_state *state, int node);
void tb_stop_daemon(const struct tb_node *node);
int tb_start_agent(struct tb_state *state, int node);

/* router.c */
void tb_router_design(struct tb_design *design, int hosts);
/* Addresses and routes; the caller has entered the node. */
int tb_router_configure(const struct tb_design *design, int node, FILE *ip);

/* wires.c, delay_line.c */
int tb_wires_build(struct tb_design *design);
/* Makes the tap through which late frames go, and returns its index. */
int tb_delay_line_start(struct tb_state *state, long mtu);

/* environment.c: enters the node, and sets what every command there gets */
int tb_move_into(const struct tb_state *state, int node);
/* Takes "h0,h3", or NULL for every host; returns how many. */
int tb_parse_hosts(const struct tb_state *state, const char *list, int nodes[TB_MAX_HOSTS]);
void tb_set_number(const char *variable, long value);
int tb_exec(char **command);

/* One file each. */
int tb_up(int argc, char **argv);
int tb_down(int argc, char **argv);
int tb_run(int argc, char **argv);
int tb_exec_command(int argc, char **argv);
int tb_mpirun(int argc, char **argv);
int tb_mpi_rank(int argc, char **argv);
int tb_tear_down(const struct tb_state *state);
