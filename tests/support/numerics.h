/* Promise 1 as a cmocka group, for either kind of rig. Takes main()'s arguments. */
#pragma once

#include <stdbool.h>

int run_numerics(bool in_xdp, int argc, char **argv);
