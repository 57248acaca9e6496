#include "user/topology/topology.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/units.h"

#define MOST_BYTES (16 << 20)
#define MOST_NESTING 8

const char *const ws_kind_names[WS_NODE_KINDS] = { "host", "sidecar", "router", "switch" };

struct reader {
	yaml_document_t document;
	struct ws_fabric *fabric;
	struct ws_cable model;
	json_t *names; /* to node numbers */
	json_t *addresses;
	size_t line; /* of what was looked at last, from 0 */
};

static yaml_node_t *visit(struct reader *reader, int id)
{
	yaml_node_t *node = yaml_document_get_node(&reader->document, id);

	reader->line = node->start_mark.line;
	return node;
}

/* NULL if it is a list or a mapping. */
static const char *text_of(struct reader *reader, int id)
{
	const yaml_node_t *node = visit(reader, id);

	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* Finds the value of each of the keys, or 0, and refuses any other key. */
static int read_mapping(struct reader *reader, int id, const char *what, const char *const *keys,
			int *values)
{
	const yaml_node_t *node = visit(reader, id);
	char known[100] = "";

	for (int i = 0; keys[i]; i++) {
		values[i] = 0;
		snprintf(strchr(known, 0), sizeof(known) - strlen(known), i ? ", %s" : "%s",
			 keys[i]);
	}
	if (node->type != YAML_MAPPING_NODE)
		return ws_fail(EINVAL, "%s must be a mapping, with keys among %s", what, known);
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top; pair++) {
		const char *key = text_of(reader, pair->key) ?: "";
		int i = 0;

		while (keys[i] && strcmp(keys[i], key) != 0)
			i++;
		if (!keys[i])
			return ws_fail(EINVAL, "%s has no key '%.40s': try %s", what, key, known);
		if (values[i])
			return ws_fail(EINVAL, "'%s' is given twice", key);
		values[i] = pair->value;
	}
	visit(reader, id);
	return 0;
}

static int read_list(struct reader *reader, int id, const char *what,
		     int (*read_item)(struct reader *reader, int id))
{
	const yaml_node_t *node = id ? visit(reader, id) : NULL;
	int status = 0;

	if (!node || node->type != YAML_SEQUENCE_NODE)
		return ws_fail(EINVAL, "the file needs '%s', a list", what);
	for (const yaml_node_item_t *item = node->data.sequence.items.start;
	     item < node->data.sequence.items.top && !status; item++)
		status = read_item(reader, *item);
	return status;
}

static const char *value_of(struct reader *reader, int id)
{
	return text_of(reader, id) ?: "a list or a mapping";
}

static int read_kind(const char *text, struct ws_node *node)
{
	for (node->kind = 0; node->kind < WS_NODE_KINDS; node->kind++) {
		if (!strcasecmp(text, ws_kind_names[node->kind]))
			return 0;
	}
	return ws_fail(EINVAL, "kind is '%.40s', not host, sidecar, router or switch", text);
}

static int read_flag(const char *what, const char *text, bool *flag)
{
	*flag = !strcasecmp(text, "true") || !strcasecmp(text, "yes");
	if (*flag || !strcasecmp(text, "false") || !strcasecmp(text, "no"))
		return 0;
	return ws_fail(EINVAL, "%s is '%.40s', not true or false", what, text);
}

static int read_resources(struct reader *reader, int compute_id, int ports_id, struct ws_node *node)
{
	long ports = WS_MOST_PORTS;
	int status = 0;

	node->compute = node->kind == WS_HOST;
	if (compute_id && node->kind != WS_HOST)
		return ws_fail(EINVAL, "only a host has compute");
	if (ports_id && node->kind != WS_ROUTER)
		return ws_fail(EINVAL, "only a router has ports for switchable links");
	if (compute_id)
		status = ws_parse_count("compute", value_of(reader, compute_id), 0, WS_MOST_COMPUTE,
					&node->compute);
	if (!status && ports_id)
		status = ws_parse_count("ports", value_of(reader, ports_id), 0, WS_MOST_PORTS,
					&ports);
	node->ports = (int)ports;
	return status;
}

static int read_address(struct reader *reader, const char *text, struct ws_node *node)
{
	if (!ws_ip_parse(text, &node->address))
		return ws_fail(EINVAL, "address is '%.60s', not an IP address such as 10.0.0.5",
			       text);
	if (json_object_get(reader->addresses, ws_ip_text(&node->address).text))
		return ws_fail(EINVAL, "two nodes have the address %s", text);
	return json_object_set_new(reader->addresses, ws_ip_text(&node->address).text, json_true());
}

