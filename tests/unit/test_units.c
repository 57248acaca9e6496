#include "tests/support/check.h"
#include "user/base/units.h"

static void numbers_are_read_as_people_type_them(void **state)
{
	uint64_t value;
	double fraction;
	int64_t ns;

	(void)state;
	assert_ok(ws_parse_rate("", "1 Gbit", &value));
	assert_int_equal(value, 1000000000);
	assert_ok(ws_parse_rate("", "2.5mbit", &value));
	assert_int_equal(value, 2500000);
	assert_ok(ws_parse_rate("", "none", &value));
	assert_int_equal(value, 0);
	assert_ok(ws_parse_bytes("", "8MiB", &value));
	assert_int_equal(value, 8 << 20);
	assert_ok(ws_parse_duration("", "10ms", &ns));
	assert_int_equal(ns, 10 * WS_MS);
	assert_ok(ws_parse_duration("", "30", &ns));
	assert_int_equal(ns, 30 * WS_SECOND);
	assert_ok(ws_parse_percent("", "0.5%", &fraction));
	assert_true(fraction == 0.005);
}

static void nonsense_is_refused_and_quoted(void **state)
{
	static const char *const texts[] = { "", "-1", "nan", "inf", "1e99", "1,5", "5 parsecs" };
	uint64_t value;
	double fraction;
	int64_t ns;
	long count;

	(void)state;
	for (size_t i = 0; i < WS_COUNT_OF(texts); i++) {
		assert_int_equal(ws_parse_rate("", texts[i], &value), -EINVAL);
		assert_int_equal(ws_parse_bytes("", texts[i], &value), -EINVAL);
		assert_int_equal(ws_parse_duration("", texts[i], &ns), -EINVAL);
		assert_int_equal(ws_parse_percent("", texts[i], &fraction), -EINVAL);
		assert_int_equal(ws_parse_count("N", texts[i], 0, 9, &count), -EINVAL);
	}
	assert_string_equal(ws_error(), "N is '5 parsecs', but must be a whole number from 0 to 9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_as_people_type_them),
		cmocka_unit_test(nonsense_is_refused_and_quoted),
	};

	return cmocka_run_group_tests_name("units", tests, NULL, NULL);
}
