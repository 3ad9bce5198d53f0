/* Calls and requests whose links are worked out by hand, or block by block. */
#include "ledger/correlator.h"
#include "ledger/dirty_writes.h"
#include "support.h"

#define MAX_CALLS 2000
#define PAGE INT64_C(4096)

static struct {
	struct correlator *correlator;
	struct call_row rows[MAX_CALLS + 1]; /* by call_id */
	struct call_link last_links[MAX_CALLS + 1];
	int64_t last_io_id;
} made;

static struct error *keep_row(void *target, const struct call_row *row)
{
	(void)target;
	made.rows[MIN(row->call_id, MAX_CALLS)] = *row;
	return NULL;
}

static struct error *amend_row(void *target, int64_t call_id, const struct call_effect *effect)
{
	(void)target;
	if (call_id < MAX_CALLS)
		made.rows[call_id].effect = *effect;
	return NULL;
}

static struct error *keep_link(void *target, const struct call_link *link)
{
	(void)target;
	made.last_links[MIN(link->call_id, MAX_CALLS)] = *link;
	return NULL;
}

static void begin(void)
{
	memset(&made, 0, sizeof(made));
	OK(correlator_new(&(struct call_sink){ NULL, keep_row, amend_row, keep_link },
			  &made.correlator));
}

static void end(void)
{
	OK(correlator_finish(made.correlator, INT32_MAX));
	correlator_free(TAKE(made.correlator));
}

/* Of file 1 on disk 1. A thread is its own process. */
static struct file_call call_of(enum call_type type, uint32_t thread, int64_t start_ns,
				int64_t end_ns, int64_t offset_bytes, int64_t size_bytes)
{
	return (struct file_call){ start_ns,
				   end_ns,
				   .file_offset_bytes = offset_bytes,
				   .requested_bytes = size_bytes,
				   .result = size_bytes,
				   .process = thread,
				   .thread = thread,
				   .file = 1,
				   .disk = 1,
				   .type = type,
				   .io_mode = MODE_BUFFERED };
}

static void add(struct file_call call)
{
	OK(correlator_add(made.correlator, &call, 1));
}

