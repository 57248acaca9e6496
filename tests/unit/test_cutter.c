#include <string.h>

#include "tests/support/check.h"
#include "tests/support/inputs.h"
#include "user/client/cutter.h"

#define MOST_BYTES 400000

static char input[MOST_BYTES];
static char output[MOST_BYTES];
static char whole[MOST_BYTES];

static void fill(size_t bytes)
{
	size_t longest = 2 << random_below(17);

	memset(input, 0, bytes);
	memset(output, 1, bytes);
	for (size_t at = random_below(longest); at < bytes; at += random_below(longest)) {
		for (size_t left = 1 << random_below(12); left && at < bytes; left--)
			input[at++] = (char)random_bits();
	}
}

static void there_and_back(struct ws_codec codec, size_t offset, uint32_t bytes, char *to)
{
	__u64 payload[WS_MAX_WORDS];

	ws_codec_encode(codec, input + offset, bytes, payload);
	ws_codec_decode(codec, payload, to + offset, bytes);
}

/* Censuses come back as late as they can, or at once. Returns a digest of the pieces. */
static uint64_t cut_all(struct ws_cutter *cutter, const struct ws_tensor *tensor, bool is_late)
{
	struct ws_piece piece = {};
	uint64_t digest = 0;
	uint32_t merged = 0;

	do {
		while (!ws_cut(cutter, tensor, &piece)) {
			struct ws_census *oldest = &cutter->censuses[merged++ % 2];

			assert_false(oldest->is_merged);
			ws_census_merge(oldest, NULL, 0);
		}
		assert_in_range(piece.words, 1,
				ws_codec_words(tensor->codec, tensor->codec.chunk_bytes));
		assert_true(digest || (!piece.offset && !piece.census));
		digest = ((digest * 31 + piece.offset) * 31 + piece.bytes) | 1ULL << 63;
		if (piece.census && !is_late)
			ws_census_merge(piece.census, NULL, 0);
		if (piece.bytes)
			there_and_back(tensor->codec, piece.offset, piece.bytes, output);
	} while (!ws_piece_is_last(piece, tensor));
	assert_true(!is_late || merged == cutter->censuses_cut);
	return digest;
}

static void leaving_zeros_out_changes_no_bit_whenever_the_censuses_come(void **state)
{
	static struct ws_cutter cutter;

	(void)state;
	for (int round = 0; round < 600; round++) {
		int type = (int)random_below(WS_INT16);
		size_t bytes = random_below(MOST_BYTES / ws_type_bytes(type)) * ws_type_bytes(type);
		uint32_t words = 1 + random_below(round % 2 ? 8 : WS_MAX_WORDS);
		struct ws_codec codec = ws_codec_for(round % WS_COMPRESSIONS, type, WS_SUM, bytes,
						     words * WS_WORD_BYTES);
		struct ws_tensor tensor = { input, output, bytes, codec };

		fill(bytes);
		for (size_t at = 0; at < bytes; at += codec.chunk_bytes)
			there_and_back(codec, at, MIN(codec.chunk_bytes, bytes - at), whole);

		uint64_t digest = cut_all(&cutter, &tensor, true);

		assert_true(!memcmp(output, whole, bytes));
		assert_true(cut_all(&cutter, &tensor, false) == digest);
	}
	assert_true(cutter.zero_bytes > 100UL * MOST_BYTES);
}

static void a_call_that_ends_just_past_a_census_awaits_the_next(void **state)
{
	static struct ws_cutter cutter;

	(void)state;
	memset(input, 0, sizeof(input));
	memset(input + 140000, 1, 20000);
	for (size_t bytes = 145000; bytes < 155000; bytes += 20) {
		struct ws_codec codec = ws_codec_for(WS_UNCOMPRESSED, WS_INT8, WS_SUM, bytes, 72);

		cut_all(&cutter, &(struct ws_tensor){ input, output, bytes, codec }, true);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leaving_zeros_out_changes_no_bit_whenever_the_censuses_come),
		cmocka_unit_test(a_call_that_ends_just_past_a_census_awaits_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
