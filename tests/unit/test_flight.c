/* The flight recorder's window and snapshots, against a plain recording of the same requests. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "brute_force.h"
#include "flight/dump.h"
#include "flight/snapshot.h"
#include "recorder/control.h"
#include "stall_fixture.h"
#include "store/database.h"
#include "store/info_keys.h"
#include "store/pipeline.h"
#include "support.h"

#define BATCH_NS (100 * NS_PER_MS)
#define END_NS (20 * NS_PER_S)
#define KEEP_NS (5 * NS_PER_S)

static struct {
	request_list requests; /* by completion */
	struct window window;
	struct name_table names;
	struct batch batch;
	struct pipeline observer; /* as that of the metrics */
	int64_t observed_ns;
	int dump_fd;
	sqlite3 *db;
} fixture;

static int compare_completions(const void *a, const void *b)
{
	return COMPARE(((const struct request *)a)->complete_ns,
		       ((const struct request *)b)->complete_ns);
}

/* One in `slow_one_in` takes seconds, of which it may spend any part waiting to be issued. */
static void make_requests(uint64_t seed, int count, int slow_one_in)
{
	while (count--) {
		struct request request = request_blank();
		int64_t length_ns = random_below(
			&seed, random_below(&seed, slow_one_in) ? 30 * NS_PER_MS : 9 * NS_PER_S);
		request.init_ns = random_below(&seed, END_NS);
		request.issue_ns = request.init_ns + random_below(&seed, length_ns + 1);
		request.complete_ns = request.init_ns + length_ns;
		request.disk = 1 + random_below(&seed, 2);
		request.io_type = IO_READ + random_below(&seed, 2);
		request.offset_bytes = random_below(&seed, GIB) * 512;
		request.size_bytes = 4096 << random_below(&seed, 4);
		request.file_offset_bytes = random_below(&seed, GIB);
		request.origin.file = random_below(&seed, 3);
		request.error = !random_below(&seed, 50);
		if (!random_below(&seed, 100) && request.complete_ns <= END_NS) {
			request.state = STATE_PARTIAL;
			request.init_ns = UNKNOWN;
		}
		OK(vector_push(&fixture.requests, request));
	}
	vector_sort(&fixture.requests, compare_completions);
}

/* As a capture would yield it: the larger writes are merged. */
static struct request as_captured(struct request request)
{
	if (request.complete_ns > END_NS) {
		request.state = STATE_UNFINISHED;
		request.complete_ns = UNKNOWN;
		request.issue_ns = request.issue_ns > END_NS ? UNKNOWN : request.issue_ns;
	}
	struct part pieces[] = {
		{ { .file = 1 }, 512, request.offset_bytes, 7 },
		{ { .file = 2 }, request.size_bytes - 512, request.offset_bytes + 512, UNKNOWN }
	};
	if (request.io_type == IO_WRITE && request.size_bytes > 16384)
		OK(request_set_parts(&request, pieces, 2));
	return request;
}

static const struct device_name disks[] = { { 1, "sda", true, UNKNOWN }, { 2, "sdb", true, GIB } };
static const struct file_name files[] = { { 1, 1, "/a.log", "/" }, { 2, 2, "/b", "/" } };

static void fill_batch(struct batch *batch, int64_t now_ns)
{
	batch_clear(batch);
	batch->horizon_ns = now_ns;
	batch->counters.losses[LOSS_RING_FULL] = now_ns / NS_PER_S;
	for (int i = 0; i < 2 && now_ns == BATCH_NS; i++) {
		OK(vector_push(&batch->devices, disks[i]));
		OK(vector_push(&batch->files, files[i]));
	}
	if (now_ns % (4 * NS_PER_S) == 0)
		OK(vector_push(&batch->marks, (struct captured_mark){ now_ns, "tick" }));
	vector_for_each(request, &fixture.requests) {
		if (request->complete_ns <= now_ns - BATCH_NS || request_began_ns(request) > now_ns)
			continue;
		if (request->complete_ns <= now_ns || now_ns == END_NS)
			OK(vector_push(&batch->requests, as_captured(*request)));
		else if (request->issue_ns <= now_ns && known(request->init_ns))
			OK(vector_push(&batch->in_flight, *request));
	}
}

