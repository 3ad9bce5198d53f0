/* The tables of explain against plain SQL, on traces long enough for several batches and threads.
 */
#include "explain/explain.h"
#include "explain/repeats.h"
#include "pivot_fixture.h"

#define IO_COUNT 45000
/* The random trace has no flags, so its writes count too. */
#define AWAITED "init_time_ns NOT NULL AND io_type IN ('read', 'write', 'flush')"

struct check {
	const char *sql;
	size_t field_count;
	int64_t row_count;
};

static struct error *begin_check(void *target, const struct field *fields, size_t count)
{
	(void)fields;
	((struct check *)target)->field_count = count;
	return NULL;
}

static struct error *check_row(void *target, const struct row *row)
{
	struct check *check = target;
	struct text cells = { "" };
	for (size_t i = 0; i < check->field_count; i++) {
		const struct cell *cell = &row->cells[i];
		if (cell->type == CELL_TEXT)
			append(&cells, ", '%s' AS c%zu", cell->text, i);
		else if (cell_is_number(cell))
			append(&cells, ", %.17g AS c%zu", cell_number(cell), i);
		else
			append(&cells, ", NULL AS c%zu", i);
	}
	ck_assert_msg(number("SELECT (%s) FROM (SELECT 0%s)", check->sql, cells.text) == 1,
		      "the row%s fails %s", cells.text, check->sql);
	check->row_count++;
	return NULL;
}

/* `sql` must give 1 for each row, whose cells are c0, c1 and so on. Returns how many there are. */
static int64_t check_table(const char *name, const struct selection *selection, const char *sql)
{
	enum topic topic;
	AUTO(explanation_free) struct explanation *explanation = NULL;
	struct check check = { sql };
	OK(topic_of_table(name, &topic));
	OK(explanation_make(fixture_dataset, selection, topic, &explanation));
	vector_for_each(table, &explanation->tables) {
		if (strcmp(table->name, name) == 0)
			OK(explanation_emit(explanation, table, 20,
					    &(struct row_sink){ &check, begin_check, check_row }));
	}
	return check.row_count;
}

static void begin(uint64_t seed)
{
	fixture_begin(seed, IO_COUNT);
	number("CREATE TEMP TABLE p AS SELECT io_id, process, path, kind, io_type, disk, count, size_bytes, "
	       "init_time_ns, io_time_ns, queue_time_ns, seek_distance_bytes, qd_init, iacb, " INSTANT
	       " AS end_ns FROM disk_io_part");
}

static const struct selection everything;

TEST(sums_by_process_and_file_equal_sql)
{
	begin(1);
	EXPECT_EQUAL(
		check_table(
			"writers", &everything,
			"SELECT sum(size_bytes) = c1 AND total(size_bytes * (kind = 'data')) = c3 AND "
			"total(size_bytes * (kind = 'journal')) = c4 AND total(size_bytes * (kind = 'metadata')) = c5 "
			"FROM p WHERE io_type = 'write' AND process IS c0"),
		number("SELECT count(DISTINCT coalesce(process, '')) FROM p WHERE io_type = 'write'"));
	const struct selection some = { .where = "path NOT NULL AND size_bytes > 2000" };
	EXPECT_EQUAL(
		check_table(
			"files", &some,
			"SELECT count(*) = c5 AND sum(bytes) = c6 AND c3 = 'random' AND "
			"abs(avg(abs(seek_distance_bytes)) - c8) < 1 "
			"FROM (SELECT sum(size_bytes) AS bytes, seek_distance_bytes FROM p "
			"WHERE path = c0 AND io_type = c2 AND size_bytes > 2000 GROUP BY io_id)"),
		20);
	EXPECT_EQUAL(
		check_table(
			"flushers", &everything,
			"SELECT count(*) = c1 AND max(io_time_ns) = c5 AND "
			"2 * sum(io_time_ns <= c3) >= count(io_time_ns) AND 2 * sum(io_time_ns < c3) < count(io_time_ns) AND "
			"100 * sum(io_time_ns <= c4) >= 99 * count(io_time_ns) AND 100 * sum(io_time_ns < c4) < 99 * count(io_time_ns) "
			"FROM p WHERE io_type = 'flush' AND process = c0"),
		1);
	fixture_end();
}

