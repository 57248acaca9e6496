/* A process that holds each frame from a tap for its link's delay, and longer to reorder it. */
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_tun.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "netns-testbed/testbed.h"
#include "user/base/base.h"
#include "user/base/error.h"
#include "user/proto/net.h"

#define TAP "delay-line"
#define REORDER_NS WS_MS
#define TAP_QUEUE 16384
#define MOST_HELD_BYTES (1 << 29)
#define BATCH 64

struct frame {
	TAILQ_ENTRY(frame) link;
	int64_t due_ns;
	ssize_t bytes;
	char data[];
};

static TAILQ_HEAD(frames, frame) held = TAILQ_HEAD_INITIALIZER(held); /* by time */
static int64_t delays_ns[TB_TAG_IFINDEX + 1];
static size_t held_bytes;

static bool take_frame(int tap)
{
	static unsigned char data[1 << 17];
	ssize_t bytes = read(tap, data, sizeof(data));

	if (bytes < ETH_HLEN + 2 || held_bytes > MOST_HELD_BYTES)
		return bytes >= 0;

	struct frame *frame = ws_zeros(1, sizeof(*frame) + bytes);
	int tag = data[ETH_HLEN] << 8 | data[ETH_HLEN + 1];
	struct frame *earlier;

	frame->due_ns = ws_deadline(delays_ns[tag & TB_TAG_IFINDEX] +
				    (tag & TB_TAG_REORDER ? REORDER_NS : 0));
	frame->bytes = bytes;
	memcpy(frame->data, data, bytes);
	held_bytes += bytes;
	TAILQ_FOREACH_REVERSE(earlier, &held, frames, link) {
		if (earlier->due_ns <= frame->due_ns)
			break;
	}
	if (earlier)
		TAILQ_INSERT_AFTER(&held, earlier, frame, link);
	else
		TAILQ_INSERT_HEAD(&held, frame, link);
	return true;
}

static int relay(int tap)
{
	/* A wire does not wait for the programs that use it. */
	setpriority(PRIO_PROCESS, 0, -15);
	for (;;) {
		struct frame *next = TAILQ_FIRST(&held);
		int64_t now_ns = ws_now_ns();

		for (int i = 0; i < BATCH && next && next->due_ns <= now_ns; i++) {
			struct frame *frame = next;

			if (write(tap, frame->data, frame->bytes) < 0 && errno == EBADFD)
				return ws_fail_errno("the delay line stopped");
			next = TAILQ_NEXT(frame, link);
			TAILQ_REMOVE(&held, frame, link);
			held_bytes -= frame->bytes;
			free(frame);
		}
		if (!ws_poll_until(&(struct pollfd){ tap, POLLIN, 0 }, 1,
				   next ? next->due_ns : WS_NEVER))
			continue;
		for (int i = 0; i < BATCH && take_frame(tap); i++)
			continue;
	}
}

int tb_delay_line_start(struct tb_design *design)
{
	struct tb_state *state = &design->state;
	struct ifreq request = { .ifr_name = TAP, .ifr_flags = IFF_TAP | IFF_NO_PI };
	int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (tap < 0 || ioctl(tap, TUNSETIFF, &request))
		return ws_fail_errno("--delay and --reorder need a tap device");
	for (int end = 0; end < 2 * design->fabric.link_count; end++)
		delays_ns[if_nametoindex(tb_inner_end(end).text) & TB_TAG_IFINDEX] =
			design->fabric.links[end / 2].delay_ns;

	FILE *ip = tb_batch_open("ip");

	if (ip)
		fprintf(ip, "link set " TAP " up txqueuelen %d\n", TAP_QUEUE);

	pid_t pid = tb_batch_close(ip) ?: tb_fork_daemon(state, tb_find_node(state, TB_WIRES));

	if (!pid)
		_exit(ws_exit_status(relay(tap)));
	close(tap);
	return pid < 0 ? pid : (int)if_nametoindex(TAP);
}