static void record(int64_t max_bytes, int64_t slow_ns)
{
	fixture.window.max_bytes = max_bytes;
	name_table_init(&fixture.names, (struct name_source){ 0 }, 0);
	for (int64_t now_ns = BATCH_NS; now_ns <= END_NS; now_ns += BATCH_NS) {
		fill_batch(&fixture.batch, now_ns);
		OK(name_table_take(&fixture.names, &fixture.batch));
		OK(window_add(&fixture.window, &fixture.batch));
		ck_assert_int_le(fixture.window.bytes, max_bytes);
		window_trim(&fixture.window, &fixture.batch, now_ns - KEEP_NS);
		if (!fixture.observer.ledger)
			continue;
		OK(pipeline_add(&fixture.observer, &fixture.batch));
		OK((now_ns == END_NS ? pipeline_finish : pipeline_follow)(&fixture.observer,
									  now_ns));
		fixture.observed_ns = fixture.observer.horizon_ns;
	}
	OK(dump_create(&fixture.window, &fixture.names, &fixture.batch,
		       (struct dump_facts){ END_NS - KEEP_NS, slow_ns, slow_ns },
		       &fixture.dump_fd));
}

/* A plain recording of the same requests, which brute force has checked. */
static void open_whole_trace(void)
{
	const char *path = scratch_path("whole.db");
	AUTO(store_close) struct store_writer *store = NULL;
	AUTO(ledger_free) struct ledger *ledger = NULL;
	OK(store_create(&(struct store_options){ path }, &store));
	struct ledger_sink sink = store_ledger_sink(store);
	OK(ledger_new(&sink, &ledger));
	for (int i = 0; i < 2; i++) {
		OK(store_put_device(store, &disks[i]));
		OK(store_put_file(store, &files[i]));
	}
	vector_for_each(request, &fixture.requests) {
		if (request_began_ns(request) > END_NS)
			continue;
		struct request captured = as_captured(*request);
		OK(ledger_add(ledger, &captured));
	}
	OK(ledger_finish(ledger, END_NS));
	OK(store_put_info_number(store, INFO_DURATION, END_NS));
	OK(store_finish(store));
	EXPECT_EQUAL(sqlite3_open(path, &fixture.db), SQLITE_OK);
	char fault[256];
	ck_assert_msg(brute_force_agrees(fixture.db, fault), "%s", fault);
}