static void complete(enum io_type type, struct origin origin, int64_t init_ns, int64_t complete_ns,
		     int64_t file_offset_bytes, int64_t size_bytes)
{
	struct request request = { init_ns,
				   init_ns,
				   complete_ns,
				   .size_bytes = size_bytes,
				   .file_offset_bytes = file_offset_bytes,
				   .volume_ns = UNKNOWN,
				   .origin = origin,
				   .disk = 1,
				   .io_type = type };
	OK(correlator_take_rows(made.correlator,
				&(struct ledger_row){ ++made.last_io_id, complete_ns, &request },
				1));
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

#define EXPECT_ROW(id, async, disk_bytes, waited, disk_time)                                       \
	do {                                                                                       \
		const struct call_row *row = &made.rows[id];                                       \
		EXPECT_EQUAL(row->effect.async_ns, async);                                         \
		EXPECT_EQUAL(                                                                      \
			sum_of_known(row->effect.disk_read_bytes, row->effect.disk_written_bytes), \
			disk_bytes);                                                               \
		EXPECT_EQUAL(row->waited_count, waited);                                           \
		EXPECT_EQUAL(row->disk_ns, disk_time);                                             \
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
	OK(correlator_add(made.correlator, calls, ARRAY_SIZE(calls)));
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

static void fetch(uint32_t thread, int64_t init_ns, int64_t complete_ns, int64_t offset,
		  int64_t size)
{
	complete(IO_READ, data_by(thread, BY_SUBMITTER, MODE_READAHEAD), init_ns, complete_ns,
		 offset, size);
}

static void add_sleeping(struct file_call call)
{
	call.slept_for_io = true;
	add(call);
}

LOOP_TEST(a_byte_from_the_disk_is_a_miss_for_the_first_read_of_it, 20)
{
	enum {
		FILE_BYTES = 100 * PAGE
	};
	static bool is_unread[FILE_BYTES];
	int64_t hit_bytes[600];
	uint64_t seed = _i;
	memset(is_unread, 0, sizeof(is_unread));
	begin();
	for (int64_t id = 1, now_ns = 0; id < (int64_t)ARRAY_SIZE(hit_bytes); now_ns += 10) {
		int64_t from = random_below(&seed, FILE_BYTES);
		int64_t size = 1 + random_below(&seed, MIN(FILE_BYTES - from, 100 << (_i % 12)));
		int choice = random_below(&seed, 8);
		if (!choice) {
			from -= from % PAGE;
			size = PAGE *
			       (1 + random_below(&seed, MIN((FILE_BYTES - from) / PAGE, 40)));
			fetch(1, now_ns, now_ns + 5, from, size);
			memset(is_unread + from, true, size);
			continue;
		}
		add(call_of(choice == 1 ? CALL_WRITE : CALL_READ, 1, now_ns, now_ns + 1, from,
			    size));
		int64_t cached_bytes = 0;
		for (int64_t at = from; at < from + size; at++)
			cached_bytes += !TAKE_VALUE(is_unread[at], false);
		hit_bytes[id++] = choice == 1 ? UNKNOWN : cached_bytes;
	}
	end();
	for (size_t id = 1; id < ARRAY_SIZE(hit_bytes); id++)
		EXPECT_EQUAL(made.rows[id].hit_bytes, hit_bytes[id]);
}

TEST(anothers_readahead_is_a_miss_only_for_one_who_was_reading_already)
{
	const int64_t hit_pages[] = { 1, 0, 0, 0, 1, 1, 0, UNKNOWN, 1 };
	begin();
	add(call_of(CALL_READ, 1, 0, 1, 99 * PAGE, PAGE));
	add_sleeping(call_of(CALL_READ, 2, 10, 30, 0, PAGE));
	/* It asks for the same page while that is in flight. */
	add_sleeping(call_of(CALL_READ, 3, 15, 31, 0, PAGE));
	add(call_of(CALL_READ, 1, 40, 41, PAGE, PAGE));
	add(call_of(CALL_READ, 2, 42, 43, PAGE, PAGE));
	add(call_of(CALL_READ, 4, 44, 45, 2 * PAGE, PAGE));
	add(call_of(CALL_READ, 2, 46, 47, 2 * PAGE, PAGE));
	/* This one warms the cache, and reads nothing. */
	add(call_of(CALL_OPEN, 5, 50, 51, UNKNOWN, 0));
	add(call_of(CALL_READ, 1, 70, 71, 50 * PAGE, PAGE));
	fetch(2, 11, 25, 0, 4 * PAGE);
	fetch(5, 55, 60, 50 * PAGE, PAGE);
	end();
	for (size_t i = 0; i < ARRAY_SIZE(hit_pages); i++)
		EXPECT_EQUAL(made.rows[i + 1].hit_bytes,
			     known(hit_pages[i]) ? hit_pages[i] * PAGE : UNKNOWN);
}

TEST(an_unknown_offset_leaves_hits_and_waits_unknown)
{
	begin();
	add(call_of(CALL_READ, 1, 0, 1, UNKNOWN, PAGE));
	add_sleeping(call_of(CALL_READ, 1, 10, 30, UNKNOWN, PAGE));
	add(call_of(CALL_READ, 1, 40, 41, 0, PAGE));
	add(call_of(CALL_READ, 2, 50, 70, 0, PAGE));
	add_sleeping(call_of(CALL_READ, 3, 51, 71, 0, PAGE));
	struct file_call append = call_of(CALL_WRITE, 1, 80, 100, UNKNOWN, PAGE);
	append.is_synchronous = true;
	add(append);
	fetch(1, 11, 25, 0, 4 * PAGE);
	fetch(2, 55, 60, UNKNOWN, PAGE);
	write_back(85, 95, 0, PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].hit_bytes, PAGE);
	for (int id = 2; id <= 5; id++)
		EXPECT_EQUAL(made.rows[id].hit_bytes, UNKNOWN);
	EXPECT_ROW(2, 20, 4 * PAGE, UNKNOWN, UNKNOWN);
	EXPECT_EQUAL(made.last_links[2].waited, ANSWER_UNKNOWN);
	EXPECT_ROW(4, 20, PAGE, 0, 0);
	EXPECT_ROW(5, 20, 0, UNKNOWN, UNKNOWN);
	EXPECT_ROW(6, UNKNOWN, 0, UNKNOWN, UNKNOWN);
}

TEST(the_disk_gets_no_more_time_than_the_thread_slept)
{
	begin();
	struct file_call call = call_of(CALL_FSYNC, 1, 0, 295, UNKNOWN, 0);
	call.cpu_ns = 48;
	call.ready_ns = 140;
	add(call);
	write_back(10, 287, 0, PAGE);
	end();
	EXPECT_ROW(1, 295, 0, 1, 295 - 48 - 140);
}

TEST(a_write_that_is_deleted_or_missing_from_a_sync_caused_nothing)
{
	begin();
	for (int file = 1; file <= 3; file++) {
		struct file_call call = call_of(CALL_WRITE, 1, file, file, 0, PAGE);
		call.file = file;
		add(call);
	}
	add(call_of(CALL_WRITE, 1, 4, 5, PAGE, 2 * PAGE));
	add(call_of(CALL_WRITE, 1, 6, 7, 9 * PAGE, PAGE));
	add(call_of(CALL_FSYNC, 1, 10, 30, UNKNOWN, 0));
	correlator_note_deletion(made.correlator, 2);
	write_back(15, 20, PAGE, PAGE);
	write_back(40, 50, 9 * PAGE, PAGE);
	end();
	const int64_t written_bytes[] = { 0, 0, UNKNOWN, PAGE, UNKNOWN };
	for (int id = 1; id <= 5; id++) {
		EXPECT_EQUAL(made.rows[id].effect.disk_written_bytes, written_bytes[id - 1]);
		EXPECT_EQUAL(made.rows[id].effect.async_ns, id == 4 ? 16 : UNKNOWN);
	}
}

TEST(a_write_that_may_have_gone_unseen_stays_unknown)
{
	begin();
	add(call_of(CALL_WRITE, 1, 0, 5, 0, PAGE));
	add(call_of(CALL_FSYNC, 1, 10, 30, UNKNOWN, 0));
	complete(IO_WRITE, (struct origin){ 0 }, 15, 20, UNKNOWN, PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].effect.disk_written_bytes, UNKNOWN);
}

