/* `wiresum token`: gives a job a token of its own. */
#include <stdio.h>

#include "user/base/error.h"
#include "user/base/units.h"
#include "user/cli/commands.h"
#include "user/cli/report.h"
#include "user/plan/plan.h"

enum option_key { RANKS = 256, GROUPS, SLOTS, FOR };

struct terms {
	const char *name;
	long ranks;
	long groups;
	long slots;
	int64_t term_ns;
};

static const struct argp_option options[] = {
	{ "ranks", RANKS, "N", 0, "The most in one group (512)", 0 },
	{ "groups", GROUPS, "N", 0, "Communicators or process groups at once (16)", 0 },
	{ "slots", SLOTS, "N", 0, "The largest window that each may lease (1024)", 0 },
	{ "for", FOR, "TIME", 0, "It expires after so long (never)", 0 },
	{},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct terms *terms = state->input;

	switch (key) {
	case RANKS:
		return -ws_parse_count("--ranks", value, 1, INT32_MAX, &terms->ranks);
	case GROUPS:
		return -ws_parse_count("--groups", value, 1, INT32_MAX, &terms->groups);
	case SLOTS:
		return -ws_parse_count("--slots", value, 1, INT32_MAX, &terms->slots);
	case FOR:
		return -ws_parse_term("--for", value, &terms->term_ns);
	case ARGP_KEY_ARG:
		terms->name = value;
		return state->arg_num ? -ws_fail(EINVAL, "name one job") : 0;
	case ARGP_KEY_NO_ARGS:
		return -ws_fail(EINVAL, "name the job");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int ws_token(int argc, char **argv)
{
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.children = ws_report_options,
		.args_doc = "JOB",
		.doc = "Prints a token with which that job can use the aggregators, and do nothing "
		       "else. Save it as the job's WIRESUM_TOKEN_FILE. Needs the operator's token.",
	};
	struct terms terms = { .ranks = WS_MAX_RANKS, .groups = 16, .slots = WS_WINDOW };
	json_t *reply = NULL;
	int status = -argp_parse(&parser, argc, argv, 0, NULL, &terms);

	status = status ?:
			  ws_ask("grant",
				 json_pack("{so so so so so}", "name", ws_json_text(terms.name),
					   "ranks", ws_json_u64(terms.ranks), "groups",
					   ws_json_u64(terms.groups), "slots",
					   ws_json_u64(terms.slots), "term_ns",
					   ws_json_u64(terms.term_ns)),
				 true, &reply);
	if (!status)
		puts(ws_text_in(reply, "token"));
	json_decref(reply);
	return status;
}
