/* What the requests that name a job and its hosts have in common. */
#include "user/base/base.h"
#include "user/controller/controller.h"

#define LONGEST_TERM_SECONDS 1e9

json_t *ws_index_hosts(const struct ws_fabric *fabric)
{
	json_t *index = json_object();

	for (int pass = 0; pass < 2; pass++) { /* a name comes before another's address */
		for (int host = 0; host < fabric->node_count; host++) {
			const struct ws_node *node = &fabric->nodes[host];

			if (node->kind == WS_HOST && (pass || ws_ip_is_set(&node->address)))
				json_object_set_new(
					index, pass ? node->name : ws_ip_text(&node->address).text,
					json_integer(host));
		}
	}
	return index;
}

int ws_host_named(const struct ws_controller *controller, const char *name)
{
	const json_t *found = json_object_get(controller->hosts, name);
	struct ws_ip ip;

	if (!found && ws_ip_parse(name, &ip))
		found = json_object_get(controller->hosts, ws_ip_text(&ip).text);
	else if (!found)
		found = json_object_getn(controller->hosts, name, strcspn(name, "."));
	return found ? (int)json_integer_value(found) :
		       ws_fail(ENOENT, "the topology has no host '%.80s'", name);
}

int ws_need_topology(const struct ws_controller *controller, const char *what)
{
	return controller->fabric ?
		       0 :
		       ws_fail(EINVAL, "%s need a topology: start its agent with --topology", what);
}

int ws_check_job_name(const char *name)
{
	return *name && strlen(name) <= WS_MAX_NAME_BYTES ?
		       0 :
		       ws_fail(EINVAL, "a job's name has 1 to %d bytes", WS_MAX_NAME_BYTES);
}

json_t *ws_end_of_term(const json_t *request)
{
	double seconds = (double)ws_number_in(request, "term_ns") / WS_SECOND;

	return seconds > 0 ?
		       json_integer(time(NULL) + 1 + (time_t)MIN(seconds, LONGEST_TERM_SECONDS)) :
		       NULL;
}

bool ws_term_is_over(const json_t *record)
{
	return json_object_get(record, "ends_at") && ws_number_in(record, "ends_at") <= time(NULL);
}
