/* What a controller tells an agent, as far as that is read before it is obeyed. */
#include "bpf/pool.h"
#include "tests/fuzz/fuzz.h"
#include "user/proto/orders.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	json_t *message = json_loadb((const char *)data, bytes, 0, NULL);
	struct ws_pool pool = {};
	struct ws_order order;
	struct ws_ip ends[2];

	if (!ws_order_from_json(message, (struct ws_pool_size){ 64, 256 }, &order) &&
	    ws_pool_allocate(&pool, &order.stage))
		ws_pool_prepare(&pool, &order.stage, WS_FIRST_CHUNK);
	ws_pool_free(&pool);
	ws_trail_from_json(json_object_get(message, "trail"));
	ws_route_key_parse(ws_text_in(message, "route"), &ends[0], &ends[1]);
	json_decref(message);
	return 0;
}
