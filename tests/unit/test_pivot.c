/* Pivots against plain SQL over the distinct requests of the public views. */
#include "pivot_fixture.h"
#include "random_trace.h"

#define PICK(seed, array) (&(array)[random_below((seed), ARRAY_SIZE(array))])
#define MARK_TIME(text) "(SELECT time_ns FROM mark WHERE text = '" text "')"

static const struct key {
	const char *name;
	bool of_parts;
	const char *sql; /* if not the name */
} keys[] = {
	{ "process", true },
	{ "process_name", true },
	{ "pid", true },
	{ "tid", true },
	{ "user", true },
	{ "submitter", true },
	{ "attribution", true },
	{ "path", true },
	{ "file_extension", true },
	{ "deleted", true },
	{ "kind", true },
	{ "io_mode", true },
	{ "volume", true },
	{ "merged", true },
	{ "container", true },
	{ "io_type" },
	{ "disk" },
	{ "priority" },
	{ "state" },
	{ "annotation", true },
	{ "trace" },
	{ "qd_complete" },
	{ "ibcb" },
	{ "size", false, "size_bytes" },
	{ "mark", false,
	  "CASE WHEN " INSTANT
	  " >= " MARK_TIME("load") " THEN 'load' WHEN " INSTANT
				   " >= " MARK_TIME("warm") " THEN 'warm' END" },
};

/* The first few are in the stored totals, so that those get their share of the draws. */
#define TOTALLED_COLUMNS 7
static const char *const number_columns[] = {
	"requests",
	"count",
	"merged",
	"size_bytes",
	"io_time_ns",
	"service_time_ns",
	"busy_time_ns",
	"queue_time_ns",
	"device_time_ns",
	"init_time_ns",
	"issue_time_ns",
	"complete_time_ns",
	"min_offset_bytes",
	"max_offset_bytes",
	"file_offset_bytes",
	"seek_distance_bytes",
	"qd_init",
	"qd_complete",
	"ibcb",
	"ibca",
	"iacb",
	"iaca",
	"volume_time_ns",
	"io_id",
};

/* SQL for a request's value in a group, over its parts there. */
static void append_request_value(struct text *sql, const char *column)
{
	if (strcmp(column, "requests") == 0)
		append(sql, "1");
	else if (strstr("count merged size_bytes service_time_ns busy_time_ns", column))
		append(sql, "sum(%s)", column);
	else if (strstr("min_offset_bytes file_offset_bytes", column))
		append(sql, "min(%s)", column);
	else
		append(sql, "max(%s)", column);
}

/* Each is SQL over a table `v` of the group's known values. */
#define RANKED(share)                                                                    \
	"min(value) FROM (SELECT value, cume_dist() OVER (ORDER BY value) AS c FROM v) " \
	"WHERE c >= " share " - 1e-12"
static const struct {
	const char *name, *sql;
} aggregates[] = {
	{ "sum", "sum(value) FROM v" },
	{ "max", "max(value) FROM v" },
	{ "avg", "avg(value) FROM v" },
	{ "min", "min(value) FROM v" },
	{ "count", "count(*) FROM v" },
	{ "distinct", "count(DISTINCT value) FROM v" },
	{ "stddev", "sqrt(total((value - m) * (value - m)) / (count(*) - 1)) + 0 * min(m) "
		    "FROM (SELECT value, avg(value) OVER () AS m FROM v)" },
	{ "p0", RANKED("0") },
	{ "p50", RANKED("0.5") },
	{ "p99.9", RANKED("0.999") },
	{ "p100", RANKED("1") },
};

