#include "user/agent/box.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"

static int attach(struct ws_loader *loader, const char *name, json_t *attached)
{
	int status = ws_loader_attach(loader, name);

	if (!status) {
		fprintf(stderr, "attached to %s\n", name);
		json_array_append_new(attached, ws_json_text(name));
	}
	return status;
}

static int attach_wherever_possible(struct ws_loader *loader, json_t *attached)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return ws_fail_errno("cannot list the interfaces");
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		const struct sockaddr_ll *link = (const struct sockaddr_ll *)one->ifa_addr;

		if (link && link->sll_family == AF_PACKET && link->sll_hatype == ARPHRD_ETHER &&
		    one->ifa_flags & IFF_UP && attach(loader, one->ifa_name, attached))
			fprintf(stderr, "left out: %s\n", ws_error());
	}
	freeifaddrs(all);
	return json_array_size(attached) ? 0 :
					   ws_fail(ENODEV, "no interface here takes native XDP");
}

int ws_box_attach(struct ws_loader *loader, char *const *names, int count, json_t *attached)
{
	int status = count ? 0 : attach_wherever_possible(loader, attached);

	for (int i = 0; i < count && !status; i++)
		status = attach(loader, names[i], attached);
	return status;
}

int ws_box_reserve_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(WS_AGGREGATOR_PORT) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ 0 },
			   sizeof(int)); /* it is never read */
		return fd;
	}

	int status = ws_fail_errno("cannot take UDP port %d%s", WS_AGGREGATOR_PORT,
				   errno == EADDRINUSE ? " (is another agent running?)" : "");

	if (fd >= 0)
		close(fd);
	return status;
}

int ws_box_token(const char *path, char token[WS_TOKEN_BYTES])
{
	char folder[PATH_MAX];

	if (!access(path, F_OK))
		return ws_read_token(path, token);
	snprintf(folder, sizeof(folder), "%s", path);
	mkdir(dirname(folder), 0755);

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return ws_fail_errno("cannot make the token file %s", path);
	if (dprintf(fd, "%016" PRIx64 "%016" PRIx64 "\n", ws_random_u64(), ws_random_u64()) < 0) {
		int status = ws_fail_errno("cannot write the token file %s", path);

		close(fd);
		unlink(path);
		return status;
	}
	close(fd);
	fprintf(stderr, "made the token file %s: copy it to the workers\n", path);
	return ws_read_token(path, token);
}
