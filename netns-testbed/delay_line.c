/* A process that holds each frame from a tap for a moment, so that later frames overtake it. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/proto/net.h"

#define TAP "delay-line"
#define HOLD_NS WS_MS
#define CAPACITY 4096
#define FRAME_OVERHEAD_BYTES 64

static int relay(int tap, size_t frame_bytes)
{
	static struct {
		int64_t due_ns;
		ssize_t bytes;
	} held[CAPACITY];
	char *frames = malloc(CAPACITY * frame_bytes);
	size_t first = 0;
	size_t end = 0;

	while (frames) {
		struct pollfd ready = { .fd = tap, .events = POLLIN };
		size_t at = first % CAPACITY;

		if (first < end && held[at].due_ns <= ws_now_ns()) {
			if (write(tap, frames + at * frame_bytes, held[at].bytes) < 0 &&
			    errno == EBADFD)
				break;
			first++;
		} else if (ws_poll_until(&ready, end - first < CAPACITY,
					 first < end ? held[at].due_ns : WS_NEVER)) {
			at = end++ % CAPACITY;
			held[at].due_ns = ws_deadline(HOLD_NS);
			held[at].bytes = read(tap, frames + at * frame_bytes, frame_bytes);
			if (held[at].bytes < 0)
				break;
		}
	}
	free(frames);
	return ws_fail_errno("the delay line stopped");
}

int tb_delay_line_start(struct tb_state *state, long mtu)
{
	struct ifreq request = { .ifr_name = TAP, .ifr_flags = IFF_TAP | IFF_NO_PI };
	int tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	if (tap < 0 || ioctl(tap, TUNSETIFF, &request))
		return ws_fail_errno("--reorder needs a tap device");

	FILE *ip = tb_batch_open("ip");

	if (ip)
		fprintf(ip, "link set " TAP " up txqueuelen %d\n", CAPACITY);

	pid_t pid = tb_batch_close(ip) ?: tb_fork_daemon(state, tb_find_node(state, TB_WIRES));

	if (!pid)
		_exit(ws_exit_status(relay(tap, mtu + FRAME_OVERHEAD_BYTES)));
	close(tap);
	return pid < 0 ? pid : (int)if_nametoindex(TAP);
}
