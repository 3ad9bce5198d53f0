/* The intervals of top against brute force, and its lines from one interval to the next. */
#include "stall_fixture.h"
#include "support.h"
#include "top/interval_builder.h"
#include "top/lines.h"
#include "top/view_state.h"

#define TICK_NS NS_PER_MS
#define TICKS 6000
#define REQUESTS 900
#define PROCESSES 3

static struct request requests[REQUESTS];
static VECTOR(struct interval *) intervals;

static void keep_interval(void *target, struct interval *interval)
{
	(void)target;
	OK(vector_push(&intervals, interval));
}

static void free_intervals(void)
{
	vector_for_each(interval, &intervals)
		interval_free(*interval);
	vector_free(&intervals);
}

/* Most are quick, some cross an interval's end, and a few are stuck for several intervals. */
static void make_requests(uint64_t seed)
{
	for (int i = 0; i < REQUESTS; i++) {
		struct request *request = &requests[i];
		*request = request_blank();
		int64_t longest = i % 300 == 0 ? 2000 : i % 20 == 0 ? 150 : 8;
		request->issue_ns = request->init_ns = random_below(&seed, TICKS) * TICK_NS;
		request->complete_ns =
			request->init_ns +
			(1 + longest / 2 + random_below(&seed, longest / 2)) * TICK_NS;
		request->offset_bytes = i * 4096;
		request->size_bytes = 4096;
		request->disk = 1;
		request->io_type = i % 7 ? IO_READ : IO_FLUSH;
		request->state = STATE_COMPLETE;
		request->origin.process = request->origin.file = 1 + random_below(&seed, PROCESSES);
	}
}

/* As a capture does: the rings are drained a little after the slow requests are looked for. */
static void fill_batch(struct batch *batch, int64_t drained_ns, int64_t horizon_ns)
{
	batch->requests.count = batch->in_flight.count = 0;
	batch->horizon_ns = horizon_ns;
	for (const struct request *request = requests; request < requests + REQUESTS; request++) {
		struct request open = *request;
		open.complete_ns = UNKNOWN;
		open.state = STATE_UNFINISHED;
		if (request->init_ns < horizon_ns - 20 * NS_PER_MS &&
		    request->complete_ns > horizon_ns)
			OK(vector_push(&batch->in_flight, open));
		if (request->complete_ns > drained_ns &&
		    request->complete_ns <= horizon_ns + 3 * TICK_NS)
			OK(vector_push(&batch->requests, *request));
	}
}

static void make_intervals(uint64_t seed, int64_t interval_ns, int64_t max_requests,
			   int longest_gap)
{
	struct name_table names;
	name_table_init(&names, (struct name_source){ 0 }, 0);
	OK(name_table_take(
		&names,
		&(struct batch){ .devices = { &(struct device_name){ 1, "sda", true }, 1 },
				 .processes = { (struct captured_process[]){ { { 1, 1, "a" } },
									     { { 2, 2, "b" } },
									     { { 3, 3, "c" } } },
						PROCESSES },
				 .files = { (struct file_name[]){ { 1, 1, "/x/a" },
								  { 2, 2, "/x/b" },
								  { 3, 3, "/y/c" } },
					    PROCESSES } }));
	make_requests(seed);
	struct interval_builder builder = { interval_ns, max_requests, NULL, keep_interval,
					    seed % 2 ? 0 : UNKNOWN };
	struct batch batch = { 0 };
	for (int64_t horizon_ns = 0, drained_ns = 0; horizon_ns < (TICKS + 1000) * TICK_NS;) {
		horizon_ns += (4 + random_below(&seed, longest_gap)) * TICK_NS;
		fill_batch(&batch, drained_ns, horizon_ns);
		drained_ns = horizon_ns + 3 * TICK_NS;
		OK(interval_builder_take(&builder, &names, &batch, false));
	}
	vector_free(&batch.requests);
	vector_free(&batch.in_flight);
	interval_builder_free(&builder);
	name_table_free(&names);
}

struct figures {
	int64_t count, flushes, io_time_ns, stuck;
	double busy_ns;
};

static struct figures brute_force(const struct interval *interval, uint32_t process)
{
	struct figures figures = { 0 };
	for (const struct request *request = requests; request < requests + REQUESTS; request++) {
		figures.stuck += request->init_ns <= interval->to_ns - STUCK_NS &&
				 request->complete_ns >= interval->to_ns;
		if (request->origin.process != process ||
		    request->complete_ns < interval->from_ns ||
		    request->complete_ns >= interval->to_ns)
			continue;
		figures.count++;
		figures.flushes += request->io_type == IO_FLUSH;
		figures.io_time_ns += request->complete_ns - request->init_ns;
	}
	for (int64_t now_ns = interval->from_ns, next_ns; now_ns < interval->to_ns;
	     now_ns = next_ns) {
		next_ns = MIN(now_ns / TICK_NS * TICK_NS + TICK_NS, interval->to_ns);
		int all = 0, own = 0;
		for (const struct request *request = requests; request < requests + REQUESTS;
		     request++) {
			bool in_flight =
				request->init_ns <= now_ns && now_ns < request->complete_ns;
			all += in_flight;
			own += in_flight && request->origin.process == process;
		}
		figures.busy_ns += (double)(next_ns - now_ns) * own / MAX(all, 1);
	}
	return figures;
}

