#include "user/client/roster.h"

#include "user/aggregate/uplink.h"
#include "user/base/base.h"
#include "user/proto/net.h"
#include "user/proto/networks.h"

static json_t *describe_network(const struct ws_network *network)
{
	return json_pack("{so si so}", "address", ws_json_ip(&network->ip), "mtu", network->mtu,
			 "rate_bps", ws_json_u64(network->rate_bps));
}

static json_t *describe_end(int fd)
{
	struct ws_network *networks = ws_zeros(WS_MAX_NETWORKS, sizeof(*networks));
	struct ws_network end = { .ip = ws_local_end(fd).ip, .mtu = ws_route_mtu(fd) };
	const struct ws_network *own =
		ws_network_at(networks, ws_list_networks(networks, WS_MAX_NETWORKS), &end.ip);

	end.rate_bps = own ? own->rate_bps : 0;
	free(networks);
	return describe_network(&end);
}

json_t *ws_introduce(const struct ws_settings *settings, uint16_t udp_port, int to_hub)
{
	json_t *mine = json_pack("{ss so si sb sb}", "compression",
				 ws_compression_names[settings->compression], "host",
				 ws_json_u64(ws_host_id()), "port", udp_port, "require_xdp",
				 settings->require_xdp, "reproducible", settings->reproducible);

	if (to_hub >= 0) {
		struct ws_ip dialled = ws_remote_end(to_hub).ip;

		json_object_update_new(mine, describe_end(to_hub));
		json_object_set_new(mine, "dialled", ws_json_ip(&dialled));
	}
	if (ws_ip_is_set(&settings->network.ip)) {
		json_object_update_new(mine, describe_network(&settings->network));
		json_object_update_new(mine, json_pack("{so sb}", "seen",
						       ws_json_ip(&settings->network.ip),
						       "is_final", true));
	}
	return mine;
}

static bool share_a_host(const json_t *one, const json_t *other)
{
	return json_equal(json_object_get(one, "host"), json_object_get(other, "host"));
}

/* Unless a rank has chosen its address, routes do: it is the one from which it reached the hub. */
void ws_witness_introduction(json_t *introduction, json_t *hubs_own, int fd)
{
	struct ws_ip seen = ws_remote_end(fd).ip;
	bool is_remote = !share_a_host(introduction, hubs_own);

	if (!ws_flag_in(introduction, "is_final"))
		json_object_set_new(introduction, "seen", ws_json_ip(&seen));
	json_object_set_new(introduction, "round_trip_ns", ws_json_u64(ws_round_trip_ns(fd)));
	if (!ws_flag_in(hubs_own, "is_final") &&
	    (is_remote || !json_object_get(hubs_own, "seen"))) {
		json_object_update_new(hubs_own, describe_end(fd));
		json_object_set(hubs_own, "seen", json_object_get(introduction, "dialled"));
		json_object_set_new(hubs_own, "is_final", json_boolean(is_remote));
	}
	json_object_del(introduction, "dialled");
}

static struct ws_member member_for(const json_t *introduction)
{
	struct ws_ip own = ws_ip_in(introduction, "address");
	struct ws_ip seen = ws_ip_in(introduction, "seen");

	return (struct ws_member){ seen, ws_number_in(introduction, "rate_bps"),
				   (int)ws_number_in(introduction, "mtu"),
				   !ws_same_ip(&own, &seen) };
}

/*
 * A host's ranks are one member, so that its link carries the tensor once. Where the bits must not
 * depend on the placement, or there is only one host, ranks are grouped by number alone.
 */
static void form_members(struct ws_roster *roster, const json_t *introductions)
{
	struct ws_demand *demand = &roster->demand;
	int group = demand->flat || roster->on_one_host ? ws_fixed_group(demand->ranks) : 0;
	int filling[WS_MAX_RANKS] = {}; /* by host: its latest member */
	int placed[WS_MAX_RANKS] = {};

	for (int rank = 0; rank < demand->ranks; rank++) {
		int host = roster->ranks[rank].host;
		int *member = &filling[group ? 0 : host];

		if (group ? rank % group == 0 : placed[host]++ % WS_MAX_CHILDREN == 0) {
			*member = demand->member_count++;
			demand->members[*member] = member_for(json_array_get(introductions, host));
		}
		roster->ranks[rank].member = *member;
	}
	demand->sums_locally = demand->member_count < demand->ranks;
}

void ws_roster_read(struct ws_roster *roster, const json_t *introductions)
{
	struct ws_demand *demand = &roster->demand;

	demand->ranks = (int)json_array_size(introductions);
	roster->on_one_host = true;
	roster->mtu = INT_MAX;
	for (int rank = 0; rank < demand->ranks; rank++) {
		const json_t *one = json_array_get(introductions, rank);
		struct ws_berth *berth = &roster->ranks[rank];

		while (berth->host < rank &&
		       !share_a_host(json_array_get(introductions, berth->host), one))
			berth->host++;

		struct ws_member host = member_for(json_array_get(introductions, berth->host));

		berth->udp = (struct ws_endpoint){ .ip = host.ip,
						   .port = ws_number_in(one, "port") };
		roster->on_one_host &= berth->host == 0;
		roster->mtu = MIN(roster->mtu, host.mtu);
		demand->round_trip_ns = MAX(demand->round_trip_ns,
					    ws_number_in(one, "round_trip_ns"));
		demand->only_xdp |= ws_flag_in(one, "require_xdp");
		demand->flat |= ws_flag_in(one, "reproducible");
	}
	form_members(roster, introductions);
}

int ws_roster_leader(const struct ws_roster *roster, int member, int tree)
{
	int ranks[WS_MAX_CHILDREN] = {};
	int count = 0;

	for (int rank = 0; rank < roster->demand.ranks; rank++) {
		if (roster->ranks[rank].member == member)
			ranks[count++] = rank;
	}
	return ranks[tree % MAX(count, 1)];
}

struct ws_endpoint ws_roster_dial(const struct ws_roster *roster, int from, int to)
{
	struct ws_endpoint endpoint = roster->ranks[to].udp;

	if (roster->ranks[from].host == roster->ranks[to].host)
		endpoint.ip = ws_ipv4(INADDR_LOOPBACK);
	return endpoint;
}
