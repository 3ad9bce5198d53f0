#include "base/vector.h"
#include "brute_force.h"
#include "store/database.h"
#include "store/info_keys.h"
#include "store/writer.h"
#include "support.h"

struct fixture {
	const char *path;
	struct store_writer *store;
	struct ledger *ledger;
	struct ledger_sink store_sink;
	int corrections;
	sqlite3 *db;
};

static struct fixture fixture;

static struct error *count_correction(void *target, const struct stored_row *row,
				      const struct derived *corrected)
{
	fixture.corrections++;
	return fixture.store_sink.correct(target, row, corrected);
}

static void begin(void)
{
	fixture = (struct fixture){ .path = scratch_path("t.db") };
	OK(store_create(&(struct store_options){ .path = fixture.path }, &fixture.store));
	OK(store_put_device(fixture.store, &(struct device_name){ 1, "sda", true, UNKNOWN }));
	OK(store_put_device(fixture.store, &(struct device_name){ 2, "sdb", true, UNKNOWN }));
	struct ledger_sink sink = fixture.store_sink = store_ledger_sink(fixture.store);
	sink.correct = count_correction;
	OK(ledger_new(&sink, &fixture.ledger));
}

static void finish(int64_t end_ns)
{
	OK(ledger_finish(fixture.ledger, end_ns));
	OK(store_put_info_number(fixture.store, INFO_DURATION, end_ns));
	OK(store_finish(fixture.store));
	ledger_free(fixture.ledger);
	store_close(fixture.store);
	EXPECT_EQUAL(sqlite3_open(fixture.path, &fixture.db), SQLITE_OK);
}

static int64_t number(const char *sql)
{
	int64_t value;
	OK(database_number(fixture.db, sql, &value));
	return value;
}

static void check_and_close(void)
{
	char fault[256];
	ck_assert_msg(brute_force_agrees(fixture.db, fault), "%s", fault);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM (SELECT c.submitter, c.io_type, (SELECT path FROM file WHERE id = file), sum(count), "
		       "sum(merged), sum(timed), sum(size_bytes), sum(io_time_ns), "
		       "max(io_time_max_ns), sum(service_ns), sum(busy_ns) FROM file_total JOIN "
		       "named_context c ON c.context_id = context GROUP BY 1, 2, 3 EXCEPT SELECT submitter, "
		       "io_type, path, sum(count), sum(merged), count(io_time_ns), sum(size_bytes), "
		       "sum(io_time_ns), max(io_time_ns), sum(service_time_ns), sum(busy_time_ns) "
		       "FROM disk_io_part GROUP BY 1, 2, 3)"),
		0);
	sqlite3_close(fixture.db);
}

static struct request read_between(int64_t init_ns, int64_t complete_ns)
{
	struct request request = request_blank();
	request.disk = 1;
	request.io_type = IO_READ;
	request.init_ns = request.issue_ns = init_ns;
	request.complete_ns = complete_ns;
	request.offset_bytes = init_ns * 512;
	request.size_bytes = 4096;
	return request;
}

static void add(struct request request)
{
	OK(ledger_add(fixture.ledger, &request));
}

TEST(the_manuals_example_comes_out)
{
	begin();
	add(read_between(0, 10000));
	add(read_between(2000, 5000));
	add(read_between(4000, 8000));
	add(read_between(9000, 14000));
	finish(14000);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM disk_io WHERE (init_time_ns, service_time_ns, "
		       "busy_time_ns / 10, qd_init, qd_complete, ibcb, ibca, iacb, iaca) IN (VALUES "
		       "(0, 2000, 633, 0, 1, 0, 0, 2, 1), (2000, 3000, 133, 1, 2, 0, 1, 0, 1), "
		       "(4000, 3000, 183, 2, 1, 1, 1, 0, 0), (9000, 4000, 450, 1, 0, 1, 0, 0, 0))"),
		4);
	check_and_close();
}

TEST(impossible_times_are_refused)
{
	begin();
	struct request backwards = read_between(9, 5), stale = read_between(1, 5);
	FAILS(ledger_add(fixture.ledger, &backwards), "run backwards");
	OK(ledger_advance(fixture.ledger, 5));
	FAILS(ledger_add(fixture.ledger, &stale), "after later ones");
	finish(5);
	check_and_close();
}

/* Run 0 reports the stuck request, run 1 does not, and in run 2 its completion is lost. */
LOOP_TEST(a_stuck_request_holds_nothing_up, 3)
{
	enum {
		OTHERS = 40000
	};
	begin();
	struct request stuck = read_between(1, 10 * OTHERS + 100);
	for (int64_t i = 1; i <= OTHERS; i++) {
		add(read_between(10 * i, 10 * i + 15));
		if (i % 1000)
			continue;
		OK(ledger_report_in_flight(fixture.ledger, &stuck, _i != 1));
		ledger_settle_in_flight(fixture.ledger);
		OK(ledger_advance(fixture.ledger, 10 * i));
		ck_assert_int_le(ledger_waiting(fixture.ledger), 2);
	}
	if (_i != 2)
		add(stuck);
	finish(stuck.complete_ns);
	EXPECT_EQUAL(number("SELECT sum(ibca) FROM disk_io"), _i == 2 ? 0 : OTHERS);
	EXPECT_EQUAL(number("SELECT max(iacb) FROM disk_io"), _i == 2 ? 0 : OTHERS);
	EXPECT_EQUAL(fixture.corrections > 0, _i != 0);
	sqlite3_close(fixture.db);
}

