/* Whom a job waits for. In each interval that is the rank that has itself waited least. */
#include "user/base/base.h"
#include "user/controller/controller.h"

int ws_job_take_waits(struct ws_session *session, const json_t *request)
{
	struct ws_job *job = session->job;
	double least_ns = 0;
	double all_ns = 0;
	int straggler = 0;

	if (!job || job->ranks < 2)
		return 0;
	if (json_object_get(request, "pace"))
		ws_speeds_note(job, json_incref(json_object_get(request, "pace")));
	for (int rank = 0; rank < job->ranks; rank++) {
		int64_t total_ns = json_integer_value(
			json_array_get(json_object_get(request, "waited_ns"), rank));
		double more_ns = total_ns > job->waited_ns[rank] ?
					 (double)(total_ns - job->waited_ns[rank]) :
					 0;

		job->waited_ns[rank] = MAX(job->waited_ns[rank], total_ns);
		all_ns += more_ns;
		if (!rank || more_ns < least_ns) {
			least_ns = more_ns;
			straggler = rank;
		}
	}
	job->awaited_ns[straggler] =
		ws_later(job->awaited_ns[straggler],
			 (int64_t)MIN((all_ns - least_ns) / (job->ranks - 1) - least_ns, 1e18));
	return 0;
}

int ws_job_straggler(const struct ws_job *job)
{
	int straggler = 0;

	for (int rank = 0; rank < job->ranks; rank++)
		straggler = job->awaited_ns[rank] > job->awaited_ns[straggler] ? rank : straggler;
	return job->awaited_ns[straggler] > 0 ? straggler : -1;
}
