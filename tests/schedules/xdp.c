/* An agent's station, made to treat runs of zeros as the XDP program does. */
#include "tests/schedules/world.h"
#include "user/aggregate/station.c" /* NOLINT(bugprone-suspicious-include): for offer() */

void xdp_take(void *station, const struct ws_packet *packet, uint32_t words,
	      const struct ws_path *from)
{
	struct ws_stage_key key = ws_stage_key_of(&packet->header);
	struct post *post = find(station, &key);

	if (!post || packet->header.kind == WS_SAMPLE)
		return;

	enum ws_outcome outcome = offer(station, post, packet, words, from);

	world.tally.refusals += packet->header.kind == WS_ZEROS && outcome == WS_QUERIED;
}
