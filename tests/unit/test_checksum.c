#include "bpf/seal.h"
#include "tests/support/check.h"

static struct ws_packet sealed(void)
{
	struct ws_packet packet = { .header = { .version = WS_VERSION, .key = random_bits() } };

	for (int i = 0; i < WS_MAX_WORDS; i++)
		packet.payload[i] = random_bits();
	ws_seal(&packet.header, packet.payload, WS_MAX_WORDS);
	assert_int_equal(ws_intact_words(&packet, sizeof(packet)), WS_MAX_WORDS);
	return packet;
}

static void every_change_of_one_byte_shows(void **state)
{
	struct ws_packet packet = sealed();

	(void)state;
	for (uint8_t *byte = (uint8_t *)&packet; byte < (uint8_t *)(&packet + 1); byte++) {
		for (int i = 1; i < 256; i++) {
			*byte ^= i;
			assert_int_equal(ws_intact_words(&packet, sizeof(packet)), 0);
			*byte ^= i;
		}
	}
}

static void what_the_udp_checksum_misses_shows(void **state)
{
	const struct ws_packet packet = sealed();

	(void)state;
	for (int i = 0; i < WS_MAX_WORDS; i++) {
		for (int k = 0; k < i; k++) {
			struct ws_packet swapped = packet;
			struct ws_packet cancelling = packet;

			swapped.payload[i] = packet.payload[k];
			swapped.payload[k] = packet.payload[i];
			cancelling.payload[i]++;
			cancelling.payload[k]--;
			assert_int_equal(ws_intact_words(&swapped, sizeof(packet)), 0);
			assert_int_equal(ws_intact_words(&cancelling, sizeof(packet)), 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_change_of_one_byte_shows),
		cmocka_unit_test(what_the_udp_checksum_misses_shows),
	};

	return cmocka_run_group_tests_name("checksum", tests, NULL, NULL);
}
