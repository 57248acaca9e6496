#include <net/if.h>

#include "user/controller/controller.h"
#include "user/plan/pool.h"

#define AS_NAME(upper, lower) #lower,

static const char *const outcome_names[WS_OUTCOMES] = { WS_SERVED(AS_NAME) WS_DROPS(AS_NAME) };

static json_t *describe_counters(const uint64_t *totals, int first, int end)
{
	json_t *counters = json_object();

	for (int i = first; i < end; i++)
		json_object_set_new(counters, outcome_names[i], ws_json_u64(totals[i]));
	return counters;
}

static json_t *describe_children(const struct ws_job *job)
{
	json_t *children = json_array();

	for (uint32_t rank = 0; rank < job->tree.children; rank++) {
		const struct ws_path *path = &job->paths[rank];
		struct sockaddr_in address = { .sin_addr.s_addr = path->remote_ip,
					       .sin_port = path->remote_port };
		char interface[IF_NAMESIZE] = "";

		if (!(job->bound >> rank & 1))
			continue;
		if_indextoname(path->ifindex, interface);
		json_array_append_new(children,
				      json_pack("{si ss so sb}", "rank", rank, "address",
						ws_address_text(&address).text, "interface",
						ws_json_text(interface), "connected",
						(int)(job->present >> rank & 1)));
	}
	return children;
}

int ws_controller_report(const struct ws_controller *controller, json_t **report)
{
	const struct ws_loader *loader = controller->loader;
	uint64_t outcomes[WS_OUTCOMES];
	int status = ws_loader_read_outcomes(loader, outcomes);
	struct ws_pool_size leased = {};
	json_t *jobs = json_array();
	const struct ws_job *job;

	LIST_FOREACH(job, &controller->jobs, link) {
		struct ws_tree_counters totals = {};

		status = status ?: ws_loader_read_tree_counters(loader, job->tree.index, &totals);
		leased.slots += job->tree.slots;
		leased.rows += ws_tree_rows(&job->tree);
		json_array_insert_new(
			jobs, 0,
			json_pack("{so si si si so so so so}", "name", ws_json_text(job->name),
				  "ranks", job->tree.children, "plan", job->key.plan, "slots",
				  job->tree.slots, "chunks", ws_json_u64(totals.chunks),
				  "wide_chunks", ws_json_u64(totals.wide_chunks), "bytes",
				  ws_json_u64(totals.bytes), "children", describe_children(job)));
	}
	if (status) {
		json_decref(jobs);
		return status;
	}
	*report = json_pack("{s[{sO si si si si so so}] so}", "aggregators", "interfaces",
			    controller->interfaces, "slots", loader->slots, "slots_leased",
			    leased.slots, "rows", loader->rows, "rows_leased", leased.rows,
			    "served", describe_counters(outcomes, 0, WS_DROP_MALFORMED), "dropped",
			    describe_counters(outcomes, WS_DROP_MALFORMED, WS_OUTCOMES), "jobs",
			    jobs);
	return 0;
}
