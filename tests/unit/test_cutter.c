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

static void there_and_back(const struct ws_piece *piece, const struct ws_tensor *tensor)
{
	__u64 room[WS_MAX_WORDS];
	__u64 result[WS_MAX_WORDS];

	memcpy(result, ws_piece_load(piece, tensor, room), (size_t)piece->words * WS_WORD_BYTES);
	ws_piece_store(piece, tensor, result);
}

/* Censuses come back as late as they can, or at once. Returns a digest of the pieces. */
static uint64_t cut_all(struct ws_cutter *cutter, const struct ws_tensor *tensor, bool is_late)
{
	struct ws_piece flying[2] = {};
	struct ws_piece piece = {};
	uint64_t digest = 0;
	uint32_t sent = 0;
	uint32_t merged = 0;

	do {
		while (!ws_cut(cutter, tensor, &piece)) {
			assert_in_range(sent - merged, 1, 2);
			there_and_back(&flying[merged++ % 2], tensor);
		}
		assert_in_range(piece.words, 1,
				ws_codec_words(tensor->codec, tensor->codec.chunk_bytes));
		assert_true(digest || (!piece.offset && !piece.census));
		digest = ((digest * 31 + piece.offset) * 31 + piece.end) | 1ULL << 63;
		if (piece.census && is_late)
			flying[sent++ % 2] = piece;
		else
			there_and_back(&piece, tensor);
	} while (!ws_piece_is_last(&piece, tensor));
	assert_int_equal(merged, sent);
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
		for (size_t at = 0; at < bytes; at += codec.chunk_bytes) {
			uint32_t length = MIN(codec.chunk_bytes, bytes - at);
			__u64 payload[WS_MAX_WORDS];

			ws_codec_encode(codec, input + at, length, payload);
			ws_codec_decode(codec, payload, whole + at, length);
		}

		uint64_t digest = cut_all(&cutter, &tensor, true);

		assert_true(!memcmp(output, whole, bytes));
		assert_true(cut_all(&cutter, &tensor, false) == digest);
	}
	assert_true(cutter.zero_bytes > 100UL * MOST_BYTES);
}

static void one_ranks_narrow_window_is_known_to_all(void **state)
{
	struct ws_tensor tensor = { input, output, MOST_BYTES,
				    ws_codec_for(0, WS_FLOAT32, WS_SUM, MOST_BYTES, 1440) };

	(void)state;
	memset(input, 1, MOST_BYTES);
	for (int narrow = 0; narrow < 2; narrow++) {
		struct ws_cutter mine = {};
		struct ws_cutter theirs = { .is_narrow = narrow };
		struct ws_piece piece;
		struct ws_piece other;

		do {
			assert_true(ws_cut(&mine, &tensor, &piece));
			assert_true(ws_cut(&theirs, &tensor, &other));
			if (piece.census) {
				ws_piece_store(&piece, &tensor, other.census->bits);
				other.census->is_merged = true;
			}
		} while (!ws_piece_is_last(&piece, &tensor));
		assert_int_equal(piece.has_room, !narrow);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leaving_zeros_out_changes_no_bit_whenever_the_censuses_come),
		cmocka_unit_test(one_ranks_narrow_window_is_known_to_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
