/* Waits on simulated disks, whose culprits are worked out by hand or tick by tick. */
#include "ledger/thread_ids.h"
#include "store/pipeline.h"
#include "support.h"

#define MAX_ROWS 600
#define MS NS_PER_MS

/* A thread's id is ten times its process's, or a little more. */
enum {
	DB = 1,
	DD,
	JBD2,
	CP,
	PROCESS_COUNT,
};

static struct {
	struct pipeline pipeline;
	struct batch batch;
	struct io_wait waits[MAX_ROWS + 1]; /* by wait_id */
	struct culprit culprits[MAX_ROWS + 1];
	int link_counts[MAX_ROWS + 1][2];
	int64_t count, unfollowed;
} made;

static struct error *ignore_requests(void *target, const struct ledger_row *rows, size_t count)
{
	(void)target, (void)rows, (void)count;
	return NULL;
}

static struct error *keep_row(void *target, const struct wait_row *row)
{
	(void)target;
	EXPECT_EQUAL(row->wait_id, ++made.count);
	made.waits[MIN(row->wait_id, MAX_ROWS)] = *row->wait;
	made.culprits[MIN(row->wait_id, MAX_ROWS)] = row->culprit;
	return NULL;
}

static struct error *keep_link(void *target, int64_t wait_id, int64_t io_id, bool is_awaited)
{
	(void)target, (void)io_id;
	made.link_counts[MIN(wait_id, MAX_ROWS)][is_awaited]++;
	return NULL;
}

/* Of 1 MiB on disk 1, in the file that has its process's id. It is issued at once. */
static struct request *add_io(uint32_t thread, enum io_type type, int64_t init_ns, int64_t end_ns)
{
	struct request request = request_blank();
	request.init_ns = request.issue_ns = init_ns;
	request.complete_ns = end_ns;
	request.state = known(end_ns) ? STATE_COMPLETE : STATE_UNFINISHED;
	request.io_type = type;
	request.size_bytes = type == IO_FLUSH ? 0 : MIB;
	request.disk = 1;
	request.origin = (struct origin){ thread / 10,
					  thread,
					  thread / 10,
					  thread / 10,
					  .attribution = BY_SUBMITTER,
					  .kind = KIND_DATA,
					  .io_mode = MODE_DIRECT };
	OK(vector_push(&made.batch.requests, request));
	return &made.batch.requests.items[made.batch.requests.count - 1];
}

static struct io_wait *add_wait(uint32_t thread, enum wait_reason reason, int64_t start_ns,
				int64_t end_ns)
{
	OK(vector_push(
		&made.batch.waits,
		(struct io_wait){ start_ns, end_ns, UNKNOWN, 1, UNKNOWN, thread / 10, thread,
				  .disk = 1, .tid = thread, .reason = reason,
				  .state = known(end_ns) ? WAIT_COMPLETE : WAIT_UNFINISHED }));
	return &made.batch.waits.items[made.batch.waits.count - 1];
}

static void add_lock_wait(uint32_t thread, uint32_t waker, int64_t start_ns, int64_t end_ns)
{
	struct io_wait *wait = add_wait(thread, REASON_LOCK, start_ns, end_ns);
	wait->traits = WAIT_ON_HOLDER;
	wait->waker = (struct waker){ waker / 10, waker, waker / 10, .tid = waker };
}

/* Each type of I/O first has the disk to itself, and takes idle_ns. */
static void begin(int64_t idle_ns)
{
	memset(&made, 0, sizeof(made));
	made.batch.horizon_ns = UNKNOWN;
	OK(pipeline_open_without_store(&made.pipeline, ignore_requests, NULL));
	OK(pipeline_send_waits(&made.pipeline, &(struct wait_sink){ NULL, keep_row, keep_link }));
	for (int type = IO_READ; type <= IO_DISCARD; type++)
		add_io(0, type, -type * NS_PER_S * 10, -type * NS_PER_S * 10 + idle_ns);
}

static void end(int64_t end_ns)
{
	OK(pipeline_add(&made.pipeline, &made.batch));
	OK(pipeline_finish(&made.pipeline, end_ns));
	made.unfollowed = wait_ledger_unfollowed(made.pipeline.waits);
	pipeline_close(&made.pipeline);
	batch_release(&made.batch);
}