static const struct choice {
	const char *sql;
	bool of_parts;
	int criterion;
	const char *pattern, *from, *to;
} choices[] = {
	{ "process_name = 'postgres'", true, SELECT_PROCESS, "post*" },
	{ "pid IN (4100, 77)", true, SELECT_PID, "4100,77" },
	{ "path GLOB '/var/db/*'", true, SELECT_PATH, "/var/db/" },
	{ "path GLOB '*.log'", true, SELECT_PATH, "*.log" },
	{ "cgroup GLOB '/user/ann*'", true, SELECT_CGROUP, "/user/ann" },
	{ "volume = 'sda1'", true, SELECT_DISK, "/dev/sda1" },
	{ "disk = 'sdb'", false, SELECT_DISK, "sdb" },
	{ "io_type IN ('write', 'flush')", false, SELECT_TYPE, "write,flush" },
	{ INSTANT " >= " MARK_TIME("warm"), .from = "warm" },
	{ INSTANT " >= 1000000 AND " INSTANT " < " MARK_TIME("load"), .from = "1ms", .to = "load" },
	{ "io_time_ns > 100000 OR size_bytes = 4096" },
	{ "kind = 'data' AND size_bytes < 9000", true },
	{ "size_bytes + 0 > 4000" },
	{ "count = 0", true },
	{ "pid > 100 AND io_id IN (SELECT io_id FROM disk_io WHERE size_bytes < 9000)", true },
};

static void choose(const struct choice *choice, struct selection *selection)
{
	selection->from = choice->from;
	selection->to = choice->to;
	if (choice->pattern)
		OK(selection_add(selection, choice->criterion, choice->pattern));
	else if (!choice->from)
		OK(selection_add_condition(selection, choice->sql));
}

struct trial {
	const struct key *keys[3];
	size_t key_count;
	const char *measured[3], *aggregate_sql[3];
	size_t measure_count;
	struct text by, columns, where;
	bool selects_parts;
};

static void compare_level(const struct trial *trial, size_t level)
{
	struct text requests = { "" }, inner = { "" }, outer = { "" };
	struct text key_list = { "" }, grouping = { "" }, same = { "" };
	bool of_parts = trial->selects_parts;
	for (size_t i = 0; i < level; i++) {
		const struct key *key = trial->keys[i];
		of_parts |= key->of_parts;
		append(&requests,
		       of_parts ? ", %s AS k%zu" :
				  ", (SELECT %s FROM disk_io WHERE io_id = p.io_id) AS k%zu",
		       key->sql ? key->sql : key->name, i);
		append(&key_list, ", k%zu", i);
		append(&inner, ", k%zu", i);
		append(&outer, ", k%zu", i);
		append(&grouping, "%s k%zu", i ? "," : "GROUP BY", i);
		append(&same, " AND k%zu IS c%zu", i, i + 1);
	}
	for (size_t i = 0; i < trial->measure_count; i++) {
		size_t got = 1 + trial->key_count + i;
		append(&requests, ", ");
		append_request_value(&requests, trial->measured[i]);
		append(&requests, " AS v%zu", i);
		append(&inner, ", json_group_array(v%zu) AS a%zu", i, i);
		append(&outer,
		       ", (WITH v AS (SELECT value FROM json_each(a%zu) WHERE value NOT NULL) "
		       "SELECT %s) AS m%zu",
		       i, trial->aggregate_sql[i], i);
		append(&same,
		       " AND (m%zu IS c%zu OR typeof(m%zu) = 'real' AND "
		       "abs(m%zu - c%zu) <= 1e-6 + 1e-9 * abs(m%zu))",
		       i, got, i, i, got, i);
	}
	number("DROP TABLE IF EXISTS temp.wanted");
	number("CREATE TEMP TABLE wanted AS SELECT 1 %s FROM (SELECT 1 %s FROM "
	       "(SELECT 1 %s FROM disk_io_part p WHERE %s GROUP BY io_id %s) %s)",
	       outer.text, inner.text, requests.text, trial->where.text, key_list.text,
	       grouping.text);
	int64_t wanted = number("SELECT count(*) FROM wanted");
	int64_t got = number("SELECT count(*) FROM got WHERE c0 = %zu", level);
	int64_t agreeing =
		number("SELECT count(*) FROM wanted, got WHERE c0 = %zu %s", level, same.text);
	ck_assert_msg(
		wanted && got == wanted && agreeing == wanted,
		"--by %s --columns %s where %s: level %zu has %ld rows, SQL %ld, and %ld agree",
		trial->by.text, trial->columns.text, trial->where.text, level, got, wanted,
		agreeing);
}

