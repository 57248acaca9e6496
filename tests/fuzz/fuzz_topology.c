/* A topology file, and the ways through one that is accepted. */
#include "tests/fuzz/fuzz.h"
#include "user/topology/topology.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct ws_fabric fabric = {};

	if (!ws_topology_load(file_of(data, bytes), (struct ws_cable){}, &fabric) &&
	    fabric.node_count) {
		struct ws_ways ways = ws_ways_to(&fabric, 0);

		ws_ways_free(&ways);
	}
	ws_fabric_free(&fabric);
	return 0;
}