/* dd queues them all at from_ns, and each takes 10 ms. */
static void add_bulk(enum io_type type, int64_t from_ns, int count)
{
	for (int i = 1; i <= count; i++)
		add_io(10 * DD, type, from_ns, from_ns + 10 * MS * i);
}

#define EXPECT_CULPRIT(wait_id, who, ns)                           \
	do {                                                       \
		EXPECT_EQUAL(made.culprits[wait_id].process, who); \
		EXPECT_EQUAL(made.culprits[wait_id].time_ns, ns);  \
	} while (0)

LOOP_TEST(on_a_disk_that_serves_in_turn_the_culprit_is_who_had_it_longest, 20)
{
	enum {
		COUNT = 200,
		TICKS = COUNT * 40
	};
	uint64_t seed = _i;
	uint8_t served[TICKS] = { 0 };
	int64_t free_from = 0, now = 0, ready[PROCESS_COUNT] = { 0 };
	begin(1);
	for (int i = 0; i < COUNT; i++) {
		uint32_t process = 1 + random_below(&seed, PROCESS_COUNT - 1);
		now += 1 + (int64_t)random_below(&seed, 8);
		int64_t from = MAX(now, free_from);
		free_from = from + 1 + (int64_t)random_below(&seed, 4 * process);
		memset(served + from, (int)process, free_from - from);
		add_io(10 * process, IO_READ, now, free_from);
		if (now < ready[process])
			continue;
		add_wait(10 * process, REASON_DIRECT_IO, now, free_from)->completion_ns = free_from;
		made.batch.waits.items[made.batch.waits.count - 1].completion_disk = 1;
		ready[process] = free_from;
	}
	end(TICKS);
	ck_assert_int_gt(made.count, 10);
	for (int id = 1; id <= made.count; id++) {
		int64_t ticks[PROCESS_COUNT] = { 0 }, longest = 0;
		for (int64_t tick = made.waits[id].start_ns; tick < made.waits[id].end_ns; tick++)
			ticks[served[tick]]++;
		for (int process = 1; process < PROCESS_COUNT; process++)
			longest = MAX(longest, ticks[process]);
		EXPECT_EQUAL(made.culprits[id].time_ns, longest);
		EXPECT_EQUAL(ticks[made.culprits[id].process], longest);
	}
}
END_TEST

TEST(a_neighbour_on_a_disk_that_serves_all_at_once_is_not_accused)
{
	begin(50 * MS);
	for (int64_t i = 0; i < 200; i++)
		add_io(10 * DD, IO_READ, i * MS, (i + 50) * MS);
	add_io(10 * DB, IO_READ, 100 * MS + 1, 150 * MS + 1);
	add_wait(10 * DB, REASON_DIRECT_IO, 100 * MS + 1, 150 * MS + 2);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DB, 50 * MS);
	EXPECT_EQUAL(made.culprits[1].relation, RELATION_SELF);
}
END_TEST

TEST(requests_that_overtake_a_slow_one_are_not_accused)
{
	begin(MS);
	add_io(10 * DB, IO_READ, 0, 500 * MS);
	for (int64_t i = 1; i < 499; i++)
		add_io(10 * DD, IO_READ, i * MS, (i + 1) * MS);
	add_wait(10 * DB, REASON_DIRECT_IO, 0, 500 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, 0, UNKNOWN);
	EXPECT_EQUAL(made.link_counts[1][true], 1);
}
END_TEST

TEST(a_commit_is_followed_through_its_kernel_thread)
{
	begin(MS);
	add_bulk(IO_WRITE, 0, 40);
	struct request *commit = add_io(10 * DB, IO_WRITE, 20 * MS, 401 * MS);
	commit->origin =
		(struct origin){ DB, 10 * DB, JBD2, .attribution = BY_FSYNC, .kind = KIND_JOURNAL };
	add_wait(10 * JBD2, REASON_JOURNAL_COMMIT, 20 * MS, 402 * MS);
	add_wait(10 * DB, REASON_JOURNAL_COMMIT, 19 * MS, 403 * MS)->waker =
		(struct waker){ JBD2, 10 * JBD2, .is_kernel_thread = true, .tid = 10 * JBD2 };
	end(NS_PER_S);
	EXPECT_CULPRIT(2, DD, 380 * MS);
	const struct culprit *culprit = &made.culprits[2];
	EXPECT_EQUAL(culprit->size_bytes, 38 * MIB);
	EXPECT_EQUAL(culprit->via, JBD2);
	EXPECT_EQUAL(culprit->thread, 10 * DD);
	EXPECT_EQUAL(culprit->file, DD);
	EXPECT_EQUAL(culprit->work, IO_WRITE);
	EXPECT_EQUAL(culprit->relation, RELATION_OTHER);
	EXPECT_EQUAL(made.link_counts[2][true], 1);
	EXPECT_EQUAL(made.link_counts[2][false], 38);
}
END_TEST

