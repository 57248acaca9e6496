#include "user/controller/grants.h"

#include <sodium.h>
#include <stdio.h>

#include "user/base/base.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/controller/controller.h"
#include "user/plan/pool.h"

/* job1.RANKS.GROUPS.SLOTS.END.NAME.SEAL, of which the last two are in base 64. */
#define FORM "job1."
#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define MOST_GROUPS 1000

static void append_base64(char token[WS_TOKEN_BYTES], const void *data, size_t bytes)
{
	size_t length = strlen(token);

	token[length++] = '.';
	sodium_bin2base64(token + length, WS_TOKEN_BYTES - length, data, bytes, BASE64);
}

static void spell(const char *secret, const struct ws_grant *grant, char token[WS_TOKEN_BYTES])
{
	unsigned char seal[crypto_auth_hmacsha256_BYTES];
	crypto_auth_hmacsha256_state state;

	memset(token, 0, WS_TOKEN_BYTES);
	snprintf(token, WS_TOKEN_BYTES, FORM "%ld.%ld.%ld.%ld", grant->ranks, grant->groups,
		 grant->slots, grant->ends_at);
	append_base64(token, grant->job, strlen(grant->job));
	crypto_auth_hmacsha256_init(&state, (const unsigned char *)secret, strlen(secret));
	crypto_auth_hmacsha256_update(&state, (const unsigned char *)token, strlen(token));
	crypto_auth_hmacsha256_final(&state, seal);
	append_base64(token, seal, sizeof(seal));
}

static int check_terms(const struct ws_grant *grant)
{
	if (grant->ranks < 2 || grant->ranks > WS_MAX_RANKS || grant->groups < 1 ||
	    grant->groups > MOST_GROUPS || grant->slots < WS_FEWEST_SLOTS ||
	    grant->slots > WS_WINDOW || grant->ends_at < 0)
		return ws_fail(EINVAL,
			       "a token allows 2 to %d ranks, 1 to %d groups and %d to %d slots",
			       WS_MAX_RANKS, MOST_GROUPS, WS_FEWEST_SLOTS, WS_WINDOW);
	return 0;
}

int ws_grant_write(const char *secret, const json_t *request, char token[WS_TOKEN_BYTES])
{
	const char *name = ws_text_in(request, "name");
	struct ws_grant grant = { .ranks = ws_number_in(request, "ranks"),
				  .groups = ws_number_in(request, "groups"),
				  .slots = ws_number_in(request, "slots") };

	if (!*name || strlen(name) > WS_MOST_GRANTED_NAME_BYTES)
		return ws_fail(EINVAL, "a token's job has a name of 1 to %d bytes",
			       WS_MOST_GRANTED_NAME_BYTES);
	if (check_terms(&grant))
		return -EINVAL;

	json_t *end = ws_end_of_term(request);

	grant.ends_at = json_integer_value(end);
	json_decref(end);
	snprintf(grant.job, sizeof(grant.job), "%s", name);
	spell(secret, &grant, token);
	return 0;
}

/* Takes the same time wherever the first difference lies. */
static bool is_token(const char *offered, const char *wanted)
{
	char padded[2][WS_TOKEN_BYTES + 1] = {};

	snprintf(padded[0], sizeof(padded[0]), "%s", offered);
	snprintf(padded[1], sizeof(padded[1]), "%s", wanted);
	return !sodium_memcmp(padded[0], padded[1], sizeof(padded[0]));
}

/* It may be lax, since the token must then be just what these terms spell. */
static bool read_terms(const char *token, struct ws_grant *grant)
{
	long *numbers[] = { &grant->ranks, &grant->groups, &grant->slots, &grant->ends_at };
	char *at = (char *)token + strlen(FORM);

	for (size_t i = 0; i < WS_COUNT_OF(numbers); i++) {
		*numbers[i] = strtol(at, &at, 10);
		at += *at == '.';
	}
	return !check_terms(grant) &&
	       !sodium_base642bin((unsigned char *)grant->job, WS_MOST_GRANTED_NAME_BYTES, at,
				  strcspn(at, "."), NULL, NULL, NULL, BASE64);
}

int ws_grant_read(const char *secret, const char *token, struct ws_grant *grant)
{
	struct ws_grant claimed = { .role = WS_JOB };
	char wanted[WS_TOKEN_BYTES];

	*grant = (struct ws_grant){ .role = is_token(token, secret) ? WS_OPERATOR : WS_STRANGER };
	if (grant->role == WS_OPERATOR)
		return 0;
	if (!ws_starts_with(token, FORM) || !read_terms(token, &claimed))
		return ws_fail(EACCES, "wrong token");
	spell(secret, &claimed, wanted);
	if (!is_token(token, wanted))
		return ws_fail(EACCES, "wrong token");
	if (claimed.ends_at && claimed.ends_at <= time(NULL))
		return ws_fail(EACCES, "the job's token has expired");
	*grant = claimed;
	return 0;
}