/* The correlator is not told of the truncations. */
LOOP_TEST(a_log_that_is_truncated_links_just_the_writes_that_are_left, 20)
{
	enum {
		WRITES = 300
	};
	uint64_t seed = _i;
	int64_t size_bytes = 0, first_left_id = 1, written_bytes = 0;
	begin();
	for (int64_t id = 1; id <= WRITES; id++) {
		if (!random_below(&seed, 40)) {
			size_bytes = 0;
			first_left_id = id;
		}
		int64_t size = 1 + random_below(&seed, 50 << (_i % 10));
		add(call_of(CALL_WRITE, 1, id, id, size_bytes, size));
		size_bytes += size;
	}
	add(call_of(CALL_FSYNC, 1, 1000, 1100, UNKNOWN, 0));
	write_back(1010, 1020, 0, roundup(size_bytes, PAGE));
	end();
	for (int id = 1; id <= WRITES; id++) {
		EXPECT_EQUAL(made.last_links[id].caused, id >= first_left_id);
		EXPECT_EQUAL(made.rows[id].effect.async_ns,
			     id >= first_left_id ? 1020 - id : UNKNOWN);
		written_bytes += made.rows[id].effect.disk_written_bytes;
	}
	EXPECT_EQUAL(written_bytes, roundup(size_bytes, PAGE));
}

TEST(small_writes_in_any_order_share_their_block)
{
	begin();
	for (int id = 1; id <= 4; id++)
		add(call_of(CALL_WRITE, 1, id, id, PAGE + id * 3 % 4 * KIB, KIB));
	write_back(10, 20, PAGE, PAGE);
	end();
	for (int id = 1; id <= 4; id++)
		EXPECT_ROW(id, 20 - id, KIB, 0, 0);
}

TEST(a_fault_is_not_linked_to_anothers_read_of_unknown_bytes)
{
	begin();
	add(call_of(CALL_FAULT, 1, UNKNOWN, 50, 0, PAGE));
	add(call_of(CALL_FAULT, 3, UNKNOWN, 60, 9 * PAGE, PAGE));
	complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_READAHEAD), 5, 20, UNKNOWN, PAGE);
	complete(IO_READ, data_by(2, BY_SUBMITTER, MODE_READAHEAD), 30, 40, UNKNOWN, 4 * PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].effect.disk_read_bytes, PAGE);
	EXPECT_EQUAL(made.rows[1].waited_count, UNKNOWN);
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

