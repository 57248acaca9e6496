#include "user/cli/doctor.h"

#include <argp.h>

#include "user/base/finding.h"
#include "user/cli/commands.h"
#include "user/client/launcher.h"

int ws_doctor(int argc, char **argv)
{
	const struct argp parser = {
		.doc = "Says what this box can do, and what to change. Started on a job's hosts by "
		       "torchrun, mpirun or srun, it tries their network instead, and measures the "
		       "gain to expect. It changes nothing, and needs no root but to try the XDP programs."
	};

	argp_parse(&parser, argc, argv, 0, NULL, NULL);
	if (ws_launcher_is_present())
		ws_doctor_job();
	else
		ws_doctor_box();
	return ws_found_a_fault();
}
