#include "base/cleanup.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "support.h"

TEST(sizes_and_durations_parse_exactly)
{
	int64_t value;
	OK(parse_size("1.5GiB", &value));
	EXPECT_EQUAL(value, 1610612736);
	OK(parse_size("64m", &value));
	EXPECT_EQUAL(value, 67108864);
	OK(parse_duration("86400.000000001", &value));
	EXPECT_EQUAL(value, 86400000000001);
	OK(parse_duration("2m", &value));
	EXPECT_EQUAL(value, 120000000000);
	FAILS(parse_size("-1", &value), "not a size");
	FAILS(parse_size("99999999T", &value), "not a size");
	FAILS(parse_duration("ms", &value), "not a duration");
	FAILS(parse_duration("1.2.3s", &value), "not a duration");
}

TEST(numbers_read_well)
{
	ck_assert_str_eq(format_size(512).text, "512 B");
	ck_assert_str_eq(format_size(12582912).text, "12.0 MiB");
	ck_assert_str_eq(format_size(1048575).text, "1.00 MiB");
	ck_assert_str_eq(format_size(-4096).text, "-4.00 KiB");
	ck_assert_str_eq(format_duration(999600).text, "1.00 ms");
	ck_assert_str_eq(format_count(-123456).text, "-123,456");
}

TEST(odd_bytes_become_escapes)
{
	AUTO_FREE char *stored = text_as_utf8("é\xff\n\xc0\x80\xed\xa0\x80");
	ck_assert_str_eq(stored, "é\\xff\n\\xc0\\x80\\xed\\xa0\\x80");
	AUTO_FREE char *shown = text_for_terminal("é\033[2J\xc2\x9b");
	ck_assert_str_eq(shown, "é\\x1b[2J\\xc2\\x9b");
}

TEST(a_close_name_is_suggested)
{
	struct suggestion near = { .typed = "sumamry" }, far = { .typed = "zebra" };
	const char *names[] = { "status", "summary", "stop" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		suggestion_offer(&near, names[i]);
		suggestion_offer(&far, names[i]);
	}
	FAILS(suggestion_error(&near, "command", "see help"), "did you mean 'summary'?");
	FAILS(suggestion_error(&far, "command", "see help"), "see help");
}

TEST(a_map_agrees_with_an_array)
{
	AUTO_MAP struct map map = MAP_OF(uint32_t, int64_t);
	int64_t expected[500] = { 0 };
	uint64_t seed = 1;
	for (int step = 1; step < 100000; step++) {
		uint32_t key = random_below(&seed, ARRAY_SIZE(expected));
		const int64_t *found = map_get(&map, &key);
		EXPECT_EQUAL(found ? *found : 0, expected[key]);
		expected[key] = random_below(&seed, 2) ? step : 0;
		if (expected[key])
			*(int64_t *)map_put(&map, &key, NULL) = step;
		else
			map_remove(&map, &key);
	}
}

static bool high_half_before(const void *a, const void *b)
{
	return *(const uint64_t *)a >> 32 < *(const uint64_t *)b >> 32;
}

LOOP_TEST(sorting_is_stable, 20)
{
	uint64_t seed = _i, items[1000], sum = 0;
	size_t count = random_below(&seed, ARRAY_SIZE(items));
	for (size_t i = 0; i < count; i++) {
		uint64_t jitter = i > count / 3 ? random_below(&seed, 1 + 20 * _i) : 0;
		sum += items[i] = (i / 2 + jitter) << 32 | i;
	}
	OK(sort_nearly_sorted(items, count, sizeof(*items), high_half_before));
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQUAL(!i || items[i - 1] < items[i], true);
		sum -= items[i];
	}
	EXPECT_EQUAL(sum, 0);
}
