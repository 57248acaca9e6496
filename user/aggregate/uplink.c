#include "user/aggregate/uplink.h"

#include <string.h>

#include "bpf/seal.h"
#include "user/base/base.h"

#define HOPEFUL_ROUNDS 3
#define ROUNDS_FOR_A_FRAME 3
#define ROUNDS_TO_TELL_FROM_LOSS 16

static int udp_payload_in(int mtu, bool is_v4)
{
	return mtu - (is_v4 ? 20 : 40) - 8;
}

uint32_t ws_words_in_mtu(int mtu, bool is_v4)
{
	int words = (udp_payload_in(mtu, is_v4) - (int)sizeof(struct ws_header)) / WS_WORD_BYTES;

	return MIN(MAX(words, 1), WS_MAX_WORDS);
}

uint32_t ws_packets_in_mtu(int mtu, bool is_v4)
{
	int packets = udp_payload_in(mtu, is_v4) / (int)sizeof(struct ws_packet);

	return MIN(MAX(packets, 1), WS_MAX_FRAME_PACKETS);
}

bool ws_uplink_is_ready(const struct ws_uplink *uplink)
{
	return WS_READ(uplink->link->state) == WS_LINK_READY &&
	       (uplink->link->words >= uplink->words ||
		(uplink->may_shrink && uplink->rounds_heard > ROUNDS_TO_TELL_FROM_LOSS));
}

/* The packets in the long frame that is to be tried now, or 0 once that is settled. */
static uint32_t frame_to_try(const struct ws_uplink *uplink)
{
	uint32_t packets = uplink->rounds_heard < ROUNDS_FOR_A_FRAME ?
				   uplink->frame_packets :
				   MIN(uplink->frame_packets, WS_MAX_XDP_PACKETS);

	if (uplink->rounds_heard >= 2 * ROUNDS_FOR_A_FRAME)
		return 0;
	return packets > MAX(WS_READ(uplink->link->longest_frame), 1) ? packets : 0;
}

/* The ticket fixes the terms, so it is kept back until they are known. */
static void say_hello(const struct ws_uplink *uplink, struct ws_udp *udp, uint32_t words,
		      uint32_t packets)
{
	struct ws_path path = { uplink->link->path.remote, .frame_packets = packets };
	struct ws_header hello = uplink->hello;
	__u64 payload[WS_MAX_WORDS] = {};

	if (!uplink->is_held && !frame_to_try(uplink))
		payload[0] = WS_READ(uplink->link->ticket);
	hello.terms.frame_packets = MIN(uplink->frame_packets,
					WS_READ(uplink->link->longest_frame));
	ws_seal(&hello, payload, words);
	while (packets--)
		ws_udp_queue(udp, &path, &hello, payload, words);
	ws_udp_flush(udp); /* one that is too long must not take another with it */
}

/* A welcome and its frame are as long as the hello's, so both directions carry that much. */
void ws_uplink_greet(struct ws_uplink *uplink, struct ws_udp *udp)
{
	static const int common_mtus[] = { 1500, 1450, 1400, 1280, 576 };
	const struct ws_link *link = uplink->link;
	bool is_probing = link->words < uplink->words;

	uplink->rounds_heard += link->words != 0;
	if (frame_to_try(uplink))
		say_hello(uplink, udp, WS_MAX_WORDS, frame_to_try(uplink));
	say_hello(uplink, udp, is_probing ? uplink->words : 1, 1);
	if (!is_probing || !uplink->may_shrink || ++uplink->rounds <= HOPEFUL_ROUNDS)
		return;
	for (size_t i = 0; i < WS_COUNT_OF(common_mtus); i++) {
		uint32_t words = ws_words_in_mtu(common_mtus[i],
						 ws_ip_is_v4(&link->path.remote.ip));

		if (words < uplink->words && words >= link->words)
			say_hello(uplink, udp, words, 1);
	}
}
