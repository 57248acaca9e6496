#include "user/plan/survey.h"

#include "user/base/base.h"

struct survey {
	const struct ws_fabric *fabric;
	const struct ws_agent *agents;
	int *agent_at; /* by node, its place in the list and one more */
};

/* Counts the node's other addresses in the subnet, and gives the last. */
static int find_within(const struct survey *survey, int node, const struct ws_network *subnet,
		       struct ws_ip *found)
{
	struct ws_network stated = { .ip = survey->fabric->nodes[node].address };
	const struct ws_agent *agent = survey->agent_at[node] ?
					       &survey->agents[survey->agent_at[node] - 1] :
					       &(struct ws_agent){ .networks = &stated,
								   .network_count = 1 };
	int count = 0;

	for (int i = 0; i < agent->network_count; i++) {
		const struct ws_ip *ip = &agent->networks[i].ip;

		if (ws_ip_is_set(ip) && ws_network_has(subnet, ip) &&
		    !ws_same_ip(ip, &subnet->ip)) {
			*found = *ip;
			count++;
		}
	}
	return count;
}

/* Whether a neighbour, or where that is a switch one of its own, is in the subnet. */
static bool leads_into(const struct survey *survey, int end, const struct ws_network *subnet,
		       struct ws_ip *neighbour)
{
	const struct ws_fabric *fabric = survey->fabric;
	int across = ws_node_across(fabric, end);

	if (fabric->nodes[across].kind != WS_SWITCH)
		return find_within(survey, across, subnet, neighbour) == 1;
	WS_EACH_END(beyond, fabric, across) {
		if (find_within(survey, ws_node_across(fabric, beyond), subnet, &(struct ws_ip){}))
			return true;
	}
	return false;
}

static void survey_end(const struct survey *survey, const struct ws_agent *agent, int end,
		       struct ws_ip *end_addresses)
{
	bool is_v4 = ws_ip_is_v4(&survey->fabric->nodes[agent->node].address);

	for (int i = 0; i < agent->network_count && !ws_ip_is_set(&end_addresses[end]); i++) {
		const struct ws_network *subnet = &agent->networks[i];
		struct ws_ip neighbour = {};

		if (ws_ip_is_v4(&subnet->ip) != is_v4 ||
		    !leads_into(survey, end, subnet, &neighbour))
			continue;
		end_addresses[end] = subnet->ip;
		if (!ws_ip_is_set(&end_addresses[end ^ 1]))
			end_addresses[end ^ 1] = neighbour;
	}
}

void ws_survey(const struct ws_fabric *fabric, const struct ws_agent *agents, int agent_count,
	       struct ws_ip *end_addresses)
{
	struct survey survey = { fabric, agents, ws_zeros(fabric->node_count, sizeof(int)) };

	for (int end = 0; end < 2 * fabric->link_count; end++)
		end_addresses[end] = fabric->links[end / 2].addresses[end % 2];
	for (int i = 0; i < agent_count; i++) {
		if (agents[i].node >= 0)
			survey.agent_at[agents[i].node] = i + 1;
	}
	for (int end = 0; end < 2 * fabric->link_count; end++) {
		int place = survey.agent_at[ws_node_at(fabric, end)];

		if (place && !ws_fabric_has_twin(fabric, end))
			survey_end(&survey, &agents[place - 1], end, end_addresses);
	}
	free(survey.agent_at);
}
