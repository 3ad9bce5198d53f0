#include <stdio.h>

#include "import/decimal.h"
#include "import/input.h"
#include "import/spool.h"
#include "support.h"

TEST(numbers_of_any_locale)
{
	static const struct {
		const char *text;
		char mark, shown;
		int64_t thousandths; /* UNKNOWN if it must be refused */
	} cases[] = {
		{ "5,571.225", '.', '.', 5571225 },
		{ "1.360,300", ',', ',', 1360300 },
		{ "16.384", ',', 0, 16384000 },
		{ "16.384", '.', 0, 16384 },
		{ "0,384", ',', ',', 384 },
		{ "1.048.576", ',', ',', 1048576000 },
		{ "12,34,567", '.', '.', 1234567000 },
		{ "1 234,5", ',', ',', 1234500 },
		{ "-.0005", '.', '.', -1 },
		{ "5,9E-02", ',', ',', 59 },
		{ "1e-400", '.', 0, 0 },
		{ "0.0010000000000000000208166817117", '.', '.', 1 },
		{ "0x1fF", '.', 0, 511000 },
		{ "1,5", '.', ',', UNKNOWN },
		{ "1,2345,678", '.', 0, UNKNOWN },
		{ "1e16", '.', 0, UNKNOWN },
		{ "99999999999999999999999999999999999999999", '.', 0, UNKNOWN },
		{ ".", '.', 0, UNKNOWN },
		{ "0x", '.', 0, UNKNOWN },
		{ "1.5s", '.', 0, UNKNOWN },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int64_t value = UNKNOWN;
		struct span text = span_of(cases[i].text);
		bool parsed = decimal_parse(text, cases[i].mark, 1000, INT64_MAX, &value);
		ck_assert_msg(parsed == known(value) && value == cases[i].thousandths,
			      "%s gave %lld", cases[i].text, (long long)value);
		ck_assert_msg(decimal_mark_shown(text) == cases[i].shown, "%s", cases[i].text);
	}
}

struct keyed {
	int key, position;
};

static bool key_before(const void *a, const void *b)
{
	return ((const struct keyed *)a)->key < ((const struct keyed *)b)->key;
}

LOOP_TEST(a_spool_sorts_stably_in_memory_and_in_runs, 6)
{
	static const int counts[] = { 0, 1, 300, 301, 600, 20000 };
	uint64_t seed = _i;
	int64_t sum = 0;
	struct spool spool = spool_new(sizeof(struct keyed), key_before, scratch_path("t.db"));
	spool.run_records = 300;
	for (int i = 0; i < counts[_i]; i++) {
		struct keyed record = { (int)random_below(&seed, 50), i };
		sum += (int64_t)record.key * i;
		OK(spool_add(&spool, &record));
	}
	OK(spool_sort(&spool));
	EXPECT_EQUAL(spool.fd >= 0, counts[_i] > 300);
	struct keyed last = { -1 }, next;
	for (int i = 0; i < counts[_i]; i++, last = next) {
		OK(spool_take(&spool, &next));
		EXPECT_EQUAL(last.key < next.key ||
				     (last.key == next.key && last.position < next.position),
			     true);
		sum -= (int64_t)next.key * next.position;
	}
	EXPECT_EQUAL(sum, 0);
	spool_free(&spool);
}

/* Three units to a repeat, so that some chunk ends between the halves of a pair. */
TEST(utf16_survives_chunk_ends_and_a_cut_last_character)
{
	enum {
		REPEATS = 100000
	};
	const char *path = scratch_path("utf16");
	FILE *file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	fwrite("\xff\xfe", 1, 2, file);
	for (int i = 0; i < REPEATS; i++)
		fwrite("\xe9\x00\x3d\xd8\xbe\xdc", 1, 6, file);
	fwrite("\x3d\xd8", 1, 2, file);
	EXPECT_EQUAL(fclose(file), 0);

	struct input input;
	OK(input_open(&input, path));
	OK(input_begin_text(&input));
	for (int i = 0; i < REPEATS; i++, input.next += 6) {
		OK(input_fill(&input, 6));
		EXPECT_EQUAL(memcmp(input_bytes(&input), "\xc3\xa9\xf0\x9f\x92\xbe", 6), 0);
	}
	OK(input_fill(&input, 6));
	EXPECT_EQUAL(input_available(&input), 0);
	input_close(&input);
}
