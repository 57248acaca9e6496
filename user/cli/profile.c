#include "user/cli/profile.h"

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"

#define LARGEST 1e15

static int read_field(const char *line, const char *name, double *value)
{
	const char *at = strstr(line, name);
	char *end = NULL;

	*value = at ? strtod(at + strlen(name), &end) : 0;
	if (!at || end == at + strlen(name) || !(*value >= 0 && *value <= LARGEST))
		return ws_fail(EINVAL, "a layer needs %s and a number", name);
	return 0;
}

/* Other lines are edges, and the input's time is not the model's. */
static int read_line(char *line, struct ws_profile *profile)
{
	struct ws_layer layer = {};
	char *rest = line + strspn(line, " \t");

	if (!ws_starts_with(rest, "node"))
		return *rest && *rest != '#' ?
			       ws_fail(EINVAL, "a line starts with node and a number") :
			       0;
	layer.number = strtol(rest + strlen("node"), &rest, 10);
	rest += strspn(rest, " \t-");
	if (ws_starts_with(rest, "node") || ws_starts_with(rest, "Input"))
		return 0;

	int status = read_field(rest, "forward_compute_time=", &layer.forward_ms);

	status = status ?: read_field(rest, "backward_compute_time=", &layer.backward_ms);
	status = status ?: read_field(rest, "parameter_size=", &layer.bytes);
	WS_APPEND(profile->layers, profile->count, layer);
	profile->forward_ms += layer.forward_ms;
	profile->backward_ms += layer.backward_ms;
	profile->bytes += layer.bytes;
	return status;
}

static int by_number(const void *a, const void *b)
{
	const struct ws_layer *one = a;
	const struct ws_layer *other = b;

	return (one->number > other->number) - (one->number < other->number);
}

int ws_profile_read(const char *path, struct ws_profile *profile)
{
	char *text;
	int status = ws_read_long_text("the profile", path, &text);
	char *rest = text;

	*profile = (struct ws_profile){};
	for (int number = 1; rest && !status; number++) {
		status = read_line(ws_take_line(&rest), profile);
		if (status)
			ws_set_error("%s:%d: %s", path, number, ws_error());
	}
	free(text);
	if (status)
		return status;
	if (!profile->layers || profile->bytes < 1 ||
	    profile->forward_ms + profile->backward_ms <= 0)
		return ws_fail(EINVAL, "the profile %s has no layers with times and parameters",
			       path);
	qsort(profile->layers, profile->count, sizeof(*profile->layers), by_number);
	return 0;
}