static void run_trial(uint64_t *seed)
{
	struct trial trial = { .where = { "1" } };
	for (size_t draws = 1 + random_below(seed, 3); draws; draws--) {
		const struct key *key = PICK(seed, keys);
		if (key == trial.keys[0] || key == trial.keys[1])
			continue;
		append(&trial.by, "%s%s", trial.key_count ? "," : "", key->name);
		trial.keys[trial.key_count++] = key;
	}
	bool like_totals = !random_below(seed, 3);
	for (size_t draws = 1 + random_below(seed, 3); draws; draws--) {
		const char *column = like_totals ?
					     number_columns[random_below(seed, TOTALLED_COLUMNS)] :
					     *PICK(seed, number_columns);
		size_t aggregate = random_below(seed, !like_totals ? ARRAY_SIZE(aggregates) :
						      strcmp(column, "io_time_ns") ? 1 :
										     3);
		if (column == trial.measured[0] || column == trial.measured[1])
			continue;
		append(&trial.columns, "%s%s:%s", trial.measure_count ? "," : "", column,
		       aggregates[aggregate].name);
		trial.measured[trial.measure_count] = column;
		trial.aggregate_sql[trial.measure_count++] = aggregates[aggregate].sql;
	}
	struct selection selection = { 0 };
	if (random_below(seed, 2)) {
		const struct choice *choice = PICK(seed, choices);
		choose(choice, &selection);
		append(&trial.where,
		       choice->of_parts ? " AND (%s)" :
					  " AND io_id IN (SELECT io_id FROM disk_io WHERE %s)",
		       choice->sql);
		trial.selects_parts = choice->of_parts;
	}
	pivot_into_table(&selection, &(struct arrangement){ trial.by.text, trial.columns.text },
			 LAYOUT_SUBTOTALS);
	selection_free(&selection);
	for (size_t level = 0; level <= trial.key_count; level++)
		compare_level(&trial, level);
}

/* The first trace is large enough to be shared among threads. */
LOOP_TEST(any_pivot_equals_plain_sql, 16)
{
	uint64_t seed = _i;
	fixture_begin(_i, _i ? 300 + random_below(&seed, 700) : 41000);
	for (int trial = 0; trial < (_i ? 40 : 5); trial++)
		run_trial(&seed);
	fixture_end();
}

static void expect_children_add_up(const struct pivot_node *node, size_t top)
{
	size_t count = 0;
	int64_t sums[4] = { 0 };
	for (const struct pivot_node *child = node->first_child; child;
	     child = child->next_sibling) {
		expect_children_add_up(child, top);
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			sums[i] += cell_is_number(&child->cells[i]) ? child->cells[i].integer : 0;
		count += !child->rest_count && child->key.type != CELL_INTEGER;
	}
	for (size_t i = 0; node->first_child && i < ARRAY_SIZE(sums); i++)
		EXPECT_EQUAL(sums[i], cell_is_number(&node->cells[i]) ? node->cells[i].integer : 0);
	EXPECT_EQUAL(!top || count <= top, true);
}

LOOP_TEST(children_add_up_to_their_parent_and_all_to_the_trace, 4)
{
	static const char *const groupings[] = {
		"process,path_tree",
		"path_tree,io_type,user",
		"disk,path,io_id",
		"kind,size",
		"submitter,annotation,path_tree",
		"io_type",
		"none",
	};
	static const char *const sums[] = { "count", "size_bytes", "service_time_ns",
					    "busy_time_ns" };
	uint64_t seed = _i;
	fixture_begin(_i, 1500);
	for (int trial = 0; trial < 25; trial++) {
		struct arrangement arrangement = {
			*PICK(&seed, groupings),
			"count,size,service_time,busy_time",
			.top = random_below(&seed, 4),
			.depth = random_below(&seed, 6),
			.interval_ns =
				random_below(&seed, 2) * (30000 + random_below(&seed, 9000000)),
		};
		AUTO(pivot_free) struct pivot *pivot = NULL;
		OK(pivot_make(fixture_dataset, &(struct selection){ 0 }, &arrangement, trial % 2,
			      &pivot));
		expect_children_add_up(pivot->total, arrangement.top);
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			EXPECT_EQUAL(pivot->total->cells[i].integer,
				     number("SELECT sum(%s) FROM disk_io", sums[i]));
	}
	fixture_end();
}

