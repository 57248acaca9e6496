#include "user/agent/powers.h"

#include <sys/capability.h>

#include "user/base/base.h"
#include "user/base/error.h"

/* The last two are for files and ports that an operator may name. The service goes without them. */
static const cap_value_t useful[] = { CAP_BPF, CAP_PERFMON, CAP_NET_ADMIN, CAP_DAC_OVERRIDE,
				      CAP_NET_BIND_SERVICE };

int ws_powers_drop(void)
{
	cap_t held = cap_get_proc();
	cap_t kept = cap_init();

	for (size_t i = 0; held && kept && i < WS_COUNT_OF(useful); i++) {
		cap_flag_value_t is_held = CAP_CLEAR;

		cap_get_flag(held, useful[i], CAP_EFFECTIVE, &is_held);
		cap_set_flag(kept, CAP_EFFECTIVE, 1, &useful[i], is_held);
		cap_set_flag(kept, CAP_PERMITTED, 1, &useful[i], is_held);
	}

	int status = held && kept && !cap_set_proc(kept) ?
			     0 :
			     ws_fail_errno("cannot give up capabilities");

	cap_free(kept);
	cap_free(held);
	return status;
}
