/* Calls and requests whose links are worked out by hand, or block by block. */
#include "ledger/dirty_writes.h"
#include "ledger/linker.h"
#include "support.h"

#define MOST_CALLS 2000
#define PAGE INT64_C(4096)

static struct {
	struct linker *linker;
	struct call_row rows[MOST_CALLS + 1]; /* by call_id */
	int64_t last_io_id;
} made;

static struct error *keep_row(void *target, const struct call_row *row)
{
	(void)target;
	made.rows[MIN(row->call_id, MOST_CALLS)] = *row;
	return NULL;
}

static struct error *amend_row(void *target, int64_t call_id, const struct call_effect *effect)
{
	(void)target;
	made.rows[MIN(call_id, MOST_CALLS)].effect = *effect;
	return NULL;
}

static struct error *ignore_link(void *target, const struct call_link *link)
{
	(void)target, (void)link;
	return NULL;
}

static void begin(void)
{
	memset(&made, 0, sizeof(made));
	OK(linker_new(&(struct call_sink){ NULL, keep_row, amend_row, ignore_link }, &made.linker));
}

static void end(void)
{
	OK(linker_finish(made.linker, INT32_MAX));
	linker_free(TAKE(made.linker));
}

/* Of file 1 on disk 1. A thread is its own process. */
static struct file_call call_of(enum call_type type, uint32_t thread, int64_t start_ns,
				int64_t end_ns, int64_t offset_bytes, int64_t size_bytes)
{
	return (struct file_call){ start_ns,
				   end_ns,
				   0,
				   offset_bytes,
				   size_bytes,
				   size_bytes,
				   thread,
				   thread,
				   1,
				   1,
				   .type = type,
				   .io_mode = MODE_BUFFERED };
}

static void add(struct file_call call)
{
	OK(linker_add(made.linker, &call, 1));
}

static void complete(enum io_type type, struct origin origin, int64_t init_ns, int64_t complete_ns,
		     int64_t file_offset_bytes, int64_t size_bytes)
{
	struct request request = { init_ns,	      init_ns, complete_ns, 0, size_bytes,
				   file_offset_bytes, UNKNOWN, origin,	    1, .io_type = type };
	OK(linker_take_rows(made.linker,
			    &(struct ledger_row){ ++made.last_io_id, complete_ns, &request }, 1));
}

static struct origin data_by(uint32_t thread, enum attribution how, enum io_mode mode)
{
	return (struct origin){ thread, thread, thread, 1, .attribution = how, KIND_DATA, mode };
}

static void write_back(int64_t init_ns, int64_t complete_ns, int64_t offset, int64_t size)
{
	complete(IO_WRITE, data_by(0, BY_DIRTIER, MODE_WRITEBACK), init_ns, complete_ns, offset,
		 size);
}

static void commit(uint32_t thread, enum attribution how, int64_t init_ns, int64_t complete_ns)
{
	complete(IO_WRITE, (struct origin){ thread, thread, .attribution = how, KIND_JOURNAL },
		 init_ns, complete_ns, UNKNOWN, PAGE);
}

#define EXPECT_ROW(id, async, disk_bytes, waited, disk_time)                                  \
	do {                                                                                  \
		const struct call_row *row = &made.rows[id];                                  \
		EXPECT_EQUAL(row->effect.async_ns, async);                                    \
		EXPECT_EQUAL(sum_of_known(row->effect.read_bytes, row->effect.written_bytes), \
			     disk_bytes);                                                     \
		EXPECT_EQUAL(row->waited_count, waited);                                      \
		EXPECT_EQUAL(row->disk_ns, disk_time);                                        \
	} while (0)

TEST(readahead_is_caused_by_one_read_and_waited_for_by_a_later_one)
{
	begin();
	struct file_call calls[] = { call_of(CALL_READ, 1, 0, 50, 0, PAGE),
				     call_of(CALL_READ, 1, 60, 62, PAGE, PAGE),
				     call_of(CALL_READ, 1, 70, 210, 4 * PAGE, PAGE) };
	calls[0].queued_read_bytes = 4 * PAGE;
	calls[1].queued_read_bytes = 8 * PAGE;
	calls[0].slept_for_io = calls[2].slept_for_io = true;
	OK(linker_add(made.linker, calls, ARRAY_SIZE(calls)));
	complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_READAHEAD), 5, 45, 0, 4 * PAGE);
	complete(IO_READ, data_by(2, BY_SUBMITTER, MODE_READAHEAD), 80, 90, 99 * PAGE, PAGE);
	complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_READAHEAD), 61, 200, 4 * PAGE, 4 * PAGE);
	complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_READAHEAD), 61, 300, 8 * PAGE, 4 * PAGE);
	end();
	EXPECT_ROW(1, 50, 4 * PAGE, 1, 40);
	EXPECT_ROW(2, 240, 8 * PAGE, 0, 0);
	EXPECT_ROW(3, 140, 0, 1, 130);
	for (int id = 1; id <= 3; id++)
		EXPECT_EQUAL(made.rows[id].cache_hit, id == 2);
}