static int read_node(struct reader *reader, int id)
{
	enum { NAME, KIND, ADDRESS, AGENT, COMPUTE, PORTS, KEYS };
	static const char *const keys[KEYS + 1] = { "name",  "kind",	"address",
						    "agent", "compute", "ports" };
	struct ws_node node = {};
	int values[KEYS];
	int status = read_mapping(reader, id, "a node", keys, values);
	const char *name = !status && values[NAME] ? text_of(reader, values[NAME]) : NULL;

	if (status)
		return status;
	if (!name || !*name || strlen(name) >= sizeof(node.name))
		return ws_fail(EINVAL, "a node needs a name of 1 to %zu bytes",
			       sizeof(node.name) - 1);
	if (json_object_get(reader->names, name))
		return ws_fail(EINVAL, "two nodes are named '%s'", name);
	snprintf(node.name, sizeof(node.name), "%s", name);
	if (values[KIND])
		status = read_kind(value_of(reader, values[KIND]), &node);
	node.agent = node.kind == WS_ROUTER || node.kind == WS_SIDECAR;
	if (!status && values[AGENT])
		status = read_flag("agent", value_of(reader, values[AGENT]), &node.agent);
	status = status ?: read_resources(reader, values[COMPUTE], values[PORTS], &node);
	if (!status && values[ADDRESS])
		status = read_address(reader, value_of(reader, values[ADDRESS]), &node);
	if (!status)
		json_object_set_new(reader->names, name,
				    json_integer(ws_fabric_add_node(reader->fabric, node)));
	return status;
}

/* From RATE on, they have defaults. */
enum { ENDS, ADDRESSES, SWITCHABLE, RATE, MTU, DELAY, QUEUE, LINK_KEYS };
static const char *const link_keys[LINK_KEYS + 1] = { "ends", "addresses", "switchable", "rate",
						      "mtu",  "delay",	   "queue" };

static int read_settings(struct reader *reader, const int *values, struct ws_cable *link)
{
	long mtu = link->mtu;
	int status = 0;

	if (values[RATE])
		status = ws_parse_rate("rate", value_of(reader, values[RATE]), &link->rate_bps);
	if (!status && values[MTU])
		status = ws_parse_count("mtu", value_of(reader, values[MTU]), 576, 65535, &mtu);
	if (!status && values[DELAY])
		status = ws_parse_duration("delay", value_of(reader, values[DELAY]),
					   &link->delay_ns);
	if (!status && values[QUEUE])
		status = ws_parse_duration("queue", value_of(reader, values[QUEUE]),
					   &link->queue_ns);
	link->mtu = (int)mtu;
	return status;
}

/* NULL unless it is a list of two. */
static const yaml_node_item_t *pair_of(struct reader *reader, int id)
{
	const yaml_node_t *list = id ? visit(reader, id) : NULL;

	if (!list || list->type != YAML_SEQUENCE_NODE ||
	    list->data.sequence.items.top - list->data.sequence.items.start != 2)
		return NULL;
	return list->data.sequence.items.start;
}

static int read_end_addresses(struct reader *reader, int id, struct ws_cable *link)
{
	const yaml_node_item_t *pair = pair_of(reader, id);

	if (!pair)
		return ws_fail(EINVAL, "a link has two addresses, such as [10.0.0.0, 10.0.0.1]");
	for (int side = 0; side < 2; side++) {
		const char *text = value_of(reader, pair[side]);

		if (strcasecmp(text, "none") != 0 && !ws_ip_parse(text, &link->addresses[side]))
			return ws_fail(EINVAL,
				       "an end's address is '%.60s', not an IP address or none",
				       text);
	}
	return 0;
}

static int read_ends(struct reader *reader, int id, struct ws_cable *link)
{
	const yaml_node_item_t *pair = pair_of(reader, id);

	if (!pair)
		return ws_fail(EINVAL, "a link needs two ends, such as ends: [h0, r0]");
	for (int side = 0; side < 2; side++) {
		const char *name = value_of(reader, pair[side]);
		const json_t *number = json_object_get(reader->names, name);

		if (!number)
			return ws_fail(EINVAL, "there is no node '%.64s'", name);
		link->nodes[side] = (int)json_integer_value(number);
	}
	return link->nodes[0] == link->nodes[1] ? ws_fail(EINVAL, "a link joins a node to itself") :
						  0;
}