PRINTF_LIKE(1) static int64_t number(const char *format, ...)
{
	char sql[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(sql, sizeof(sql), format, arguments);
	va_end(arguments);
	int64_t value;
	OK(database_number(fixture.db, sql, &value));
	return value;
}

static struct snapshot_result save_and_attach(int64_t max_bytes)
{
	struct snapshot_result result;
	const char *path = scratch_path("snapshot.db");
	OK(snapshot_save(fixture.dump_fd, &(struct store_options){ path }, max_bytes, NULL,
			 &result));
	AUTO_FREE char *sql = text_format("ATTACH '%s' AS s", path);
	OK(database_execute(fixture.db, sql));
	return result;
}

static void end(void)
{
	sqlite3_close(fixture.db);
	close(fixture.dump_fd);
	pipeline_close(&fixture.observer);
	window_free(&fixture.window);
	name_table_free(&fixture.names);
	batch_release(&fixture.batch);
	vector_free(&fixture.requests);
}

static int64_t busy_since(uint32_t disk, int64_t from_ns)
{
	int64_t busy_ns = 0, counted_from_ns = END_NS;
	for (size_t i = fixture.requests.count; i--;) {
		const struct request *request = &fixture.requests.items[i];
		int64_t init_ns = MAX(request->init_ns, from_ns);
		if (request->disk != disk || request->state == STATE_PARTIAL)
			continue;
		busy_ns += MAX(MIN(request->complete_ns, counted_from_ns) - init_ns, 0);
		counted_from_ns = MIN(counted_from_ns, init_ns);
	}
	return busy_ns;
}

#define PLAIN_COLUMNS \
	"disk, io_type, state, error, size_bytes, min_offset_bytes, path, file_offset_bytes, io_time_ns, queue_time_ns"
#define PAIRED "FROM main.disk_io w JOIN s.disk_io p ON p.io_id = w.io_id - %ld WHERE "

LOOP_TEST(a_snapshot_is_the_end_of_the_whole_trace, 12)
{
	bool is_tight = _i % 3 == 2, has_slow = _i % 2;
	make_requests(_i, 3000, has_slow ? 60 : INT32_MAX);
	record(is_tight ? 20 * KIB : GIB, UNKNOWN);
	open_whole_trace();
	struct snapshot_result result = save_and_attach(0);
	int64_t from_ns = END_NS - result.span_ns, whole_from_ns = fixture.window.whole_from_ns;
	EXPECT_EQUAL(result.span_ns < KEEP_NS, is_tight);
	EXPECT_EQUAL(!!strstr(result.shortfall, "--keep-memory"), is_tight);
	ck_assert_int_gt(result.io_count, 200);
	ck_assert_int_gt(whole_from_ns, has_slow ? 0 : END_NS - KEEP_NS - 2 * NS_PER_S);

	int64_t earlier =
		number("SELECT count(*) FROM main.disk_io WHERE complete_time_ns < %ld", from_ns);
	EXPECT_EQUAL(number("SELECT count(*) FROM main.disk_io"), earlier + result.io_count);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM (SELECT io_id - %ld, init_time_ns - %ld, " PLAIN_COLUMNS
		       " FROM main.disk_io_part WHERE io_id > %ld "
		       "EXCEPT SELECT io_id, init_time_ns, " PLAIN_COLUMNS " FROM s.disk_io_part)",
		       earlier, from_ns, earlier),
		0);
	EXPECT_EQUAL(
		number("SELECT count(*) " PAIRED
		       "w.init_time_ns >= %ld AND (w.qd_init, w.qd_complete, w.ibca, w.iacb, w.service_time_ns) IS NOT "
		       "(p.qd_init, p.qd_complete, p.ibca, p.iacb, p.service_time_ns)",
		       earlier, whole_from_ns),
		0);
	EXPECT_EQUAL(
		number("SELECT count(*) " PAIRED
		       "p.init_time_ns >= 0 AND (abs(w.busy_time_ns - p.busy_time_ns) <= 4) IS NOT 1",
		       earlier),
		0);
	EXPECT_EQUAL(number("SELECT sum(busy_time_ns) FROM s.disk_io"),
		     busy_since(1, from_ns) + busy_since(2, from_ns));
	/* What cannot be known is not guessed. */
	EXPECT_EQUAL(
		number("SELECT count(*) " PAIRED
		       "w.qd_init != p.qd_init OR w.iacb != p.iacb OR w.ibca != p.ibca OR "
		       "w.service_time_ns != p.service_time_ns OR w.seek_distance_bytes != p.seek_distance_bytes",
		       earlier),
		0);
	ck_assert_int_le(number("SELECT count(*) " PAIRED
				"w.issue_time_ns >= %ld AND p.seek_distance_bytes IS NULL",
				earlier, whole_from_ns),
			 2);
	int64_t cut_count = number(
		"SELECT count(*) FROM s.disk_io WHERE init_time_ns NOT NULL AND qd_init IS NULL");
	EXPECT_EQUAL(number("SELECT count(*) FROM s.trace_info WHERE key = 'note.overlaps'"),
		     cut_count > 0);
	if (has_slow)
		ck_assert_int_gt(
			is_tight ?
				cut_count :
				number("SELECT count(qd_init) FROM s.disk_io WHERE init_time_ns < 0"),
			0);
	else if (!is_tight)
		EXPECT_EQUAL(cut_count, 0);
	if (!is_tight) {
		EXPECT_EQUAL(number("SELECT sum(time_ns) FROM s.mark"), (1 + 5) * NS_PER_S);
		EXPECT_EQUAL(number("SELECT value FROM s.trace_info WHERE key = 'lost_ios'"), 6);
	}
	end();
}
END_TEST