TEST(a_fault_is_not_linked_to_anothers_read_of_unknown_bytes)
{
	begin();
	add(call_of(CALL_FAULT, 1, UNKNOWN, 50, 0, PAGE));
	add(call_of(CALL_FAULT, 3, UNKNOWN, 60, 9 * PAGE, PAGE));
	complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_READAHEAD), 5, 20, UNKNOWN, PAGE);
	complete(IO_READ, data_by(2, BY_SUBMITTER, MODE_READAHEAD), 30, 40, UNKNOWN, 4 * PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].effect.read_bytes, PAGE);
	EXPECT_EQUAL(made.rows[1].waited_count, 1);
	EXPECT_EQUAL(made.rows[2].waited_count, UNKNOWN);
}

TEST(an_fsync_waits_for_data_and_earlier_commits_but_causes_only_its_own)
{
	begin();
	add(call_of(CALL_WRITE, 1, 0, 5, 0, 100));
	add(call_of(CALL_FSYNC, 1, 10, 100, UNKNOWN, 0));
	add(call_of(CALL_FDATASYNC, 2, 11, 45, UNKNOWN, 0));
	add(call_of(CALL_FSYNC, 3, 110, 150, UNKNOWN, 0));
	write_back(12, 30, 0, PAGE);
	commit(9, BY_SUBMITTER, 2, 40);
	commit(1, BY_FSYNC, 60, 90);
	commit(0, BY_SEVERAL, 120, 140);
	end();
	EXPECT_ROW(1, 30, PAGE, 0, 0);
	EXPECT_ROW(2, 34, 0, 1, 18);
	EXPECT_ROW(3, 90, PAGE, 3, 60);
	EXPECT_ROW(4, 40, 0, 1, 20);
}

TEST(a_write_is_followed_through_a_renaming_and_gets_only_its_own_blocks)
{
	begin();
	struct file_call call = call_of(CALL_WRITE, 1, 0, 5, PAGE - 1, 2);
	call.file = 7;
	linker_note_name(made.linker, 7, 1);
	add(call);
	write_back(100, 120, 0, 256 * PAGE);
	end();
	EXPECT_ROW(1, 120, 2 * PAGE, 0, 0);
}

TEST(what_cannot_be_placed_or_was_forgotten_is_unknown)
{
	begin();
	add(call_of(CALL_WRITE, 1, 0, 5, 0, PAGE));
	add(call_of(CALL_WRITE, 1, 30, 35, 0, PAGE));
	add(call_of(CALL_WRITE, 1, 60, 65, 9 * PAGE, PAGE));
	write_back(10, 20, UNKNOWN, PAGE);
	write_back(40, 50, 0, PAGE);
	for (int64_t i = 0; i < MOST_DIRTY_WRITES; i++)
		add(call_of(CALL_WRITE, 1, 70, 70, (10 + i) * PAGE, 1));
	write_back(80, 90, 9 * PAGE, PAGE);
	add(call_of(CALL_FSYNC, 1, 100, 200, UNKNOWN, 0));
	for (int i = 0; i <= KEPT_TRANSFERS; i++)
		commit(1, BY_FSYNC, 110, 120);
	end();
	EXPECT_ROW(1, UNKNOWN, 0, 0, 0);
	EXPECT_ROW(2, 20, PAGE, 0, 0);
	EXPECT_ROW(3, UNKNOWN, 0, 0, 0);
	EXPECT_ROW(MOST_CALLS, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN);
}

LOOP_TEST(a_write_is_done_when_the_last_of_its_blocks_is_written_back, 20)
{
	enum {
		BLOCKS = 300,
		WRITES = 400
	};
	static bool is_dirty[WRITES + 1][BLOCKS];
	int64_t start_ns[WRITES + 1], done_ns[WRITES + 1], written_bytes = 0;
	uint64_t seed = _i;
	memset(is_dirty, 0, sizeof(is_dirty));
	begin();
	for (int64_t count = 0, now_ns = 0; count < WRITES; now_ns += 10) {
		int64_t from = random_below(&seed, BLOCKS * PAGE);
		int64_t size = 1 + random_below(&seed, MIN(BLOCKS * PAGE - from, PAGE << (_i % 8)));
		int64_t first = from / PAGE, last = (from + size - 1) / PAGE;
		if (random_below(&seed, 3)) {
			add(call_of(CALL_WRITE, 1, start_ns[++count] = now_ns, now_ns + 1, from,
				    size));
			memset(&is_dirty[count][first], true, last - first + 1);
			continue;
		}
		write_back(now_ns, now_ns + 5, first * PAGE, (last - first + 1) * PAGE);
		for (int64_t block = first; block <= last; block++) {
			bool was_dirty = false;
			for (int64_t id = 1; id <= count; id++) {
				if (TAKE_VALUE(is_dirty[id][block], false))
					was_dirty = (done_ns[id] = now_ns + 5);
			}
			written_bytes += was_dirty * PAGE;
		}
	}
	end();
	for (int id = 1; id <= WRITES; id++) {
		EXPECT_EQUAL(made.rows[id].effect.async_ns, memchr(is_dirty[id], true, BLOCKS) ?
								    UNKNOWN :
								    done_ns[id] - start_ns[id]);
		written_bytes -= MAX(made.rows[id].effect.written_bytes, 0);
	}
	EXPECT_EQUAL(written_bytes, 0);
}
