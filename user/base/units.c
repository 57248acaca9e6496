#include "user/base/units.h"

#include <locale.h>
#include <string.h>
#include <strings.h>

#include "user/base/base.h"
#include "user/base/error.h"

#define LARGEST 4e18

struct unit {
	const char *suffix;
	double factor;
};

/* Returns a negative number if the text is not a number followed by one of the units. */
static double parse(const char *text, const struct unit *units)
{
	/* The program that holds libwiresum may have set a locale with a decimal comma. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	char *end;
	double number = strtod_l(text, &end, plain);

	freelocale(plain);
	if (end == text)
		return -1;
	end += strspn(end, " ");
	for (; units->suffix; units++) {
		if (!strcasecmp(end, units->suffix) && number * units->factor <= LARGEST)
			return number * units->factor;
	}
	return -1;
}

int ws_parse_count(const char *what, const char *text, long least, long most, long *count)
{
	char *end;

	*count = strtol(text, &end, 10);
	if (end == text || *end || *count < least || *count > most)
		return ws_fail(EINVAL, "%s is '%s', but must be a whole number from %ld to %ld",
			       what, text, least, most);
	return 0;
}

int ws_parse_bytes(const char *what, const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },		{ "K", 1 << 10 },
		{ "KiB", 1 << 10 }, { "M", 1 << 20 },	{ "MiB", 1 << 20 },
		{ "G", 1 << 30 },   { "GiB", 1 << 30 }, { NULL, 0 },
	};
	double value = parse(text, units);

	if (value < 0)
		return ws_fail(EINVAL, "%s is '%s', not a size such as 64, 4K or 8MiB", what, text);
	*bytes = (uint64_t)value;
	return 0;
}

int ws_parse_rate(const char *what, const char *text, uint64_t *rate_bps)
{
	static const struct unit units[] = {
		{ "kbit", 1e3 }, { "mbit", 1e6 }, { "gbit", 1e9 }, { NULL, 0 }
	};
	double value = parse(text, units);

	if (value < 1e3 && strcasecmp(text, "none") != 0)
		return ws_fail(EINVAL, "%s is '%s', not a rate such as 200mbit, 1gbit or none",
			       what, text);
	*rate_bps = value < 0 ? 0 : (uint64_t)value;
	return 0;
}

int ws_parse_duration(const char *what, const char *text, int64_t *ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "us", 1e3 },	{ "ms", 1e6 },	 { "s", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { NULL, 0 },
	};
	double value = parse(text, units);

	if (value < 0)
		return ws_fail(EINVAL, "%s is '%s', not a time such as 10ms, 30s or 5m", what,
			       text);
	*ns = (int64_t)value;
	return 0;
}

int ws_parse_term(const char *what, const char *text, int64_t *ns)
{
	int status = ws_parse_duration(what, text, ns);

	return status || *ns ? status : ws_fail(EINVAL, "%s is 0, and must be some time", what);
}

int ws_parse_percent(const char *what, const char *text, double *fraction)
{
	static const struct unit units[] = { { "%", 0.01 }, { NULL, 0 } };

	*fraction = strcmp(text, "0") ? parse(text, units) : 0;
	if (*fraction < 0 || *fraction > 1)
		return ws_fail(EINVAL, "%s is '%s', not a percentage from 0%% to 100%%", what,
			       text);
	return 0;
}