TEST(data_whose_owner_is_unknown_accuses_nobody_else)
{
	begin(MS);
	for (int64_t i = 1; i <= 10; i++)
		add_io(i <= 7 ? 0 : 10 * DD, IO_WRITE, 0, 10 * MS * i);
	add_io(10 * DB, IO_READ, 1, 101 * MS);
	add_wait(10 * DB, REASON_DIRECT_IO, 1, 101 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, 0, UNKNOWN);
}
END_TEST

TEST(a_worker_is_no_culprit_for_what_it_submits)
{
	begin(MS);
	add_io(10 * CP, IO_WRITE, 0, 100 * MS)->origin.is_workers = true;
	struct io_wait *wait = add_wait(10 * DB, REASON_JOURNAL_COMMIT, 0, 100 * MS);
	wait->completion_ns = 100 * MS;
	wait->completion_disk = 1;
	add_io(10 * DD, IO_READ, 1, 101 * MS);
	add_wait(10 * DD, REASON_DIRECT_IO, 1, 101 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DB, 100 * MS);
	EXPECT_CULPRIT(2, 0, UNKNOWN);
}
END_TEST

TEST(a_sibling_thread_is_a_culprit_apart)
{
	begin(MS);
	for (int64_t i = 1; i <= 10; i++)
		add_io(10 * DB + 1, IO_WRITE, 0, 10 * MS * i);
	add_io(10 * DB, IO_WRITE, 0, 101 * MS);
	add_wait(10 * DB, REASON_DIRECT_IO, 0, 101 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DB, 100 * MS);
	EXPECT_EQUAL(made.culprits[1].thread, 10 * DB + 1);
	EXPECT_EQUAL(made.culprits[1].relation, RELATION_SIBLING);
}
END_TEST

TEST(a_slow_flush_goes_to_those_who_filled_the_cache)
{
	begin(MS);
	add_bulk(IO_WRITE, 0, 9);
	add_io(10 * DB, IO_WRITE, 100 * MS, 101 * MS);
	add_io(10 * DB, IO_FLUSH, 102 * MS, 203 * MS);
	add_wait(10 * DB, REASON_FLUSH, 102 * MS, 203 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DD, 90 * MS);
}
END_TEST

