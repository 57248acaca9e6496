#include <stdio.h>
#include <string.h>

#include "user/base/error.h"
#include "user/controller/controller.h"
#include "user/plan/pool.h"

/* Takes the same time wherever the first difference lies. */
static int check_token(const struct ws_controller *controller, const char *offered)
{
	char padded[WS_TOKEN_BYTES] = "";
	unsigned difference = 0;

	snprintf(padded, sizeof(padded), "%s", offered);
	for (size_t i = 0; i < sizeof(padded); i++)
		difference |= padded[i] ^ controller->token[i];
	return difference ? ws_fail(EACCES, "wrong token") : 0;
}

static void log_job(const struct ws_job *job, const char *event)
{
	json_t *name = ws_json_text(job->name);
	char *quoted = json_dumps(name, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	fprintf(stderr, "job %s of %u ranks %s %u slots\n", quoted, job->tree.children, event,
		job->tree.slots);
	free(quoted);
	json_decref(name);
}

static int start_job(struct ws_controller *controller, const json_t *request,
		     struct ws_job **started)
{
	struct ws_loader *loader = controller->loader;
	const struct ws_tree *others[WS_MAX_TREES];
	struct ws_job *job;
	size_t count = 0;

	LIST_FOREACH(job, &controller->jobs, link)
		others[count++] = &job->tree;
	job = calloc(1, sizeof(*job));
	if (!job)
		return ws_fail_errno("cannot add a job");
	job->id = ws_number_in(request, "job");
	job->key.key = ws_random_u64();
	job->tree.children = job->tree.divisor = ws_number_in(request, "ranks");
	snprintf(job->name, sizeof(job->name), "%s", ws_text_in(request, "name"));
	memcpy(job->tree.job, job->name, sizeof(job->tree.job) - 1);

	int status = ws_plan_lease((struct ws_pool_size){ loader->slots, loader->rows }, others,
				   count, &job->tree);

	status = status ?: ws_loader_add_tree(loader, &job->key, &job->tree, WS_FIRST_CHUNK);
	if (status) {
		free(job);
		return status;
	}
	LIST_INSERT_HEAD(&controller->jobs, job, link);
	log_job(job, "leased");
	*started = job;
	return 0;
}

static int join(struct ws_session *session, const json_t *request, json_t **reply)
{
	struct ws_controller *controller = session->controller;
	json_int_t ranks = ws_number_in(request, "ranks");
	json_int_t rank = ws_number_in(request, "rank");
	int status = check_token(controller, ws_text_in(request, "token"));
	struct ws_job *job;

	if (status)
		return status;
	if (session->job)
		return ws_fail(EALREADY, "this connection has joined a job already");
	if (ranks > WS_MAX_CHILDREN || rank < 0 || rank >= ranks)
		return ws_fail(EINVAL, "rank %lld of %lld is not in a job of up to %d ranks", rank,
			       ranks, WS_MAX_CHILDREN);
	LIST_FOREACH(job, &controller->jobs, link) {
		if (job->id == (uint64_t)ws_number_in(request, "job"))
			break;
	}
	status = ws_loader_add_address(controller->loader, session->local_address.s_addr);
	if (!status && !job)
		status = start_job(controller, request, &job);
	if (status)
		return status;
	if (ranks != job->tree.children || (job->present | job->bound) >> rank & 1)
		return ws_fail(EEXIST, "the job has no place for rank %lld of %lld", rank, ranks);
	job->present |= 1ULL << rank;
	session->job = job;
	session->rank = rank;
	*reply = json_pack("{so si si}", "key", ws_json_u64(job->key.key), "slots", job->tree.slots,
			   "mtu", session->mtu);
	return 0;
}

/* The ticket went to the address that it stands for, so that address holds the key. */
static int bind_path(struct ws_session *session, const json_t *request, json_t **reply)
{
	struct ws_loader *loader = session->controller->loader;
	struct ws_job *job = session->job;
	struct ws_greeting greeting;

	if (!job || job->bound >> session->rank & 1)
		return ws_fail(EINVAL, "a rank binds once, after it has joined");

	int status = ws_loader_redeem_ticket(loader, ws_number_in(request, "ticket"), &greeting);

	if (status)
		return status;
	if (greeting.key != job->key.key || greeting.child != session->rank)
		return ws_fail(EACCES, "that ticket is another rank's");
	job->paths[session->rank] = greeting.path;
	job->bound |= 1ULL << session->rank;
	if ((uint32_t)__builtin_popcountll(job->bound) == job->tree.children)
		status = ws_loader_set_children(loader, &job->tree, job->paths);
	if (!status)
		*reply = json_object();
	return status;
}

static int dispatch(struct ws_session *session, const json_t *request, json_t **reply)
{
	const char *verb = ws_text_in(request, "request");

	if (!json_is_object(request))
		return ws_fail(EPROTO, "a request is a JSON object on one line");
	if (ws_number_in(request, "version") != WS_VERSION)
		return ws_fail(EPROTO,
			       "it speaks protocol version %d, and this client version %lld",
			       WS_VERSION, ws_number_in(request, "version"));
	if (!strcmp(verb, "show"))
		return ws_controller_report(session->controller, reply);
	if (!strcmp(verb, "join"))
		return join(session, request, reply);
	if (!strcmp(verb, "bind"))
		return bind_path(session, request, reply);
	return ws_fail(EPROTO, "there is no request '%.40s'", verb);
}

json_t *ws_session_handle(struct ws_session *session, const json_t *request)
{
	json_t *reply = NULL;
	int status = dispatch(session, request, &reply);

	return status ? ws_failure_message(status) : reply;
}

void ws_session_end(struct ws_session *session)
{
	struct ws_job *job = session->job;

	if (!job)
		return;
	job->present &= ~(1ULL << session->rank);
	if (job->present)
		return;
	ws_loader_remove_tree(session->controller->loader, &job->key, &job->tree);
	log_job(job, "returned");
	LIST_REMOVE(job, link);
	free(job);
}
