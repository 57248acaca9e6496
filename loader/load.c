/* The programs' life: load, attach, detach. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "aggregator.skel.h"
#include "loader/loader.h"
#include "user/base/base.h"
#include "user/base/error.h"

/* BPF_TCX_INGRESS and BPF_F_BEFORE, which older headers lack. */
#define TCX_INGRESS ((enum bpf_attach_type)46)
#define TCX_FIRST (1U << 3)

static size_t bytes_of(const struct bpf_map *array)
{
	return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

static void *map_array(const struct bpf_map *array)
{
	void *memory = mmap(NULL, bytes_of(array), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(array), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_array(void *memory, const struct bpf_map *array)
{
	if (memory)
		munmap(memory, bytes_of(array));
}

static int load(struct ws_loader *loader)
{
	if (geteuid() != 0)
		libbpf_set_print(NULL); /* its advice on RLIMIT_MEMLOCK would mislead */
	loader->skeleton = aggregator_bpf__open();
	if (!loader->skeleton)
		return ws_fail_errno("cannot open the XDP programs");
	bpf_map__set_max_entries(loader->skeleton->maps.slots, loader->slots);
	bpf_map__set_max_entries(loader->skeleton->maps.claims, loader->rows);
	bpf_map__set_max_entries(loader->skeleton->maps.rows, loader->rows);
	if (aggregator_bpf__load(loader->skeleton))
		return ws_fail_errno("cannot load the XDP programs, which need root and Linux 6.1");
	loader->pool = (struct ws_pool){ .slots = map_array(loader->skeleton->maps.slots),
					 .claims = map_array(loader->skeleton->maps.claims),
					 .rows = map_array(loader->skeleton->maps.rows),
					 .links = map_array(loader->skeleton->maps.links) };
	if (!loader->pool.slots || !loader->pool.claims || !loader->pool.rows ||
	    !loader->pool.links)
		return ws_fail_errno("cannot map the slots");
	return 0;
}

int ws_loader_open(struct ws_loader *loader, uint32_t slots, uint32_t rows)
{
	*loader = (struct ws_loader){ .slots = slots, .rows = rows };
	memset(loader->fanouts, -1, sizeof(loader->fanouts));

	int status = load(loader);

	if (status)
		ws_loader_close(loader);
	return status;
}

void ws_loader_close(struct ws_loader *loader)
{
	/* Detach first: older kernels crash if a device map is freed during a broadcast. */
	while (loader->attachment_count)
		close(loader->attachments[--loader->attachment_count]);
	for (int i = 0; i < WS_MAX_STAGES; i++) {
		if (loader->fanouts[i] >= 0)
			close(loader->fanouts[i]);
	}
	if (loader->skeleton) {
		unmap_array(loader->pool.slots, loader->skeleton->maps.slots);
		unmap_array(loader->pool.claims, loader->skeleton->maps.claims);
		unmap_array(loader->pool.rows, loader->skeleton->maps.rows);
		unmap_array(loader->pool.links, loader->skeleton->maps.links);
	}
	aggregator_bpf__destroy(loader->skeleton);
}

int ws_loader_list_port(const struct ws_loader *loader, int map_fd, uint32_t key, uint32_t ifindex)
{
	struct bpf_devmap_val port = {
		.ifindex = ifindex,
		.bpf_prog.fd = bpf_program__fd(loader->skeleton->progs.wiresum_egress),
	};

	if (bpf_map_update_elem(map_fd, &key, &port, BPF_ANY))
		return ws_fail_errno("cannot send through interface %u", ifindex);
	return 0;
}

int ws_loader_add_port(struct ws_loader *loader, uint32_t ifindex)
{
	return ws_loader_list_port(loader, bpf_map__fd(loader->skeleton->maps.ports), ifindex,
				   ifindex);
}

/* It stands where the MACs do. A bridge drops a stray frame whose source is a group's. */
static uint64_t draw_mark(void)
{
	return (ws_random_u64() & ~1ULL) | 1ULL << 8 * ETH_ALEN;
}

/* Before Linux 6.6 a TC program would outlive its agent, so there every answer goes alone. */
static void attach_bundler(struct ws_loader *loader, uint32_t ifindex)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = TCX_FIRST);
	int link = bpf_link_create(bpf_program__fd(loader->skeleton->progs.wiresum_bundles),
				   (int)ifindex, TCX_INGRESS, &options);

	if (link < 0)
		loader->skeleton->bss->bundle_mark = 0;
	else if (!loader->port_count)
		loader->skeleton->bss->bundle_mark = draw_mark();
	if (link >= 0)
		loader->attachments[loader->attachment_count++] = link;
}

int ws_loader_attach(struct ws_loader *loader, const char *interface)
{
	/* In generic mode the copies of a broadcast share their bytes, and so their address. */
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = XDP_FLAGS_DRV_MODE);
	uint32_t ifindex = if_nametoindex(interface);

	if (!ifindex)
		return ws_fail(ENODEV, "there is no interface '%s'", interface);
	if (loader->port_count == WS_MAX_PORTS)
		return ws_fail(E2BIG, "an agent serves at most %d interfaces", WS_MAX_PORTS);

	int link = bpf_link_create(bpf_program__fd(loader->skeleton->progs.wiresum_ingress),
				   (int)ifindex, BPF_XDP, &options);

	if (link == -EBUSY || link == -EEXIST)
		return ws_fail(EBUSY, "%s already has an XDP program", interface);
	if (link == -EOPNOTSUPP)
		return ws_fail(EOPNOTSUPP, "%s has no native XDP", interface);
	if (link < 0)
		return ws_fail_errno("cannot attach to %s", interface);
	loader->attachments[loader->attachment_count++] = link;
	attach_bundler(loader, ifindex);
	loader->port_count++;
	return ws_loader_add_port(loader, ifindex);
}

int ws_loader_add_address(struct ws_loader *loader, const struct ws_ip *address, uint16_t vlan)
{
	__be16 tag = htons(vlan);

	if (bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.addresses), address, &tag,
				BPF_ANY))
		return ws_fail_errno("cannot add an address to the aggregator");
	return 0;
}

void ws_loader_remove_address(struct ws_loader *loader, const struct ws_ip *address)
{
	bpf_map_delete_elem(bpf_map__fd(loader->skeleton->maps.addresses), address);
}