LOOP_TEST(a_size_limit_keeps_the_latest_rows_or_those_around_the_slow_one, 2)
{
	int64_t slow_ns = _i ? END_NS - 4 * NS_PER_S : UNKNOWN, max_bytes = 300 * KIB;
	make_requests(_i, 40000, 5000);
	record(GIB, slow_ns);
	EXPECT_EQUAL(sqlite3_open(":memory:", &fixture.db), SQLITE_OK);
	struct snapshot_result result = save_and_attach(max_bytes);
	struct stat status;
	EXPECT_EQUAL(stat(scratch_path("snapshot.db"), &status), 0);
	ck_assert(status.st_size <= max_bytes && status.st_size > max_bytes / 2);
	ck_assert_ptr_nonnull(strstr(result.shortfall, "--max-size"));
	int64_t mark_ns = number("SELECT max(time_ns) FROM s.mark WHERE text = '%s'",
				 _i ? SLOW_IO_MARK : "tick");
	ck_assert(_i ? mark_ns > 0 && mark_ns < result.span_ns : mark_ns == result.span_ns);
	int64_t from_ns = (_i ? slow_ns : END_NS) - mark_ns, end_ns = from_ns + result.span_ns,
		expected = 0;
	vector_for_each(request, &fixture.requests)
		expected += request->complete_ns >= from_ns && request_began_ns(request) <= end_ns;
	EXPECT_EQUAL(result.io_count, expected);
	end();
}
END_TEST

/* A draining yields calls that ended just past its horizon too. */
TEST(a_call_that_ends_after_the_snapshot_is_unfinished)
{
	struct batch *batch = &fixture.batch;
	batch_clear(batch);
	batch->horizon_ns = 1000;
	for (int64_t end_ns = 1000; end_ns <= 1001; end_ns++)
		OK(vector_push(&batch->calls,
			       (struct file_call){ 900, end_ns, .cpu_ns = 30, .ready_ns = 20,
						   .result = 512, .type = CALL_READ }));
	fixture.window.max_bytes = GIB;
	name_table_init(&fixture.names, (struct name_source){ 0 }, 0);
	OK(window_add(&fixture.window, batch));
	OK(dump_create(&fixture.window, &fixture.names, batch,
		       (struct dump_facts){ 0, UNKNOWN, UNKNOWN, .file_io = true },
		       &fixture.dump_fd));
	EXPECT_EQUAL(sqlite3_open(":memory:", &fixture.db), SQLITE_OK);
	save_and_attach(0);
	const char *sql =
		"SELECT count(*) FROM s.file_io WHERE (state, size_bytes, cpu_time_ns, ready_time_ns) IS";
	EXPECT_EQUAL(number("%s ('complete', 512, 30, 20)", sql), 1);
	EXPECT_EQUAL(number("%s ('unfinished', NULL, NULL, NULL)", sql), 1);
	end();
}
END_TEST

/* An earlier snapshot at 10 s sees db's wait unfinished. */
static void record_stall(void)
{
	fixture.window.max_bytes = GIB;
	name_table_init(&fixture.names, (struct name_source){ 0 }, 0);
	for (int64_t now_ns = STALL_STEP_NS; now_ns <= STALL_END_NS; now_ns += STALL_STEP_NS) {
		fill_stall_batch(&fixture.batch, now_ns, now_ns % (10 * NS_PER_S) == 0);
		OK(name_table_take(&fixture.names, &fixture.batch));
		OK(window_add(&fixture.window, &fixture.batch));
		window_trim(&fixture.window, &fixture.batch, now_ns - KEEP_NS);
	}
	OK(dump_create(&fixture.window, &fixture.names, &fixture.batch,
		       (struct dump_facts){ STALL_END_NS - KEEP_NS, 19 * NS_PER_S, STALL_END_NS,
					    .is_slow_wait = true, .has_waits = true,
					    2 * NS_PER_MS },
		       &fixture.dump_fd));
}

