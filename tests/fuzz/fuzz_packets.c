/*
 * Packets from a member that has gone mad, into a running job's ranks and stages. Each follows four
 * bytes: steps to run first, its sender, its receiver and its words. It gets the key and a seal.
 */
#include "bpf/seal.h"
#include "tests/fuzz/fuzz.h"
#include "tests/schedules/world.h"

static void run(int steps)
{
	while (steps-- && world_step())
		continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	world_open(bytes ? *data : 0);
	for (size_t at = 1; at + 4 < bytes;) {
		const uint8_t *lead = data + at;
		uint32_t words = 1 + lead[3] % WS_MAX_WORDS;
		struct ws_packet packet = {};
		__u64 plain_sum;

		run(lead[0]);
		memcpy(&packet, lead + 4, MIN(ws_packet_bytes(words), bytes - at - 4));
		at += 4 + ws_packet_bytes(words);

		const struct wiresum_comm *comm = world.nodes[0].comm;
		const struct ws_course *course = comm->greeting.course ?: comm->course;

		packet.header.version = WS_VERSION;
		packet.header.chunk += WS_FIRST_CHUNK;
		packet.header.key = course ? course->key : 0;
		packet.header.checksum = ws_checksum(&packet.header, packet.payload, words,
						     &plain_sum, 0);
		wires_deliver(&world.nodes[lead[2] % world.node_count],
			      world.nodes[lead[1] % world.node_count].address, &packet, words);
	}
	run(100);
	world_close();
	return 0;
}