TEST(waits_equal_sql)
{
	begin(2);
	/* The union of each process's intervals, worked forwards. */
	number("CREATE TEMP TABLE waited AS SELECT process, sum(max(0, end_ns - max(init_time_ns, coalesce(reach, 0)))) AS ns "
	       "FROM (SELECT *, max(end_ns) OVER (PARTITION BY process ORDER BY init_time_ns "
	       "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach FROM p WHERE " AWAITED
	       ") GROUP BY 1");
	EXPECT_EQUAL(
		check_table(
			"waits", &everything,
			"SELECT count(*) = c2 AND sum(queue_time_ns) = c3 AND "
			"sum(end_ns - init_time_ns - queue_time_ns) = c4 AND max(end_ns - init_time_ns) = c5 AND "
			"c1 = (SELECT ns FROM waited WHERE process IS c0) "
			"FROM (SELECT * FROM p WHERE process IS c0 AND " AWAITED
			" GROUP BY io_id)"),
		number("SELECT count(*) FROM waited"));
	EXPECT_EQUAL(check_table("slowest", &everything,
				 "SELECT queue_time_ns = c5 AND iacb = c9 AND "
				 "(SELECT count(*) < 20 FROM p WHERE count AND io_time_ns > c4) "
				 "FROM p WHERE count AND init_time_ns = c0 AND io_time_ns = c4"),
		     20);
	fixture_end();
}

TEST(idle_gaps_equal_sql)
{
	begin(3);
	number("CREATE TEMP TABLE gap AS SELECT disk, start - max(end_ns) OVER (PARTITION BY disk ORDER BY start "
	       "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ns "
	       "FROM (SELECT *, coalesce(init_time_ns, end_ns) AS start FROM p WHERE count)");
	ck_assert_int_ge(
		check_table(
			"gaps", &everything,
			"SELECT count(*) = c2 AND total(ns) = c3 FROM gap WHERE disk = c0 AND ns > 1 AND "
			"c1 = iif(ns < 1e6, 'under 1 ms', iif(ns < 1e7, '1 to 10 ms', '10 to 100 ms'))"),
		2);
	fixture_end();
}

LOOP_TEST(repeats_equal_a_plain_bitmap, 3)
{
	enum {
		SECTORS = 400000,
		PLACES = 2
	};
	static bool seen[PLACES][SECTORS + 2000];
	memset(seen, 0, sizeof(seen));
	uint64_t state = _i + 1;
	struct repeats repeats = repeats_empty();
	for (int i = 0; i < 3000; i++) {
		int64_t first = random_below(&state, SECTORS),
			count = 1 + random_below(&state, i % 3 ? 70 : 2000);
		struct io io = { .offset_bytes = 512 * first,
				 .size_bytes = 512 * count,
				 .place = random_below(&state, PLACES) };
		int64_t expected = 0, repeated;
		for (bool *sector = &seen[io.place][first]; count--; sector++) {
			expected += *sector ? 512 : 0;
			*sector = true;
		}
		OK(repeats_add(&repeats, &io, &repeated));
		EXPECT_EQUAL(repeated, expected);
	}
	repeats_free(&repeats);
}

TEST(repeats_beyond_the_memory_are_estimated_closely)
{
	const int64_t block_count = 700000;
	struct repeats repeats = repeats_empty();
	int64_t sums[2] = { 0 }, repeated;
	for (int64_t i = 0; i < 2 * block_count; i++) {
		OK(repeats_add(
			&repeats,
			&(struct io){ .offset_bytes = i % block_count * MIB, .size_bytes = 4096 },
			&repeated));
		sums[i / block_count] += repeated;
	}
	ck_assert_int_gt(repeats.thinning, 0);
	ck_assert_uint_le(repeats.stretches.count, 1 << 18);
	EXPECT_EQUAL(sums[0], 0);
	ck_assert_double_eq_tol((double)sums[1] / (double)(4096 * block_count), 1, 0.02);
	repeats_free(&repeats);
}