TEST(a_request_whose_completion_was_missed_keeps_its_row)
{
	begin();
	struct request missed = read_between(1, UNKNOWN);
	missed.state = STATE_UNFINISHED;
	OK(ledger_report_in_flight(fixture.ledger, &missed, 1));
	add(read_between(10, 20));
	ledger_settle_in_flight(fixture.ledger);
	OK(ledger_advance(fixture.ledger, 30));
	missed.state = STATE_PARTIAL;
	add(missed);
	finish(40);
	EXPECT_EQUAL(number("SELECT issue_time_ns FROM disk_io WHERE state = 'partial'"), 1);
	EXPECT_EQUAL(number("SELECT qd_init FROM disk_io WHERE state = 'complete'"), 0);
	check_and_close();
}

static struct request random_request(uint64_t *seed, int64_t span, int64_t tick_ns, int64_t serial)
{
	int64_t init = random_below(seed, span);
	int64_t length = random_below(seed, random_below(seed, 200) ? 12 : span);
	struct request request = read_between(init * tick_ns, (init + length) * tick_ns);
	request.issue_ns += random_below(seed, length + 1) * tick_ns;
	request.offset_bytes = serial * 7919 % 100003 * 512;
	request.disk = random_below(seed, 50) ? 1 + !random_below(seed, 4) : 0;
	request.io_type = IO_READ + random_below(seed, 3);
	request.origin.file = 1 + random_below(seed, 3);
	if (init + length > span) {
		request.state = STATE_UNFINISHED;
		request.complete_ns = UNKNOWN;
		request.issue_ns = request.issue_ns > span * tick_ns ? UNKNOWN : request.issue_ns;
	} else if (!random_below(seed, 30)) {
		request.state = STATE_PARTIAL;
		*(random_below(seed, 2) ? &request.init_ns : &request.complete_ns) = UNKNOWN;
	}
	return request;
}

static void add_maybe_divided(uint64_t *seed, struct request request)
{
	struct part pieces[] = {
		{ { .file = 1 }, 512, 0, 0 },
		{ { .file = 2 }, 1024, 512, 0 },
		{ { .file = 3 }, 2560, 1536, 0 },
	};
	if (!random_below(seed, 5))
		OK(request_set_parts(&request, pieces, ARRAY_SIZE(pieces)));
	add(request);
}

/* Coarse ticks make ties. Some requests are reported in flight, some lost, and many come late. */
LOOP_TEST(streamed_columns_equal_brute_force, 60)
{
	uint64_t seed = _i;
	size_t count = _i ? 1 + random_below(&seed, 1500) : 45000;
	int64_t span = _i ? 1 + random_below(&seed, 2 * count) : 60000;
	int64_t tick_ns = (int64_t[]){ 1, 997, 3000000001 }[_i % 3];
	AUTO_VECTOR VECTOR(struct request) requests = { 0 };
	for (size_t i = 0; i < count; i++)
		OK(vector_push(&requests, random_request(&seed, span, tick_ns, i)));
	begin();
	for (uint32_t file = 1; file <= 3; file++)
		OK(store_put_file(fixture.store, &(struct file_name){ file, file, &"/abc"[file] }));

	int64_t added = 0;
	for (int64_t before_ns = -1, now_ns; before_ns < span * tick_ns; before_ns = now_ns) {
		now_ns = before_ns + (1 + random_below(&seed, span / 20 + 1)) * tick_ns;
		now_ns = MIN(now_ns, span * tick_ns);
		for (size_t i = 0; i < count; i++) {
			const struct request *request = &requests.items[i];
			int64_t time_ns = request->state == STATE_UNFINISHED ?
						  INT64_MAX :
						  request_time_ns(request);
			if (i % 3 && request->issue_ns <= now_ns && request->init_ns <= now_ns &&
			    time_ns > now_ns)
				OK(ledger_report_in_flight(fixture.ledger, request, 1));
			if (i % 41 != 40 && time_ns > before_ns && time_ns <= now_ns) {
				add_maybe_divided(&seed, *request);
				added++;
			}
		}
		ledger_settle_in_flight(fixture.ledger);
		OK(ledger_advance(fixture.ledger, now_ns - random_below(&seed, 8) * tick_ns));
	}
	vector_for_each(request, &requests) {
		if (request->state == STATE_UNFINISHED) {
			add(*request);
			added++;
		}
	}
	finish(span * tick_ns);
	EXPECT_EQUAL(number("SELECT count(*) FROM disk_io"), added);
	check_and_close();
}
