/* Results that are kept for a change of plan outlast the caller's tensors. */
#include "tests/support/check.h"
#include "user/client/kept.h"

#define CHUNKS (3 * WS_WINDOW)

static struct ws_kept kept;

/* Gives the tensor its first results, whose words are their places in the window. */
static struct ws_tensor start(size_t first_place, size_t results)
{
	struct ws_tensor tensor = { .output = ws_zeros(CHUNKS, WS_MAX_PAYLOAD_BYTES),
				    .bytes = CHUNKS * WS_MAX_PAYLOAD_BYTES,
				    .codec = { WS_INT64, WS_INT64, WS_PLAIN,
					       WS_MAX_PAYLOAD_BYTES } };

	for (size_t i = 0; i < results; i++) {
		struct ws_piece piece = { i * WS_MAX_PAYLOAD_BYTES, (i + 1) * WS_MAX_PAYLOAD_BYTES,
					  WS_MAX_WORDS, .run_count = 1,
					  .runs = { { 0, WS_MAX_PAYLOAD_BYTES } } };
		size_t place = (first_place + i) % WS_WINDOW;
		__u64 result[WS_MAX_WORDS];

		for (int word = 0; word < WS_MAX_WORDS; word++)
			result[word] = place;
		ws_piece_store(&piece, &tensor, result);
		ws_keep(&kept, place, &piece, &tensor, result);
	}
	return tensor;
}

static void give_back(struct ws_tensor tensor)
{
	ws_kept_repay(&kept, &tensor);
	explicit_bzero(tensor.output, tensor.bytes);
	free(tensor.output);
}

static void assert_all_kept(void)
{
	assert_int_equal(kept.loans, 0);
	for (size_t place = 0; place < WS_WINDOW; place++)
		assert_int_equal(ws_kept_result(&kept, place)[WS_MAX_WORDS - 1], place);
}

static void a_dense_call_ends_with_nothing_borrowed(void **state)
{
	struct ws_tensor tensor = start(5, CHUNKS);

	(void)state;
	assert_all_kept();
	give_back(tensor);
}

static void calls_that_end_in_zeros_each_repay_their_own(void **state)
{
	(void)state;
	memset(&kept, 0, sizeof(kept));

	struct ws_tensor first = start(0, 100);
	struct ws_tensor second = start(100, WS_WINDOW - 100);

	give_back(first);
	assert_int_equal(kept.loans, WS_WINDOW - 100);
	assert_int_equal(ws_kept_result(&kept, 200)[0], 200);
	give_back(second);
	assert_all_kept();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dense_call_ends_with_nothing_borrowed),
		cmocka_unit_test(calls_that_end_in_zeros_each_repay_their_own),
	};

	return cmocka_run_group_tests_name("kept", tests, NULL, NULL);
}
