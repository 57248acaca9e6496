/* A testbed's folder under /run: its nodes, its token and its daemons' logs. */
#include <ftw.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/proto/message.h"

#define ROOT "/run/wiresum-testbed"

const char *tb_name(void)
{
	return ws_env("WIRESUM_TESTBED", "wiresum");
}

static int check_name(void)
{
	const char *name = tb_name();

	if (name[strspn(name, TB_NAME_LETTERS)] || strchr("-.", *name) || strlen(name) > 40)
		return ws_fail(EINVAL,
			       "WIRESUM_TESTBED is '%s', not a short name of letters and digits",
			       name);
	return geteuid() ? ws_fail(EPERM, "the testbed needs root") : 0;
}

struct tb_path tb_file(const char *name)
{
	struct tb_path path;

	snprintf(path.text, sizeof(path.text), ROOT "/%s/%s", tb_name(), name);
	return path;
}

int tb_state_create(const struct tb_state *state)
{
	int status = check_name();

	if (status)
		return status;
	mkdir(ROOT, 0755);
	if (!mkdir(tb_file("").text, 0755))
		return tb_state_save(state);
	if (errno == EEXIST)
		return ws_fail(EEXIST, "a testbed is up already: run `wiresum testbed down` first");
	return ws_fail_errno("cannot make %s", tb_file("").text);
}

int tb_state_save(const struct tb_state *state)
{
	json_t *nodes = json_array();

	for (const struct tb_node *node = state->nodes; node < state->nodes + state->node_count;
	     node++)
		json_array_append_new(nodes, json_pack("{ss ss sb si}", "name", node->name,
						       "address", node->address, "host",
						       node->is_host, "daemon", node->daemon));

	json_t *all = json_pack("{ss si so}", "head_interface", state->head_interface, "head",
				state->head, "nodes", nodes);
	int status = 0;

	if (json_dump_file(all, tb_file("state.new").text, JSON_INDENT(1)) ||
	    rename(tb_file("state.new").text, tb_file("state.json").text))
		status = ws_fail_errno("cannot write %s", tb_file("state.json").text);
	json_decref(all);
	return status;
}

int tb_state_load(struct tb_state *state)
{
	int status = check_name();
	json_t *all = status ? NULL : json_load_file(tb_file("state.json").text, 0, NULL);
	const json_t *nodes = json_object_get(all, "nodes");

	*state = (struct tb_state){ .head = (int)ws_number_in(all, "head"),
				    .node_count = (int)MIN(json_array_size(nodes),
							   TB_MAX_NODES + 1) };
	if (!all)
		return status ?:
				ws_fail(ENOENT, "no testbed is up: run `wiresum testbed up router`");
	for (int i = 0; i < state->node_count; i++) {
		const json_t *saved = json_array_get(nodes, i);
		struct tb_node *node = &state->nodes[i];

		snprintf(node->name, sizeof(node->name), "%s", ws_text_in(saved, "name"));
		snprintf(node->address, sizeof(node->address), "%s", ws_text_in(saved, "address"));
		node->is_host = ws_flag_in(saved, "host");
		node->daemon = (pid_t)ws_number_in(saved, "daemon");
	}
	snprintf(state->head_interface, IF_NAMESIZE, "%s", ws_text_in(all, "head_interface"));
	json_decref(all);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void tb_state_remove(void)
{
	nftw(tb_file("").text, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

int tb_find_node(const struct tb_state *state, const char *name)
{
	for (int i = 0; i < state->node_count; i++) {
		if (!strcmp(state->nodes[i].name, name))
			return i;
	}
	return ws_fail(ENOENT, "there is no node '%s': %s lists them", name,
		       tb_file(TB_TOPOLOGY).text);
}