TEST(a_wait_from_before_the_snapshot_has_its_culprit)
{
	record_stall();
	EXPECT_EQUAL(sqlite3_open(":memory:", &fixture.db), SQLITE_OK);
	EXPECT_EQUAL(save_and_attach(0).lost_waits, 7);
	static const char *const rows[] = {
		"'db (10)', 'complete', 'read', -13e9, 15e9, 1, 'schedule', 'hog (20)', 'hog (20)', '/bulk', 12e9",
		"'db (10)', 'summed', NULL, 2.5e9, 3e6, 6, NULL, NULL, NULL, NULL, NULL",
		"'late (30)', 'unfinished', 'frozen', 4e9, 1e9, 1, 'schedule', NULL, NULL, NULL, NULL",
	};
	EXPECT_EQUAL(number("SELECT count(*) FROM s.io_wait"), ARRAY_SIZE(rows));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		ck_assert_msg(
			number("SELECT count(*) FROM s.io_wait WHERE (process, state, reason, start_time_ns, wait_time_ns, "
			       "count, stack, culprit, culprit_thread, culprit_path, culprit_time_ns) IS (%s)",
			       rows[i]),
			"%s is missing", rows[i]);
	EXPECT_EQUAL(number("SELECT count(*) FROM s.io_wait_link JOIN s.disk_io USING (io_id)"), 1);
	EXPECT_EQUAL(number("SELECT count(*) FROM s.process WHERE name = 'bystander'"), 0);
	EXPECT_EQUAL(number("SELECT value FROM s.trace_info WHERE key = 'wait_threshold_ns'"),
		     2 * NS_PER_MS);
	EXPECT_EQUAL(number("SELECT time_ns FROM s.mark WHERE text = 'slow wait'"), 4 * NS_PER_S);
	end();
}

static struct error *repack(const struct io_wait *wait, struct batch *batch)
{
	AUTO_VECTOR byte_list bytes = { 0 };
	OK(pack_wait(&bytes, wait));
	return unpack_rows((struct unpacker){ bytes.items, bytes.items + bytes.count }, batch);
}

TEST(a_packed_wait_keeps_every_member_and_is_checked)
{
	struct io_wait wait;
	for (size_t i = 0; i < sizeof(wait); i++)
		((uint8_t *)&wait)[i] = 1 + i % 7;
	wait.start_ns = 100, wait.end_ns = 300, wait.wait_count = 9;
	wait.ticket = 0; /* resolved by then */
	wait.waker.is_kernel_thread = true;
	wait.state = WAIT_SUMMED;
	AUTO_BATCH struct batch batch = { 0 };
	OK(repack(&wait, &batch));
	EXPECT_EQUAL(memcmp(&wait, batch.waits.items,
			    offsetof(struct io_wait, waker.is_kernel_thread) + 1),
		     0);
	EXPECT_EQUAL(batch.waits.items->waker.tid, wait.waker.tid);
	EXPECT_EQUAL(memcmp(&wait.reason, &batch.waits.items->reason, 3), 0);
	FAILS(repack(&(struct io_wait){ .reason = REASON_COUNT }, &batch), "damaged");
	FAILS(repack(&(struct io_wait){ .state = WAIT_STATE_COUNT }, &batch), "damaged");
	FAILS(repack(&(struct io_wait){ .state = WAIT_UNFINISHED }, &batch), "damaged");
	FAILS(repack(&(struct io_wait){ .end_ns = UNKNOWN, .state = WAIT_SUMMED }, &batch),
	      "damaged");
	FAILS(repack(&(struct io_wait){ .end_ns = LATEST_NS + 1 }, &batch), "damaged");
}

