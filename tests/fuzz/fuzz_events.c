/* The crew's events, plans among them. Each line is a digit for its sender, and then JSON. */
#include "tests/fuzz/fuzz.h"
#include "tests/schedules/world.h"
#include "user/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	char *text = text_of(data, bytes);

	world_open((uint8_t)*text);
	for (char *rest = text; rest;) {
		const char *line = ws_take_line(&rest);
		json_t *event = *line ? json_loads(line + 1, 0, NULL) : NULL;
		char name[16];

		for (int steps = 60; steps-- && world_step();)
			continue;
		snprintf(name, sizeof(name), "%.*s",
			 (int)strspn(ws_text_in(event, "event"), "abcdefghijklmnopqrstuvwxyz") % 16,
			 ws_text_in(event, "event"));
		if (json_is_object(event))
			ws_crew_tell(&world.nodes[(uint8_t)*line % world.ranks].comm->crew, name,
				     event);
		else
			json_decref(event);
	}
	world_close();
	free(text);
	return 0;
}
