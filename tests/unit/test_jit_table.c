/* The table of a perf map, against a replay of its lines on a small memory. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "capture/symbols/jit_table.h"
#include "support.h"

#define BASE 0x7f0000000000
#define MEMORY_BYTES 20000
#define LINE_COUNT 120

DEFINE_CLEANUP(struct jit_table *, jit_table_free)

struct line {
	int start, end;
	char name[8];
};

static int open_map(void)
{
	int fd = open(scratch_path("map"), O_RDWR | O_CREAT | O_APPEND, 0600);
	ck_assert_int_ge(fd, 0);
	return fd;
}

/* Each byte has the number of its line, from 1. Code that is overwritten in part goes as a whole.
 */
static void replay(const struct line *lines, int count, int memory[MEMORY_BYTES])
{
	for (int i = 0; i < count; i++) {
		for (int at = lines[i].start; at < lines[i].end; at++) {
			const struct line *old = memory[at] ? &lines[memory[at] - 1] : NULL;
			if (old)
				memset(memory + old->start, 0,
				       (old->end - old->start) * sizeof(int));
			memory[at] = i + 1;
		}
	}
}

LOOP_TEST(a_name_is_given_only_if_all_that_may_have_been_there_agree, 20)
{
	uint64_t seed = _i + 1;
	struct line lines[LINE_COUNT];
	AUTO_CLOSE int fd = open_map();
	AUTO(jit_table_free) struct jit_table *table = jit_table_new();
	for (int i = 0; i < LINE_COUNT; i++) {
		int size = 1 + random_below(&seed, 4 << random_below(&seed, 11));
		int start = random_below(&seed, MEMORY_BYTES - size);
		lines[i] = (struct line){ start, start + size, { 'a' + random_below(&seed, 5) } };
		/* A reading may find half a line. */
		dprintf(fd, "%lx %x", BASE + start, size);
		OK(jit_table_read(table, fd));
		dprintf(fd, " %s\n", lines[i].name);
		ck_assert(jit_table_is_continued(table, fd));
	}
	OK(jit_table_read(table, fd));
	EXPECT_EQUAL(table->codes.count, LINE_COUNT);
	struct jit_moment moment = { random_below(&seed, LINE_COUNT - 10) };
	moment.maybe_before = moment.before + random_below(&seed, 10);
	int memory[MEMORY_BYTES] = { 0 };
	replay(lines, moment.before, memory);
	for (int at = 0; at < MEMORY_BYTES; at++) {
		int expected = memory[at] ? *lines[memory[at] - 1].name : 0;
		for (uint32_t i = moment.before; i < moment.maybe_before; i++) {
			if (lines[i].start <= at && at < lines[i].end)
				expected = !expected || expected == *lines[i].name ?
						   *lines[i].name :
						   '?';
		}
		const char *name = jit_table_find(table, BASE + at, moment);
		EXPECT_EQUAL(name ? *name : 0, expected);
	}
}

TEST(a_file_that_was_written_anew_is_no_continuation)
{
	static const char *const texts[][2] = {
		{ "10 8 first\n", "10 8 other\n20 8 more\n" },
		{ "10 8 first\n", "" },
		{ "0x0000000000000010 0x0000000000000008 dumped\n",
		  "0x0000000000000010 0x0000000000000008 dumped\n20 8 more\n" },
	};
	AUTO_CLOSE int fd = open_map();
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO(jit_table_free) struct jit_table *table = jit_table_new();
		EXPECT_EQUAL(ftruncate(fd, 0), 0);
		dprintf(fd, "%s", texts[i][0]);
		OK(jit_table_read(table, fd));
		EXPECT_EQUAL(table->codes.count, 1);
		EXPECT_EQUAL(ftruncate(fd, 0), 0);
		dprintf(fd, "%s", texts[i][1]);
		ck_assert(!jit_table_is_continued(table, fd));
	}
}
