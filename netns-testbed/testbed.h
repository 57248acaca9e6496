/*
 * An emulated cluster. Each node is a network namespace, and each link runs through one more, the
 * wires, which shapes and damages it where no XDP program can go round that.
 */
#pragma once

#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/types.h>

#include "netns-testbed/wire.h"
#include "user/plan/fabric.h"

#define TB_MAX_HOSTS 200
#define TB_MAX_NODES 256
#define TB_MAX_LINKS 500
#define TB_WIRES "wires"
#define TB_HOST_INTERFACE "eth0"
#define TB_BRIDGE "br0"
#define TB_TOPOLOGY "topology.yaml"
#define TB_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

struct tb_node {
	char name[WS_NAME_BYTES];
	char address[INET6_ADDRSTRLEN]; /* or "" */
	bool is_host;
	pid_t daemon; /* its agent, or the wires' delay line; 0 for none */
};

/* What the other commands know of a testbed that is up: the fabric's nodes, then the wires. */
struct tb_state {
	int node_count;
	int head; /* the node that runs the controller and mpirun */
	char head_interface[IF_NAMESIZE];
	struct tb_node nodes[TB_MAX_NODES + 1];
};

/* An interface that has an address: a link's end, or a bridge. */
struct tb_port {
	int node;
	int subnet;
	int number;	    /* within the subnet */
	bool is_switchable; /* so it starts down, and no route uses it */
	char interface[IF_NAMESIZE];
};

/* Options of `up` that go to the controller's agent, and the last two to all. */
enum tb_choice {
	TB_PLANNER,
	TB_SCHEDULER,
	TB_ROUTING,
	TB_LEARNER,
	TB_EMBEDDER,
	TB_SLOTS,
	TB_CAPACITY,
	TB_CHOICES
};

/* What `up` builds. */
struct tb_design {
	struct ws_fabric fabric;
	struct tb_faults faults;
	bool agents;
	char *choices[TB_CHOICES]; /* for the agents, or NULL */
	bool ipv6;
	struct tb_state state;
	int subnet_count;
	int port_count;
	struct tb_port ports[2 * TB_MAX_LINKS + TB_MAX_NODES];
};

struct tb_path {
	char text[PATH_MAX];
};

struct tb_interface {
	char text[IF_NAMESIZE];
};

/* state.c. WIRESUM_TESTBED names the testbed, so that several can be up at once. */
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
void tb_stop_daemons(const struct tb_state *state);
int tb_start_agents(struct tb_design *design);

/* addresses.c: fills in the rest of a design that has its fabric */
int tb_assign_addresses(struct tb_design *design);
struct tb_interface tb_interface_at(const struct ws_fabric *fabric, int end);
struct ws_address_text tb_address(const struct tb_design *design, int subnet, int number);

/* nodes.c: interfaces, addresses and routes */
int tb_configure_node(const struct tb_design *design, int node);

/* wires.c */
int tb_wires_build(struct tb_design *design);
/* The veth in the wires' namespace that faces a link's end. */
struct tb_interface tb_inner_end(int end);
void tb_shape(FILE *tc, int number, const struct ws_cable *link);

/* delay_line.c: makes the tap through which late frames go, and returns its index */
int tb_delay_line_start(struct tb_design *design);

/* environment.c: enters the node, and sets what every command there gets */
int tb_move_into(const struct tb_state *state, int node);
/* Takes a list such as h0,h[3-5], or NULL for every host; returns how many. */
int tb_parse_hosts(const struct tb_state *state, const char *list, int nodes[TB_MAX_NODES]);
void tb_set_number(const char *variable, long value);
int tb_exec(char **command);

/* The commands. */
int tb_up(int argc, char **argv);
int tb_down(int argc, char **argv);
int tb_run(int argc, char **argv);
int tb_exec_command(int argc, char **argv);
int tb_link(int argc, char **argv);
int tb_mpirun(int argc, char **argv);
int tb_mpi_rank(int argc, char **argv);

/* down.c */
int tb_tear_down(const struct tb_state *state);
