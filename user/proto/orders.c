#include "user/proto/orders.h"

#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"

json_t *ws_order_to_json(const struct ws_order *order)
{
	const struct ws_stage *stage = &order->stage;

	return json_pack("{so so so si si so si si si si si si si so* so* so so si}", "job",
			 ws_json_u64(order->job), "plan", ws_json_u64(order->plan), "key",
			 ws_json_u64(order->key.key), "tree", order->key.tree, "level",
			 order->key.level, "name", ws_json_text(stage->job), "index", stage->index,
			 "children", stage->children, "divisor", stage->divisor, "slots",
			 stage->slots, "first_slot", stage->first_slot, "first_row",
			 stage->first_row, "place", stage->place, "parent",
			 stage->has_parent ? ws_json_ip(&order->parent.ip) : NULL, "source",
			 ws_ip_is_set(&order->source) ? ws_json_ip(&order->source) : NULL,
			 "limit_kbit", ws_json_u64(stage->limit_kbit), "meter",
			 ws_json_u64(stage->meter), "mtu", order->mtu);
}

int ws_order_from_json(const json_t *message, struct ws_pool_size pool, struct ws_order *order)
{
	struct ws_stage *stage = &order->stage;

	*order = (struct ws_order){
		.job = ws_number_in(message, "job"),
		.plan = ws_number_in(message, "plan"),
		.key = { ws_number_in(message, "key"), ws_number_in(message, "tree"),
			 ws_number_in(message, "level") },
		.stage = { .index = ws_number_in(message, "index"),
			   .children = ws_number_in(message, "children"),
			   .divisor = ws_number_in(message, "divisor"),
			   .slots = ws_number_in(message, "slots"),
			   .first_slot = ws_number_in(message, "first_slot"),
			   .first_row = ws_number_in(message, "first_row"),
			   .has_parent = json_object_get(message, "parent") != NULL,
			   .place = ws_number_in(message, "place"),
			   .limit_kbit = ws_number_in(message, "limit_kbit"),
			   .meter = ws_number_in(message, "meter") },
		.source = ws_ip_in(message, "source"),
		.parent = { .ip = ws_ip_in(message, "parent"), .port = WS_AGGREGATOR_PORT },
		.mtu = (int)ws_number_in(message, "mtu"),
	};
	snprintf(stage->job, sizeof(stage->job), "%s", ws_text_in(message, "name"));
	if (stage->index >= WS_MAX_STAGES || stage->children - 1 >= WS_MAX_CHILDREN ||
	    !stage->slots || (uint64_t)stage->first_slot + stage->slots > pool.slots ||
	    (uint64_t)stage->first_row + ws_stage_rows(stage) > pool.rows)
		return ws_fail(EINVAL, "a stage does not fit its pool");
	return 0;
}

json_t *ws_trail_to_json(const struct ws_probe *probe)
{
	json_t *arcs = json_array();

	for (const struct ws_arc *arc = probe->arcs; arc < probe->arcs + probe->length; arc++)
		json_array_append_new(arcs, json_pack("{so so so}", "from", ws_json_ip(&arc->from),
						      "to", ws_json_ip(&arc->to), "number",
						      ws_json_u64(arc->number)));
	return arcs;
}

struct ws_probe ws_trail_from_json(const json_t *arcs)
{
	struct ws_probe probe = { .length = MIN(json_array_size(arcs), WS_INT_MOST_HOPS) };

	for (uint32_t i = 0; i < probe.length; i++) {
		const json_t *arc = json_array_get(arcs, i);

		probe.arcs[i] = (struct ws_arc){ ws_ip_in(arc, "from"), ws_ip_in(arc, "to"),
						 ws_number_in(arc, "number") };
	}
	return probe;
}

json_t *ws_network_to_json(const struct ws_network *network)
{
	return json_pack("{so sb sb so si si so si}", "interface", ws_json_text(network->interface),
			 "stamps", network->stamps, "forwards", network->forwards, "address",
			 ws_json_ip(&network->ip), "prefix", network->prefix, "mtu", network->mtu,
			 "rate_bps", ws_json_u64(network->rate_bps), "vlan", network->vlan);
}

struct ws_network ws_network_from_json(const json_t *message)
{
	return (struct ws_network){ .ip = ws_ip_in(message, "address"),
				    .prefix = (int)MIN((uint64_t)ws_number_in(message, "prefix"),
						       128),
				    .mtu = (int)ws_number_in(message, "mtu"),
				    .rate_bps = ws_number_in(message, "rate_bps"),
				    .vlan = ws_number_in(message, "vlan"),
				    .stamps = ws_flag_in(message, "stamps"),
				    .forwards = ws_flag_in(message, "forwards") };
}

#define FROM " from "

struct ws_route_key ws_route_key(const struct ws_ip *to, const struct ws_ip *from)
{
	struct ws_route_key key;

	snprintf(key.text, sizeof(key.text), "%s" FROM "%s", ws_ip_text(to).text,
		 ws_ip_text(from).text);
	return key;
}

bool ws_route_key_parse(const char *text, struct ws_ip *to, struct ws_ip *from)
{
	const char *rest = strstr(text, FROM);
	struct ws_address_text first;

	snprintf(first.text, sizeof(first.text), "%.*s",
		 (int)MIN(rest ? (size_t)(rest - text) : SIZE_MAX, sizeof(first.text) - 1), text);
	*from = (struct ws_ip){};
	return ws_ip_parse(first.text, to) && (!rest || ws_ip_parse(rest + strlen(FROM), from));
}
