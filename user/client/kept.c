#include "user/client/kept.h"

#include <string.h>

static void set_loan(struct ws_kept *kept, size_t place, const char *values)
{
	kept->loans += !!values - !!kept->borrowed[place];
	kept->borrowed[place] = values;
}

void ws_keep(struct ws_kept *kept, size_t place, const struct ws_piece *piece,
	     const struct ws_tensor *tensor, const __u64 *result)
{
	bool can_borrow = tensor->codec.encoding == WS_PLAIN &&
			  piece->runs[0].bytes == WS_MAX_PAYLOAD_BYTES &&
			  tensor->bytes - piece->end >= WS_WINDOW * WS_MAX_PAYLOAD_BYTES;

	set_loan(kept, place, can_borrow ? tensor->output + piece->offset : NULL);
	if (!can_borrow)
		memcpy(kept->copies[place], result, (size_t)piece->words * WS_WORD_BYTES);
}

const __u64 *ws_kept_result(struct ws_kept *kept, size_t place)
{
	if (kept->borrowed[place])
		memcpy(kept->copies[place], kept->borrowed[place], WS_MAX_PAYLOAD_BYTES);
	set_loan(kept, place, NULL);
	return kept->copies[place];
}

void ws_kept_repay(struct ws_kept *kept, const struct ws_tensor *tensor)
{
	for (size_t place = 0; kept->loans && place < WS_WINDOW; place++) {
		if ((uintptr_t)kept->borrowed[place] - (uintptr_t)tensor->output < tensor->bytes)
			ws_kept_result(kept, place);
	}
}