/* Thread 1 submits it, and spends 2 ns on that. */
static struct file_call operation_of(enum call_type type, enum io_mode mode, int64_t start_ns,
				     int64_t end_ns, int64_t offset_bytes)
{
	struct file_call call = call_of(type, 1, start_ns, end_ns, offset_bytes, PAGE);
	call.interface = VIA_IO_URING;
	call.io_mode = mode;
	call.issuer = 1;
	call.issued_for_ns = 2;
	return call;
}

TEST(operations_in_flight_together_each_get_their_own_bytes)
{
	const int64_t pages[] = { 0, 1, 9, 9 };
	begin();
	for (int i = 0; i < 4; i++)
		add(operation_of(CALL_READ, MODE_DIRECT, 10 * i, 100 + i, pages[i] * PAGE));
	struct origin direct = data_by(1, BY_SUBMITTER, MODE_DIRECT);
	complete(IO_READ, direct, 21, 70, 9 * PAGE, PAGE);
	complete(IO_READ, direct, 31, 80, 9 * PAGE, PAGE);
	complete(IO_READ, direct, 1, 90, 0, 2 * PAGE);
	complete(IO_READ, data_by(2, BY_SUBMITTER, MODE_DIRECT), 41, 95, 0, 2 * PAGE);
	end();
	for (int id = 1; id <= 4; id++) {
		EXPECT_ROW(id, 109 - 9 * id, PAGE, 1, UNKNOWN);
		EXPECT_EQUAL(made.rows[id].hit_bytes, 0);
		EXPECT_EQUAL(made.last_links[id].io_id == 3, id <= 2);
	}
}

TEST(an_operation_on_a_volume_does_not_take_the_request_of_its_twin)
{
	begin();
	for (int i = 0; i < 2; i++) {
		struct file_call call = operation_of(CALL_READ, MODE_DIRECT, 10 * i, 100 + i, 0);
		call.volume = TAKE_VALUE(call.disk, 0);
		add(call);
	}
	for (int i = 0; i < 2; i++)
		complete(IO_READ, data_by(1, BY_SUBMITTER, MODE_DIRECT), 10 * i + 1, 70 + i, 0,
			 PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].effect.disk_read_bytes, PAGE);
	EXPECT_EQUAL(made.rows[2].effect.disk_read_bytes, PAGE);
}

TEST(an_operation_merged_into_a_request_with_no_offset_is_unknown)
{
	begin();
	add(operation_of(CALL_WRITE, MODE_DIRECT, 0, 100, 0));
	add(operation_of(CALL_WRITE, MODE_DIRECT, 10, 101, PAGE));
	complete(IO_WRITE, data_by(1, BY_SUBMITTER, MODE_DIRECT), 1, 90, UNKNOWN, 2 * PAGE);
	end();
	EXPECT_ROW(1, 100, PAGE, 1, UNKNOWN);
	EXPECT_ROW(2, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN);
}

TEST(an_operation_does_not_take_the_readahead_of_the_next)
{
	begin();
	add(operation_of(CALL_READ, MODE_BUFFERED, 0, 100, 0));
	struct file_call next = operation_of(CALL_READ, MODE_BUFFERED, 10, 13, 50 * PAGE);
	next.queued_read_bytes = 8 * PAGE;
	add(next);
	add(operation_of(CALL_READ, MODE_BUFFERED, 20, 101, 60 * PAGE));
	fetch(1, 11, 80, 60 * PAGE, 8 * PAGE);
	fetch(1, 1, 90, 0, PAGE);
	end();
	EXPECT_ROW(1, 70, 8 * PAGE, 0, UNKNOWN);
	EXPECT_ROW(2, 100, PAGE, 1, UNKNOWN);
	EXPECT_ROW(3, 81, 0, 1, UNKNOWN);
	for (int id = 1; id <= 3; id++)
		EXPECT_EQUAL(made.rows[id].cache_hit, id == 1);
}

