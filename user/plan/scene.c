#include "user/plan/scene.h"

#include "user/base/base.h"
#include "user/base/error.h"

#define EACH_NETWORK(network, agent)                                                               \
	for (const struct ws_network *(network) = (agent)->networks;                               \
	     (network) < (agent)->networks + (agent)->network_count; (network)++)

static bool is_jobs_version(const struct ws_scene *scene, const struct ws_ip *ip)
{
	return ws_ip_is_v4(ip) == ws_ip_is_v4(&scene->demand->members[0].ip);
}

static const struct ws_network *network_at(const struct ws_agent *agent, const struct ws_ip *ip)
{
	return ws_network_at(agent->networks, agent->network_count, ip);
}

static const struct ws_network *network_around(const struct ws_agent *agent, const struct ws_ip *ip)
{
	EACH_NETWORK(network, agent) {
		if (ws_network_has(network, ip))
			return network;
	}
	return NULL;
}

int ws_agent_node(const struct ws_fabric *fabric, const struct ws_agent *agent)
{
	int node = -1;

	EACH_NETWORK(network, agent)
		node = MAX(node, ws_fabric_node_with(fabric, &network->ip));
	return node;
}

static int find_on_fabric(struct ws_scene *scene)
{
	const struct ws_fabric *fabric = scene->fabric;

	for (int member = 0; member < scene->demand->member_count; member++) {
		const struct ws_ip *ip = &scene->demand->members[member].ip;
		int node = ws_fabric_node_with(fabric, ip);

		for (int i = 0; node < 0 && i < scene->agent_count; i++)
			node = network_at(&scene->agents[i], ip) ? scene->agents[i].node : -1;
		if (node < 0)
			return ws_fail(ENOENT, "no node of the topology has the address %s",
				       ws_ip_text(ip).text);
		scene->member_nodes[member] = node;
	}
	return 0;
}

static const struct ws_network *main_network(const struct ws_scene *scene,
					     const struct ws_agent *agent)
{
	const struct ws_network *seen = network_at(agent, &agent->seen);

	if (seen && is_jobs_version(scene, &seen->ip))
		return seen;
	EACH_NETWORK(network, agent) {
		if (is_jobs_version(scene, &network->ip))
			return network;
	}
	return NULL;
}

static void join(struct ws_fabric *fabric, int one, int other, uint64_t rate_bps, int mtu)
{
	ws_fabric_add_link(fabric, (struct ws_cable){ .nodes = { one, other },
						      .rate_bps = rate_bps,
						      .mtu = mtu });
}

/* A subnet is a switch. Node 0 is the unknown rest, which is a longer way round than any router. */
static int subnet_for(struct ws_fabric *fabric, const struct ws_network *network)
{
	for (int node = 0; node < fabric->node_count; node++) {
		if (fabric->nodes[node].kind == WS_SWITCH &&
		    ws_network_has(network, &fabric->nodes[node].address))
			return node;
	}

	int subnet = ws_fabric_add_node(fabric, (struct ws_node){ .kind = WS_SWITCH,
								  .address = network->ip });
	int detour = ws_fabric_add_node(fabric, (struct ws_node){ .kind = WS_SWITCH });

	join(fabric, subnet, detour, 0, 0);
	join(fabric, detour, 0, 0, 0);
	return subnet;
}

/* Others, such as the container bridge that every box has, lead nowhere that matters. */
static bool is_shared(const struct ws_scene *scene, const struct ws_network *network)
{
	for (int member = 0; member < scene->demand->member_count; member++) {
		if (ws_network_has(network, &scene->demand->members[member].ip))
			return true;
	}
	for (int i = 0; i < scene->agent_count; i++) {
		EACH_NETWORK(other, &scene->agents[i]) {
			if (ws_network_has(network, &other->ip) &&
			    !ws_same_ip(&network->ip, &other->ip))
				return true;
		}
	}
	return false;
}

static void infer_agent(struct ws_scene *scene, struct ws_agent *agent)
{
	const struct ws_network *home = main_network(scene, agent);
	struct ws_fabric *fabric = &scene->inferred;
	struct ws_node node = { .kind = WS_ROUTER };

	for (int member = 0; member < scene->demand->member_count; member++) {
		const struct ws_network *own = network_at(agent,
							  &scene->demand->members[member].ip);

		if (own) {
			home = own;
			node.kind = WS_HOST;
		}
	}
	agent->node = -1;
	if (!home)
		return;
	node.address = home->ip;
	agent->node = ws_fabric_add_node(fabric, node);
	EACH_NETWORK(network, agent) {
		if (network == home ||
		    (node.kind == WS_ROUTER && is_jobs_version(scene, &network->ip) &&
		     is_shared(scene, network)))
			join(fabric, agent->node, subnet_for(fabric, network), network->rate_bps,
			     network->mtu);
	}
}

static int infer_member(struct ws_scene *scene, int number)
{
	const struct ws_member *member = &scene->demand->members[number];
	struct ws_fabric *fabric = &scene->inferred;
	int subnet = 0;

	for (int other = 0; other < number; other++) {
		if (ws_same_ip(&scene->demand->members[other].ip, &member->ip))
			return scene->member_nodes[other];
	}
	for (int i = 0; i < scene->agent_count; i++) {
		const struct ws_network *network = network_around(&scene->agents[i], &member->ip);

		if (network_at(&scene->agents[i], &member->ip))
			return scene->agents[i].node;
		if (network)
			subnet = subnet_for(fabric, network);
	}

	int node = ws_fabric_add_node(fabric,
				      (struct ws_node){ .kind = WS_HOST, .address = member->ip });

	join(fabric, node, subnet, member->rate_bps, member->mtu);
	return node;
}

int ws_scene_arrange(struct ws_scene *scene, const struct ws_fabric *fabric)
{
	scene->fabric = fabric ?: &scene->inferred;
	for (int i = 0; i < scene->agent_count; i++)
		scene->rank_bps = scene->agents[i].capacity_bps ? WS_THREAD_BPS : scene->rank_bps;
	if (fabric)
		return find_on_fabric(scene);
	ws_fabric_add_node(&scene->inferred, (struct ws_node){ .kind = WS_SWITCH });
	for (int i = 0; i < scene->agent_count; i++)
		infer_agent(scene, &scene->agents[i]);
	for (int member = 0; member < scene->demand->member_count; member++)
		scene->member_nodes[member] = infer_member(scene, member);
	return 0;
}

void ws_scene_close(struct ws_scene *scene)
{
	ws_fabric_free(&scene->inferred);
}

struct ws_ip ws_scene_dial_from_member(const struct ws_scene *scene, int member,
				       const struct ws_agent *to)
{
	const struct ws_member *from = &scene->demand->members[member];
	const struct ws_network *shared = network_around(to, &from->ip);

	if (to->xdp && !from->hidden && network_at(to, &from->ip))
		return ws_loop_address(ws_ip_is_v4(&from->ip));
	return shared ? shared->ip : scene->fabric->nodes[to->node].address;
}

struct ws_ip ws_scene_dial_from_agent(const struct ws_scene *scene, const struct ws_agent *from,
				      const struct ws_agent *to)
{
	const struct ws_ip *address = &scene->fabric->nodes[to->node].address;

	if (from == to)
		return to->xdp ? ws_loop_address(ws_ip_is_v4(address)) : *address;
	EACH_NETWORK(network, from) {
		const struct ws_network *shared = network_around(to, &network->ip);

		if (shared && is_jobs_version(scene, &shared->ip) && !network_at(from, &shared->ip))
			return shared->ip;
	}
	return *address;
}