LOOP_TEST(a_damaged_dump_gives_an_error_or_a_trace, 2)
{
	make_requests(1, 200, 20);
	if (_i)
		record_stall();
	else
		record(GIB, END_NS / 2);
	size_t size = lseek(fixture.dump_fd, 0, SEEK_END);
	AUTO_FREE uint8_t *bytes = malloc(size);
	uint64_t seed = 1;
	int refused = 0;
	const struct store_options target = { scratch_path("t.db"), true };
	for (int round = 0; round < 100; round++) {
		EXPECT_EQUAL(pread(fixture.dump_fd, bytes, size, 0), size);
		for (int i = 0; i < 4; i++)
			bytes[_i ? size - 1 - random_below(&seed, 500) :
				   (size_t)random_below(&seed, round % 4 ? size : 150)] =
				random_below(&seed, 256);
		AUTO_CLOSE int fd = memfd_create("damaged", MFD_ALLOW_SEALING);
		ck_assert_int_gt(
			write(fd, bytes, round % 10 ? size : 1 + random_below(&seed, size)), 0);
		struct snapshot_result result;
		FAILS(snapshot_save(fd, &target, 0, NULL, &result), "other than a window");
		EXPECT_EQUAL(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE), 0);
		struct error *error = snapshot_save(fd, &target, 0, NULL, &result);
		refused += !!error;
		error_free(error);
	}
	ck_assert_int_gt(refused, 50);
	end();
}
END_TEST

/* The recorder may be another user's. */
TEST(each_text_of_a_recorders_answer_has_an_end)
{
	int ends[2];
	EXPECT_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	struct recording_status status;
	memset(&status, 'x', sizeof(status));
	control_send_status(ends[0], &status);
	FAILS(control_receive_status(ends[1], &status), "xxx");
	ck_assert_ptr_nonnull(memchr(status.path, 0, sizeof(status.path)));
	ck_assert_ptr_nonnull(memchr(status.stop_reason, 0, sizeof(status.stop_reason)));
	ck_assert_ptr_nonnull(
		memchr(status.flight.last_result, 0, sizeof(status.flight.last_result)));
	ck_assert_ptr_nonnull(
		memchr(status.flight.blocked_reason, 0, sizeof(status.flight.blocked_reason)));
	ck_assert_ptr_nonnull(memchr(status.metrics_url, 0, sizeof(status.metrics_url)));
	close(ends[0]);
	close(ends[1]);
}
END_TEST

struct sums {
	int64_t count, size_bytes, busy_ns, qd_init;
};

static struct error *add_rows(void *target, const struct ledger_row *rows, size_t count)
{
	struct sums *sums = target;
	for (const struct ledger_row *row = rows; count--; row++) {
		EXPECT_EQUAL(name_table_device(&fixture.names, row->request->disk) &&
				     row->time_ns > fixture.observed_ns,
			     true);
		if (row->request->state == STATE_UNFINISHED)
			continue;
		sums->count++;
		sums->size_bytes += row->request->size_bytes;
		sums->busy_ns = sum_of_known(sums->busy_ns, row->derived.busy_ns);
		sums->qd_init = sum_of_known(sums->qd_init, row->derived.qd_init);
	}
	return NULL;
}

LOOP_TEST(an_observer_sees_each_finished_request_once, 2)
{
	struct sums sums = { 0 };
	make_requests(_i, 3000, _i ? 60 : INT32_MAX);
	OK(pipeline_open_without_store(&fixture.observer, add_rows, &sums));
	record(GIB, UNKNOWN);
	open_whole_trace();
	EXPECT_EQUAL(pipeline_waiting(&fixture.observer), 0);
	EXPECT_EQUAL(sums.count, number("SELECT count(complete_time_ns) FROM disk_io"));
	EXPECT_EQUAL(sums.size_bytes,
		     number("SELECT sum(size_bytes) FROM disk_io WHERE state != 'unfinished'"));
	ck_assert_int_le(sums.busy_ns, number("SELECT sum(busy_time_ns) FROM disk_io"));
	if (!_i) {
		EXPECT_EQUAL(
			sums.busy_ns,
			number("SELECT sum(busy_time_ns) FROM disk_io WHERE state != 'unfinished'"));
		EXPECT_EQUAL(
			sums.qd_init,
			number("SELECT sum(qd_init) FROM disk_io WHERE state != 'unfinished'"));
	}
	end();
}
END_TEST