TEST(a_write_whose_completion_comes_after_a_syncs_keeps_its_data)
{
	begin();
	add(operation_of(CALL_WRITE, MODE_BUFFERED, 0, 60, 0));
	add(call_of(CALL_FSYNC, 1, 10, 50, UNKNOWN, 0));
	complete(IO_WRITE, data_by(1, BY_DIRTIER, MODE_WRITEBACK), 20, 40, 0, PAGE);
	end();
	EXPECT_ROW(1, 40, 0, 1, 20);
	EXPECT_ROW(2, 60, PAGE, 0, UNKNOWN);
}

TEST(a_sync_of_a_range_says_nothing_of_the_other_writes)
{
	begin();
	add(call_of(CALL_WRITE, 1, 0, 5, 0, PAGE));
	struct file_call sync = call_of(CALL_MSYNC, 1, 10, 50, 8 * PAGE, PAGE);
	sync.result = 0;
	add(sync);
	write_back(12, 30, 20 * PAGE, PAGE);
	write_back(30, 40, 8 * PAGE, PAGE);
	end();
	EXPECT_EQUAL(made.rows[1].effect.disk_written_bytes, UNKNOWN);
	EXPECT_ROW(2, 40, 0, 1, 10);
}

TEST(a_write_is_followed_through_a_renaming_and_gets_only_its_own_blocks)
{
	begin();
	struct file_call call = call_of(CALL_WRITE, 1, 0, 5, PAGE - 1, 2);
	call.file = 7;
	correlator_note_name(made.correlator, 7, 1);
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
	for (int64_t i = 0; i < MAX_DIRTY_WRITES; i++)
		add(call_of(CALL_WRITE, 1, 70, 70, (10 + i) * PAGE, 1));
	write_back(80, 90, 9 * PAGE, PAGE);
	add(call_of(CALL_FSYNC, 1, 100, 200, UNKNOWN, 0));
	for (int i = 0; i <= KEPT_EXTENT_IOS; i++)
		commit(1, BY_FSYNC, 110, 120);
	end();
	EXPECT_ROW(1, UNKNOWN, 0, 0, 0);
	EXPECT_ROW(2, 20, PAGE, 0, 0);
	EXPECT_ROW(3, UNKNOWN, 0, 0, 0);
	EXPECT_ROW(MAX_CALLS, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN);
}

LOOP_TEST(a_block_goes_to_its_last_write_which_is_done_when_all_of_its_blocks_are, 20)
{
	enum {
		BLOCKS = 300,
		WRITES = 400
	};
	static bool is_dirty[WRITES + 1][BLOCKS];
	int64_t start_ns[WRITES + 1], done_ns[WRITES + 1], written_bytes[WRITES + 1] = { 0 };
	uint64_t seed = _i;
	memset(is_dirty, 0, sizeof(is_dirty));
	begin();
	for (int64_t count = 0, now_ns = 0; count < WRITES; now_ns += 10) {
		int64_t first = random_below(&seed, BLOCKS);
		int64_t blocks = 1 + random_below(&seed, MIN(BLOCKS - first, 1 << (_i % 8)));
		if (random_below(&seed, 3)) {
			add(call_of(CALL_WRITE, 1, start_ns[++count] = now_ns, now_ns + 1,
				    first * PAGE, blocks * PAGE - random_below(&seed, PAGE)));
			memset(&is_dirty[count][first], true, blocks);
			continue;
		}
		write_back(now_ns, now_ns + 5, first * PAGE, blocks * PAGE);
		for (int64_t block = first; block < first + blocks; block++) {
			bool is_taken = false;
			for (int64_t id = count; id; id--) {
				if (!TAKE_VALUE(is_dirty[id][block], false) ||
				    TAKE_VALUE(is_taken, true))
					continue;
				done_ns[id] = now_ns + 5;
				written_bytes[id] += PAGE;
			}
		}
	}
	end();
	for (int id = 1; id <= WRITES; id++) {
		bool is_pending = memchr(is_dirty[id], true, BLOCKS);
		EXPECT_EQUAL(made.rows[id].effect.async_ns, is_pending || !written_bytes[id] ?
								    UNKNOWN :
								    done_ns[id] - start_ns[id]);
		EXPECT_EQUAL(made.rows[id].effect.disk_written_bytes,
			     is_pending && !written_bytes[id] ? UNKNOWN : written_bytes[id]);
	}
}