LOOP_TEST(a_cut_path_tree_holds_all_beneath_each_directory, 4)
{
	fixture_begin(_i, 1000);
	pivot_into_table(&(struct selection){ 0 },
			 &(struct arrangement){ "path_tree", "size,io_time:max", .depth = _i + 1 },
			 LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT max(length(c0) - length(replace(c0, '/', ''))) FROM got"),
		     _i + 1);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM got WHERE (c1, c2) IS NOT (SELECT sum(size_bytes), "
		       "max(io_time_ns) FROM disk_io_part WHERE path IS c0 OR path GLOB c0 || '/*' "
		       "AND length(c0) - length(replace(c0, '/', '')) = %d)",
		       _i + 1),
		0);
	fixture_end();
}

LOOP_TEST(a_directory_counts_each_request_beneath_it_once, 4)
{
	fixture_begin(_i, 1000);
	/* The first two come from the stored totals. */
	const char *columns = _i < 2 ? "requests,io_time,size" : "requests,io_time,size:max";
	pivot_into_table(&(struct selection){ 0 },
			 &(struct arrangement){ "path_tree", columns, .depth = _i % 2 * 3 },
			 LAYOUT_SUBTOTALS);
	number("CREATE TEMP TABLE parts AS SELECT io_id, path, io_time_ns, size_bytes FROM disk_io_part");
	/* A directory that has blocks of its own is also a leaf of the same name. */
	number("DELETE FROM got WHERE c0 AND (c1 IS NULL OR c1 IN (SELECT path FROM parts))");
	ck_assert_int_gt(number("SELECT count(*) FROM got"), 8);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM got WHERE (c2, c3, c4) IS NOT (SELECT count(*), "
		       "sum(t), %s(s) FROM (SELECT io_time_ns AS t, sum(size_bytes) AS s FROM parts "
		       "WHERE NOT c0 OR path GLOB c1 || '/*' GROUP BY io_id))",
		       _i < 2 ? "sum" : "max"),
		0);
	fixture_end();
}

TEST(requests_of_two_traces_are_kept_apart)
{
	fixture_begin(5, 500);
	const char *paths[] = { fixture_dataset->sources.items[0].facts->path,
				scratch_path("u.db") };
	OK(make_random_trace(paths[1], &(struct random_trace){ 5, 500, 30 }));
	AUTO(dataset_close) struct dataset *both = NULL;
	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(dataset_open(paths, 2, false, &both));
	OK(pivot_make(both, &(struct selection){ 0 },
		      &(struct arrangement){ "path", "requests,io_time" }, false, &pivot));
	EXPECT_EQUAL(pivot->total->cells[0].integer, 1000);
	EXPECT_EQUAL(pivot->total->cells[1].integer,
		     2 * number("SELECT sum(io_time_ns) FROM disk_io"));
	fixture_end();
}

TEST(the_rest_row_aggregates_the_rows_of_the_groups_it_stands_for)
{
	fixture_begin(3, 1000);
	pivot_into_table(&(struct selection){ 0 },
			 &(struct arrangement){ "path", "size,io_time:p50,pid:distinct,size:share",
						.top = 3 },
			 LAYOUT_LEAVES);
	number("CREATE TEMP TABLE top AS SELECT path FROM disk_io_part GROUP BY 1 "
	       "ORDER BY sum(size_bytes) DESC LIMIT 3");
	number("CREATE TEMP TABLE v AS SELECT io_time_ns AS value, pid, size_bytes, io_id FROM disk_io_part p "
	       "WHERE NOT EXISTS (SELECT 1 FROM top WHERE top.path IS p.path)");
	EXPECT_EQUAL(
		number("SELECT count(*) FROM got JOIN top ON got.rowid = top.rowid AND c0 IS path"),
		3);
	EXPECT_EQUAL(number("SELECT c1 FROM got WHERE c0 = '[rest]'"),
		     number("SELECT sum(size_bytes) FROM v"));
	EXPECT_EQUAL(number("SELECT c3 FROM got WHERE c0 = '[rest]'"),
		     number("SELECT count(DISTINCT pid) FROM v"));
	number("DELETE FROM v WHERE value IS NULL OR "
	       "rowid NOT IN (SELECT min(rowid) FROM v GROUP BY io_id)");
	EXPECT_EQUAL(number("SELECT c2 FROM got WHERE c0 = '[rest]'"),
		     number("SELECT " RANKED("0.5")));
	EXPECT_EQUAL(number("SELECT round(1000 * sum(c4)) FROM got"), 100000);
	fixture_end();
}

