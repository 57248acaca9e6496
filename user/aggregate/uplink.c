#include "user/aggregate/uplink.h"

#include <string.h>

#include "bpf/seal.h"
#include "user/base/base.h"

#define HOPEFUL_ROUNDS 3
#define ROUNDS_TO_TELL_FROM_LOSS 16

uint32_t ws_words_in_mtu(int mtu, bool is_v4)
{
	int words = (mtu - (is_v4 ? 20 : 40) - 8 - (int)sizeof(struct ws_header)) / WS_WORD_BYTES;

	return MIN(MAX(words, 1), WS_MAX_WORDS);
}

bool ws_uplink_is_ready(const struct ws_uplink *uplink)
{
	return WS_READ(uplink->link->state) == WS_LINK_READY &&
	       (uplink->link->words >= uplink->words ||
		(uplink->may_shrink && uplink->rounds_heard > ROUNDS_TO_TELL_FROM_LOSS));
}

static void say_hello(const struct ws_uplink *uplink, struct ws_udp *udp, uint32_t words)
{
	__u64 *payload = memset(ws_udp_stage(udp), 0, (size_t)words * WS_WORD_BYTES);
	struct ws_header hello = uplink->hello;

	payload[0] = WS_READ(uplink->link->ticket);
	ws_seal(&hello, payload, words);
	ws_udp_queue(udp, &uplink->link->path.remote, &hello, payload, words);
	ws_udp_flush(udp); /* one that is too long must not take another with it */
}

/* A welcome is as long as its hello, so it shows that both directions carry that much. */
void ws_uplink_greet(struct ws_uplink *uplink, struct ws_udp *udp)
{
	static const int common_mtus[] = { 1500, 1450, 1400, 1280, 576 };
	const struct ws_link *link = uplink->link;
	bool is_probing = link->words < uplink->words;

	uplink->rounds_heard += link->words != 0;
	say_hello(uplink, udp, is_probing ? uplink->words : 1);
	if (!is_probing || !uplink->may_shrink || ++uplink->rounds <= HOPEFUL_ROUNDS)
		return;
	for (size_t i = 0; i < WS_COUNT_OF(common_mtus); i++) {
		uint32_t words = ws_words_in_mtu(common_mtus[i],
						 ws_ip_is_v4(&link->path.remote.ip));

		if (words < uplink->words && words >= link->words)
			say_hello(uplink, udp, words);
	}
}