static void expect_interval_is_right(const struct interval *interval)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(interval_pivot(interval, &(struct selection){ 0 },
			  &(struct arrangement){ "pid", "count,flushes,io_time,busy_time:rate" },
			  false, &pivot));
	struct figures got[PROCESSES + 1] = { 0 };
	for (const struct pivot_node *node = pivot->total->first_child; node;
	     node = node->next_sibling)
		got[node->key.integer] = (struct figures){
			node->cells[0].integer, node->cells[1].integer, node->cells[2].integer,
			.busy_ns = node->cells[3].real *
				   (double)(interval->to_ns - interval->from_ns) / 100
		};
	for (int process = 1; process <= PROCESSES; process++) {
		struct figures wanted = brute_force(interval, process);
		EXPECT_EQUAL(got[process].count, wanted.count);
		EXPECT_EQUAL(got[process].flushes, wanted.flushes);
		EXPECT_EQUAL(got[process].io_time_ns, wanted.io_time_ns);
		EXPECT_EQUAL(interval->stuck.count, wanted.stuck);
		ck_assert_double_eq_tol(got[process].busy_ns, wanted.busy_ns, 1000);
	}
}

LOOP_TEST(intervals_follow_on_and_hold_the_busy_time_of_open_requests, 8)
{
	bool is_cut_short = _i / 2 == 2, falls_behind = _i / 2 == 3;
	int64_t interval_ns = (_i / 2 == 1 || is_cut_short ? 1000 : 100) * NS_PER_MS;
	make_intervals(_i, interval_ns, is_cut_short ? 60 : REQUESTS, falls_behind ? 4000 : 120);
	int64_t end_ns = 0, unusual = 0;
	vector_for_each(interval, &intervals) {
		EXPECT_EQUAL((*interval)->from_ns, TAKE_VALUE(end_ns, (*interval)->to_ns));
		unusual += (*interval)->to_ns - (*interval)->from_ns != interval_ns;
		expect_interval_is_right(*interval);
	}
	ck_assert_int_ge(end_ns, TICKS * TICK_NS);
	EXPECT_EQUAL(unusual > 0, is_cut_short || falls_behind);
	free_intervals();
}

static void expect_lines(struct lines *lines, const struct view_state *view, size_t interval,
			 const char *wanted)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(view_state_pivot(view, intervals.items[interval], true, &pivot));
	OK(lines_fill(lines, pivot));
	char text[256] = "", *end = text;
	vector_for_each(line, &lines->list)
		end += sprintf(end, "%s%s|", line == lines_at_cursor(lines) ? ">" : "",
			       line->label);
	ck_assert_str_eq(text, wanted);
}

TEST(folds_and_the_cursor_stay_with_their_rows)
{
	make_intervals(0, NS_PER_S, REQUESTS, 100);
	struct selection selection = { 0 };
	struct view_state view =
		view_state_new(&selection, TABLE_DISK_IO, &(struct arrangement){ 0 }, true);
	struct lines lines = lines_new();
	view.sorts_by_name = true;
	expect_lines(&lines, &view, 0, ">a (1)|/x/a|b (2)|/x/b|c (3)|/y/c|");
	lines_move_cursor(&lines, 99);
	lines_move_to_parent(&lines);
	OK(lines_set_open(&lines, lines_at_cursor(&lines), false));
	view.descending = true;
	expect_lines(&lines, &view, 1, ">c (3)|b (2)|/x/b|a (1)|/x/a|");
	lines_move_cursor(&lines, 0);
	view_state_next_grouping(&view);
	expect_lines(&lines, &view, 1, ">/y/c|/x/|b|a|");
	snprintf(view.filter, sizeof(view.filter), "X/");
	expect_lines(&lines, &view, 1, ">/x/|b|a|");
	snprintf(view.filter, sizeof(view.filter), "'%%");
	expect_lines(&lines, &view, 1, "");
	lines_free(&lines);
	free_intervals();
}

static void expect_warning(size_t interval, enum table_id table, const char *wanted)
{
	AUTO_REMARKS struct remarks warnings = { 0 };
	OK(interval_warnings(intervals.items[interval], table, &warnings));
	EXPECT_EQUAL(warnings.list.count, !!wanted);
	if (wanted)
		ck_assert_msg(text_starts_with(*warnings.list.items, wanted), "%s",
			      *warnings.list.items);
}

TEST(a_long_wait_is_a_warning_and_then_a_row_with_its_culprit)
{
	struct name_table names;
	name_table_init(&names, (struct name_source){ 0 }, 0);
	struct interval_builder builder = { NS_PER_S, REQUESTS, NULL, keep_interval, NS_PER_MS };
	AUTO_BATCH struct batch batch = { 0 };
	for (int64_t now_ns = STALL_STEP_NS; now_ns <= STALL_END_NS; now_ns += STALL_STEP_NS) {
		fill_stall_batch(&batch, now_ns, false);
		OK(name_table_take(&names, &batch));
		OK(interval_builder_take(&builder, &names, &batch, false));
	}
	interval_builder_free(&builder);
	name_table_free(&names);
	struct selection selection = { 0 };
	struct view_state view =
		view_state_new(&selection, TABLE_IO_WAIT, &(struct arrangement){ 0 }, true);
	struct lines lines = lines_new();
	for (size_t i = 0; i < 17; i++)
		expect_lines(&lines, &view, i, "");
	expect_warning(9, TABLE_IO_WAIT, "1 thread waiting for 8.00 s: read wait by db (10)");
	expect_lines(&lines, &view, 17, ">db (10)|read|hog (20)|");
	expect_warning(17, TABLE_IO_WAIT, "waits lost (7)");
	expect_warning(17, TABLE_DISK_IO, NULL);
	expect_lines(&lines, &view, 18, ">db (10)|[brief]|[nobody]|");
	ck_assert(view_state_group_by_key(&view, 'b'));
	expect_lines(&lines, &view, 17, ">hog (20)|/bulk|db (10)|");
	snprintf(view.filter, sizeof(view.filter), "table");
	expect_lines(&lines, &view, 17, "");
	lines_free(&lines);
	free_intervals();
}