static int read_switchable(struct reader *reader, int id, struct ws_cable *link)
{
	const struct ws_node *nodes = reader->fabric->nodes;
	int status = read_flag("switchable", value_of(reader, id), &link->is_switchable);

	if (link->is_switchable &&
	    (nodes[link->nodes[0]].kind != WS_ROUTER || nodes[link->nodes[1]].kind != WS_ROUTER))
		return ws_fail(EINVAL, "a switchable link joins two routers");
	return status;
}

static int read_link(struct reader *reader, int id)
{
	struct ws_cable link = reader->model;
	int values[LINK_KEYS];
	int status = read_mapping(reader, id, "a link", link_keys, values);

	status = status ?: read_ends(reader, values[ENDS], &link);
	if (!status && values[ADDRESSES])
		status = read_end_addresses(reader, values[ADDRESSES], &link);
	if (!status && values[SWITCHABLE])
		status = read_switchable(reader, values[SWITCHABLE], &link);
	status = status ?: read_settings(reader, values, &link);
	if (!status)
		ws_fabric_add_link(reader->fabric, link);
	return status;
}

static int read_document(struct reader *reader)
{
	enum { DEFAULTS, NODES, LINKS, KEYS };
	static const char *const keys[KEYS + 1] = { "defaults", "nodes", "links" };
	int defaults[LINK_KEYS] = {};
	int values[KEYS];

	if (!yaml_document_get_root_node(&reader->document))
		return ws_fail(EINVAL, "the file is empty");

	int status = read_mapping(reader, 1, "a topology", keys, values);

	if (!status && values[DEFAULTS])
		status = read_mapping(reader, values[DEFAULTS], "'defaults'", link_keys + RATE,
				      defaults + RATE);
	status = status ?: read_settings(reader, defaults, &reader->model);
	status = status ?: read_list(reader, values[NODES], "nodes", read_node);
	return status ?: read_list(reader, values[LINKS], "links", read_link);
}

static int explain(struct reader *reader, const yaml_parser_t *parser, const unsigned char *text)
{
	reader->line = parser->problem_mark.line;
	for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
		reader->line += text[i] == '\n';
	return ws_fail(EINVAL, "%s%s%s", parser->problem ?: "out of memory",
		       parser->context ? " " : "", parser->context ?: "");
}

/* libyaml takes quadratic time over deep nesting, and loads only a file's first document. */
static int check_shape(struct reader *reader, yaml_parser_t *parser, const unsigned char *text)
{
	int documents = 0;
	int depth = 0;

	for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
		yaml_event_t event;

		if (!yaml_parser_parse(parser, &event))
			return explain(reader, parser, text);
		type = event.type;
		reader->line = event.start_mark.line;
		yaml_event_delete(&event);
		documents += !depth && (type == YAML_MAPPING_START_EVENT);
		depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
		depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
		if (depth > MOST_NESTING || documents > 1)
			return ws_fail(EINVAL, documents > 1 ? "a file holds one topology" :
							       "nested too deeply");
	}
	reader->line = 0;
	return 0;
}

static int read_text(struct reader *reader, const unsigned char *text, size_t bytes)
{
	int status = 0;

	for (int pass = 0; pass < 2 && !status; pass++) {
		yaml_parser_t parser;

		yaml_parser_initialize(&parser);
		yaml_parser_set_input_string(&parser, text, bytes);
		if (!pass)
			status = check_shape(reader, &parser, text);
		else if (!yaml_parser_load(&parser, &reader->document))
			status = explain(reader, &parser, text);
		yaml_parser_delete(&parser);
	}
	if (status)
		return status;
	status = read_document(reader);
	yaml_document_delete(&reader->document);
	return status;
}

int ws_topology_load(const char *path, struct ws_cable model, struct ws_fabric *fabric)
{
	struct reader reader = { .fabric = fabric, .model = model };
	FILE *file = fopen(path, "re");

	*fabric = (struct ws_fabric){};
	if (!file)
		return ws_fail_errno("cannot read %s", path);

	unsigned char *text = ws_zeros(MOST_BYTES + 1, 1);
	size_t bytes = fread(text, 1, MOST_BYTES + 1, file);
	int status = ferror(file) ? ws_fail_errno("cannot read %s", path) : 0;

	fclose(file);
	if (bytes > MOST_BYTES)
		status = ws_fail(EFBIG, "%s is over the limit of %d MiB", path, MOST_BYTES >> 20);
	reader.names = json_object();
	reader.addresses = json_object();
	if (!status && read_text(&reader, text, bytes))
		status = ws_fail(EINVAL, "%s:%zu: %s", path, reader.line + 1, ws_error());
	json_decref(reader.names);
	json_decref(reader.addresses);
	free(text);
	return status;
}