/* Far more rows than are held at once. Merged requests may be among the top, or in the rest. */
LOOP_TEST(the_top_single_rows_and_their_rest_equal_plain_sql, 4)
{
	static const char *const sorts[][2] = { { "-io_time", "t DESC NULLS LAST" },
						{ "-size", "s DESC" },
						{ "size,io_time", "s, t NULLS LAST" },
						{ "-io_id", "io_id DESC" } };
	fixture_begin(_i, 12000);
	struct arrangement arrangement = { "process", "size,io_time:max,requests", sorts[_i][0],
					   .top = 9, .single_ios = true };
	pivot_into_table(&(struct selection){ 0 }, &arrangement, LAYOUT_LEAVES);
	number("CREATE TEMP TABLE v AS SELECT *, row_number() OVER (PARTITION BY process ORDER BY %s, "
	       "io_id) AS place FROM (SELECT process, io_id, sum(size_bytes) AS s, max(io_time_ns) AS t "
	       "FROM disk_io_part GROUP BY 1, 2)",
	       sorts[_i][1]);
	number("CREATE TEMP TABLE wanted AS SELECT process, iif(place > 9, '[rest]', io_id), sum(s), "
	       "max(t), count(*) FROM v GROUP BY 1, 2");
	EXPECT_EQUAL(number("SELECT count(*) FROM got"), number("SELECT count(*) FROM wanted"));
	EXPECT_EQUAL(number("SELECT count(*) FROM (SELECT * FROM wanted EXCEPT SELECT * FROM got)"),
		     0);

	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(pivot_make(fixture_dataset, &(struct selection){ 0 }, &arrangement, false, &pivot));
	ck_assert_uint_lt(pivot->groups.count, 4500);
	for (const struct pivot_node *node = pivot->total->first_child->first_child; node;
	     node = node->next_sibling)
		EXPECT_EQUAL(node->rest_count, node->next_sibling ? 0 : node->cells[2].integer);
	fixture_end();
}

LOOP_TEST(the_first_level_is_the_same_when_the_files_beneath_it_are_deferred, 2)
{
	fixture_begin(_i, 1000);
	struct arrangement arrangement = { _i ? "io_type,path_tree" : "process,path",
					   "requests,size,io_time:avg,io_time:p50,busy_time" };
	pivot_into_table(&(struct selection){ 0 }, &arrangement, LAYOUT_SUBTOTALS);
	number("CREATE TEMP TABLE wanted AS SELECT c0, c1, c3, c4, c5, c6, c7 FROM got "
	       "WHERE c0 = 0 OR c0 = 1");
	arrangement.may_defer = true;
	pivot_into_table(&(struct selection){ 0 }, &arrangement, LAYOUT_SUBTOTALS);
	ck_assert_int_gt(number("SELECT count(*) FROM got"), 3);
	EXPECT_EQUAL(number("SELECT count(*) FROM got"), number("SELECT count(*) FROM wanted"));
	EXPECT_EQUAL(number("SELECT count(*) FROM (SELECT * FROM wanted EXCEPT SELECT * FROM got)"),
		     0);
	fixture_end();
}

TEST(distinct_counts_every_part_of_a_merged_request)
{
	fixture_begin(1, 400);
	struct selection selection = { .to = "load" };
	pivot_into_table(&selection, &(struct arrangement){ "io_id", "path:distinct,count" },
			 LAYOUT_LEAVES);
	ck_assert_int_gt(number("SELECT max(c1) FROM got"), 1);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM got WHERE c2 != 1 OR c1 != (SELECT count(DISTINCT path) "
		       "FROM disk_io_part WHERE io_id = c0)"),
		0);
	fixture_end();
}