TEST(a_thread_that_only_queued_for_a_lock_is_not_its_holder)
{
	begin(MS);
	add_lock_wait(10 * CP, 10 * DD, 0, 900 * MS);
	/* It was named from afar, and again once it ran. */
	made.batch.waits.items[0].thread++;
	add_lock_wait(10 * DB, 10 * CP, 100 * MS, 901 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(2, DD, 800 * MS);
	EXPECT_EQUAL(made.culprits[2].work, CULPRIT_LOCKED);
	EXPECT_EQUAL(made.culprits[2].file, DD);
	EXPECT_EQUAL(made.culprits[2].via, 0);
}
END_TEST

TEST(a_holder_that_was_itself_held_up_passes_the_blame_on)
{
	begin(MS);
	add_bulk(IO_WRITE, 0, 50);
	add_io(10 * CP, IO_WRITE, 1, 501 * MS);
	add_wait(10 * CP, REASON_DIRECT_IO, 1, 501 * MS);
	add_lock_wait(10 * DB, 10 * CP, 100 * MS, 502 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(2, DD, 400 * MS);
	EXPECT_EQUAL(made.culprits[2].via, CP);
}
END_TEST

TEST(a_workers_earlier_job_is_not_followed)
{
	begin(MS);
	add_bulk(IO_WRITE, 0, 50);
	struct io_wait *earlier = add_wait(10 * JBD2, REASON_QUEUE, 0, 500 * MS);
	earlier->work = 7;
	add_wait(10 * DB, REASON_OTHER, 0, 502 * MS)->waker =
		(struct waker){ JBD2, 10 * JBD2, .work = 9, .is_kernel_thread = true,
				.tid = 10 * JBD2 };
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DD, 500 * MS);
	EXPECT_CULPRIT(2, 0, UNKNOWN);
}
END_TEST

TEST(io_max_is_a_reason_with_no_culprit_but_its_holder_of_a_lock_is_one)
{
	begin(MS);
	add_io(10 * DD, IO_WRITE, 800 * MS, 801 * MS)->flags = 1 << FLAG_THROTTLED;
	add_wait(10 * DD, REASON_DIRECT_IO, 0, 801 * MS);
	add_lock_wait(10 * DB, 10 * DD, 100 * MS, 802 * MS);
	add_wait(10 * DD, REASON_DIRECT_IO, 803 * MS, UNKNOWN);
	end(NS_PER_S);
	EXPECT_EQUAL(made.waits[1].reason, REASON_IO_MAX);
	EXPECT_CULPRIT(1, 0, UNKNOWN);
	EXPECT_EQUAL(made.waits[2].reason, REASON_LOCK);
	EXPECT_CULPRIT(2, DD, 702 * MS);
	EXPECT_EQUAL(made.waits[3].reason, REASON_IO_MAX);
	EXPECT_EQUAL(made.waits[3].wait_ns, 197 * MS);
}
END_TEST

TEST(a_pause_for_dirty_data_goes_by_the_bytes_written_back)
{
	begin(MS);
	for (int64_t i = 1; i <= 10; i++) {
		struct request *io = add_io(i == 5 ? 10 * DB : 10 * DD, IO_WRITE, 0, 50 * MS * i);
		io->origin.io_mode = MODE_WRITEBACK;
		io->origin.attribution = BY_DIRTIER;
	}
	add_wait(10 * DB, REASON_DIRTY_THROTTLE, 510 * MS, 520 * MS);
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DD, 9 * MS);
	EXPECT_EQUAL(made.culprits[1].size_bytes, 0);
}
END_TEST

TEST(the_freezer_is_named_and_not_whoever_thaws)
{
	begin(MS);
	add_wait(10 * DD, REASON_LOCK, 0, 1)->traits = WAIT_WHILE_FREEZING | WAIT_ONLY_EVIDENCE;
	add_wait(10 * DB, REASON_FROZEN, 10 * MS, 510 * MS)->waker = (struct waker){ CP, 10 * CP };
	add_wait(10 * DB, REASON_FROZEN, 600 * MS, 700 * MS)->disk = 2;
	add_wait(10 * DB, REASON_FROZEN, 800 * MS, 900 * MS);
	end(NS_PER_S);
	EXPECT_EQUAL(made.count, 3);
	EXPECT_CULPRIT(3, 0, UNKNOWN);
	EXPECT_CULPRIT(1, DD, 500 * MS);
	EXPECT_EQUAL(made.culprits[1].work, CULPRIT_FROZE);
	EXPECT_CULPRIT(2, 0, UNKNOWN);
}
END_TEST

static void add_event_wait(uint8_t traits, int64_t start_ns, int64_t end_ns, bool by_completion)
{
	struct io_wait *wait = add_wait(10 * DB, REASON_DIRECT_IO, start_ns, end_ns);
	wait->traits = WAIT_FOR_EVENTS | traits;
	wait->completion_ns = by_completion ? end_ns : UNKNOWN;
	wait->completion_disk = by_completion;
}

