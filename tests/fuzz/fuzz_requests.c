/*
 * Requests to a controller. Each line is a digit for one of four sessions, and then JSON, or
 * nothing to end that session. The version and the operator's token are filled in where missing.
 * A line may instead be r, v or s, and then a stored file, with which the controller starts again.
 */
#include <fcntl.h>
#include <limits.h>

#include "tests/fuzz/fuzz.h"
#include "user/base/text.h"
#include "user/controller/controller.h"
#include "user/topology/topology.h"

static const char *const stored[] = { "routes.json", "reservations.json", "speeds.json" };
static char folder[] = "/dev/shm/wiresum-fuzz-XXXXXX";
static int folder_fd;
static struct ws_fabric fabric;
static struct ws_controller controller;
static struct ws_session sessions[4];

static void discard(struct ws_session *session, json_t *message)
{
	(void)session;
	json_decref(message);
}

static void renew(struct ws_session *session)
{
	ws_session_end(session);
	*session = (struct ws_session){ .controller = &controller, .send = discard };
}

static int start(bool has_topology)
{
	controller = (struct ws_controller){ .token = "secret",
					     .fabric = has_topology ? &fabric : NULL,
					     .planner = ws_planners,
					     .scheduler = ws_schedulers,
					     .routing = ws_routings,
					     .learner = ws_learners,
					     .embedder = ws_embedders,
					     .state_folder = folder };
	return ws_controller_init(&controller);
}

static void stop(void)
{
	for (size_t i = 0; i < WS_COUNT_OF(sessions); i++)
		renew(&sessions[i]);
	ws_controller_end(&controller);
	for (size_t i = 0; i < WS_COUNT_OF(stored); i++)
		unlinkat(folder_fd, stored[i], 0);
}

static int restart_with(const char *name, const char *content)
{
	stop();

	int fd = openat(folder_fd, name, O_WRONLY | O_CREAT, 0600);

	dprintf(fd, "%s", content);
	close(fd);
	return start(true);
}

static void ask(struct ws_session *session, const char *text)
{
	json_t *request = json_loads(text, 0, NULL);

	json_object_update_missing_new(request, json_pack("{si ss}", "version", WS_VERSION, "token",
							  controller.token));
	ws_session_handle(session, request);
	json_decref(request);
}

static void clean_up(void)
{
	rmdir(folder);
	ws_fabric_free(&fabric);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	static const char kinds[] = "rvs";
	char *text = text_of(data, bytes);

	if (!folder_fd) {
		if (!mkdtemp(folder) || ws_topology_load("tests/fuzz/seeds/topology/fabric.yaml",
							 (struct ws_cable){}, &fabric))
			abort();
		folder_fd = open(folder, O_DIRECTORY);
		atexit(clean_up);
	}
	for (size_t i = 0; i < WS_COUNT_OF(sessions); i++)
		renew(&sessions[i]);

	int status = start(*text != '0');

	for (char *rest = text; rest && !status;) {
		const char *line = ws_take_line(&rest);
		const char *kind = *line ? strchr(kinds, *line) : NULL;
		struct ws_session *session = &sessions[(uint8_t)*line % WS_COUNT_OF(sessions)];

		if (kind)
			status = restart_with(stored[kind - kinds], line + 1);
		else if (*line && line[1])
			ask(session, line + 1);
		else
			renew(session);
		if (!status)
			ws_controller_tick(&controller);
	}
	stop();
	free(text);
	return 0;
}
