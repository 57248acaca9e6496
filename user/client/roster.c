#include "user/client/roster.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/aggregate/uplink.h"
#include "user/base/base.h"
#include "user/proto/net.h"
#include "user/proto/networks.h"

/* Containers on one machine are different hosts, even where they have the same address. */
static json_t *name_of_host(void)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	struct stat stack;
	char boot[37] = "";
	bool is_known = read(fd, boot, sizeof(boot) - 1) > 0 &&
			!stat("/proc/thread-self/ns/net", &stack);

	if (fd >= 0)
		close(fd);
	return json_sprintf("%s %jx", boot, is_known ? stack.st_ino : ws_random_u64());
}

static json_t *describe_end(int fd)
{
	struct ws_network *networks = ws_zeros(WS_MAX_NETWORKS, sizeof(*networks));
	struct ws_ip ip = ws_local_end(fd).ip;
	uint64_t rate_bps = 0;

	for (int i = ws_list_networks(networks, WS_MAX_NETWORKS); i-- > 0;) {
		if (ws_same_ip(&networks[i].ip, &ip))
			rate_bps = networks[i].rate_bps;
	}
	free(networks);
	return json_pack("{so si so}", "address", ws_json_ip(&ip), "mtu", ws_route_mtu(fd),
			 "rate_bps", ws_json_u64(rate_bps));
}

json_t *ws_introduce(const struct ws_settings *settings, uint16_t udp_port, int to_hub)
{
	json_t *mine = json_pack("{so si sb sb}", "host", name_of_host(), "port", udp_port,
				 "require_xdp", settings->require_xdp, "reproducible",
				 settings->reproducible);

	if (to_hub >= 0) {
		struct ws_ip dialled = ws_remote_end(to_hub).ip;

		json_object_update_new(mine, describe_end(to_hub));
		json_object_set_new(mine, "dialled", ws_json_ip(&dialled));
	}
	return mine;
}

static bool share_a_host(const json_t *one, const json_t *other)
{
	return !strcmp(ws_text_in(one, "host"), ws_text_in(other, "host"));
}

/* Routes choose the addresses: a rank's is the one from which it reached the hub. */
void ws_witness_introduction(json_t *introduction, json_t *hubs_own, int fd)
{
	struct ws_ip seen = ws_remote_end(fd).ip;
	bool is_remote = !share_a_host(introduction, hubs_own);

	json_object_set_new(introduction, "seen", ws_json_ip(&seen));
	json_object_set_new(introduction, "round_trip_ns", ws_json_u64(ws_round_trip_ns(fd)));
	if (!json_object_get(hubs_own, "seen") ||
	    (is_remote && !ws_flag_in(hubs_own, "has_guests"))) {
		json_object_update_new(hubs_own, describe_end(fd));
		json_object_set(hubs_own, "seen", json_object_get(introduction, "dialled"));
		json_object_set_new(hubs_own, "has_guests", json_boolean(is_remote));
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
	int group = demand->flat || roster->on_one_host ? howmany(demand->ranks, WS_MAX_CHILDREN) :
							  0;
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
	roster->words = WS_MAX_WORDS;
	for (int rank = 0; rank < demand->ranks; rank++) {
		const json_t *one = json_array_get(introductions, rank);
		struct ws_berth *berth = &roster->ranks[rank];

		while (!share_a_host(json_array_get(introductions, berth->host), one))
			berth->host++;

		struct ws_member host = member_for(json_array_get(introductions, berth->host));

		berth->udp = (struct ws_endpoint){ .ip = host.ip,
						   .port = ws_number_in(one, "port") };
		roster->on_one_host &= berth->host == 0;
		roster->words = MIN(roster->words,
				    ws_words_in_mtu(host.mtu, ws_ip_is_v4(&host.ip)));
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