TEST(a_sleep_for_events_counts_only_while_its_io_is_in_flight)
{
	begin(MS);
	/* Its readahead ends early, and a socket wakes it. */
	add_io(10 * DB, IO_READ, 0, MS);
	add_event_wait(0, 1, 100 * MS, false);
	/* It collects one I/O that another thread submits, and not an earlier one. */
	add_io(10 * DB + 1, IO_READ, 210 * MS, 220 * MS);
	add_io(10 * DB + 1, IO_READ, 480 * MS, 500 * MS);
	add_event_wait(0, 200 * MS, 500 * MS, true);
	/* It times out twice before its own ends, and then with nothing in flight. */
	add_io(10 * DB, IO_READ, 600 * MS, 850 * MS);
	for (int64_t start_ns = 600 * MS; start_ns < 800 * MS; start_ns += 100 * MS)
		add_event_wait(WAIT_TIMED_OUT, start_ns, start_ns + 99 * MS, false);
	add_event_wait(0, 800 * MS, 850 * MS, true);
	add_event_wait(WAIT_TIMED_OUT, 851 * MS, 951 * MS, false);
	end(NS_PER_S);
	EXPECT_EQUAL(made.count, 2);
	EXPECT_EQUAL(made.waits[1].wait_ns, 20 * MS);
	EXPECT_EQUAL(made.culprits[1].relation, RELATION_SELF);
	EXPECT_EQUAL(made.waits[2].wait_ns, 248 * MS);
}
END_TEST

TEST(of_two_that_suspend_volumes_only_the_one_that_resumes_is_named)
{
	begin(MS);
	for (uint32_t i = 0; i < 2; i++) {
		struct io_wait *wait =
			add_wait(i ? 10 * CP : 10 * DD, REASON_LOCK, i * MS, (i + 1) * MS);
		wait->traits = WAIT_WHILE_FREEZING | WAIT_ONLY_EVIDENCE;
		wait->disk = 0;
		wait = add_wait(10 * DB + i, REASON_FROZEN, 10 * MS, (20 + i) * MS);
		wait->disk = 0;
		wait->volume = 2 + i;
		wait->waker.process = i ? CP : DD;
	}
	end(NS_PER_S);
	EXPECT_CULPRIT(1, 0, UNKNOWN);
	EXPECT_CULPRIT(2, CP, 11 * MS);
}
END_TEST

TEST(a_thread_that_never_wakes_is_behind_the_oldest_request)
{
	begin(MS);
	add_io(10 * DD, IO_DISCARD, 0, UNKNOWN);
	add_io(10 * DB, IO_READ, 100 * MS, UNKNOWN);
	add_wait(10 * DB, REASON_DIRECT_IO, 100 * MS, UNKNOWN);
	end(NS_PER_S);
	EXPECT_EQUAL(made.waits[1].wait_ns, 900 * MS);
	EXPECT_EQUAL(made.culprits[1].process, DD);
	EXPECT_EQUAL(made.culprits[1].work, IO_DISCARD);
}
END_TEST

TEST(a_crowd_of_short_waits_leaves_enough_to_follow_a_long_one)
{
	enum {
		CROWD = 4000,
		IO_COUNT = 12000
	};
	begin(1);
	for (int64_t i = 0; i < IO_COUNT; i++) {
		add_io(10 * DD, IO_READ, i, i + CROWD);
		add_wait(10 * CP, REASON_QUEUE, i, i + CROWD);
	}
	add_bulk(IO_WRITE, MS, 20);
	add_wait(10 * DB, REASON_QUEUE, MS, 201 * MS);
	end(NS_PER_S);
	ck_assert_int_gt(made.unfollowed, IO_COUNT / 2);
	EXPECT_EQUAL(made.count, IO_COUNT + 1);
	EXPECT_CULPRIT(MAX_ROWS, DD, 200 * MS);
}
END_TEST

/* It wrote the file under one title, in a container, and waits for it under another. */
TEST(a_thread_and_a_file_are_the_same_under_another_name)
{
	begin(10 * MS);
	OK(vector_push(&made.batch.files, (struct file_name){ 70, DB }));
	struct request *request = add_io(10 * DB, IO_WRITE, 0, 10 * MS);
	request->origin.thread = FIRST_TITLE_ID + 1;
	request->origin.attribution = BY_DIRTIER;
	request->origin.submitter = JBD2;
	struct io_wait *wait = add_wait(10 * DB, REASON_WRITEBACK, 0, 10 * MS);
	wait->thread = FIRST_TITLE_ID + 2;
	wait->file = 70;
	end(NS_PER_S);
	EXPECT_CULPRIT(1, DB, 10 * MS);
	EXPECT_EQUAL(made.culprits[1].relation, RELATION_SELF);
}
