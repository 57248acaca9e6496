#include "tests/support/numerics.h"

int main(int argc, char **argv)
{
	return run_numerics(true, argc, argv);
}
