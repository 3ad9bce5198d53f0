#include "pivot_fixture.h"

#include <stdarg.h>

#include "query/conditions.h"
#include "query/predicate_sql.h"
#include "random_trace.h"
#include "store/database.h"

static struct {
	const char *path;
	sqlite3 *db;
	sqlite3_stmt *insert;
} fixture;

struct dataset *fixture_dataset;

static void begin(const struct random_trace *recipe)
{
	fixture.path = scratch_path("t.db");
	OK(make_random_trace(fixture.path, recipe));
	EXPECT_EQUAL(sqlite3_open(fixture.path, &fixture.db), SQLITE_OK);
	OK(database_execute(
		fixture.db,
		"INSERT INTO note VALUES (1, 'third'), (2, 'odd'), (3, 'third');"
		"INSERT INTO annotation SELECT id, 1 + id % 3 FROM io WHERE id % 7 < 3;"
		/* The first part has none, or one that the second has not. */
		"INSERT INTO part_annotation SELECT io, before_bytes, iif(before_bytes, 1 + io % 2 * 2, 2) "
		"FROM part WHERE io % 7 IN (3, 4) AND (before_bytes OR io % 7 = 3)"));
	OK(dataset_open(&fixture.path, 1, false, &fixture_dataset));
}

void fixture_begin(uint64_t seed, int64_t io_count)
{
	begin(&(struct random_trace){ seed, io_count, 30 });
}

void fixture_begin_with_calls(uint64_t seed, int64_t io_count)
{
	begin(&(struct random_trace){ seed, io_count, 30, .has_calls = true });
}

void fixture_begin_with_waits(uint64_t seed, int64_t io_count)
{
	begin(&(struct random_trace){ seed, io_count, 30, .has_waits = true });
}

void fixture_begin_steady(uint64_t seed, int64_t io_count)
{
	begin(&(struct random_trace){ seed, io_count, 3000, .is_steady = true });
}

void fixture_change(const char *sql)
{
	dataset_close(fixture_dataset);
	OK(database_execute(fixture.db, sql));
	OK(dataset_open(&fixture.path, 1, false, &fixture_dataset));
}

void fixture_end(void)
{
	dataset_close(fixture_dataset);
	EXPECT_EQUAL(sqlite3_close(fixture.db), SQLITE_OK);
}

int64_t number(const char *format, ...)
{
	AUTO_FREE char *sql = NULL;
	va_list arguments;
	va_start(arguments, format);
	EXPECT_EQUAL(vasprintf(&sql, format, arguments) > 0, true);
	va_end(arguments);
	int64_t value;
	OK(database_number(fixture.db, sql, &value));
	return value;
}

void append(struct text *text, const char *format, ...)
{
	size_t length = strlen(text->text);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text->text + length, sizeof(text->text) - length, format, arguments);
	va_end(arguments);
}

static struct error *create_table(void *target, const struct field *fields, size_t count)
{
	(void)target;
	(void)fields;
	struct text names = { "" }, values = { "" };
	for (size_t i = 0; i < count; i++) {
		append(&names, "%sc%zu", i ? ", " : "", i);
		append(&values, "%s", i ? ", ?" : "INSERT INTO got VALUES (?");
	}
	append(&values, ")");
	number("DROP TABLE IF EXISTS temp.got");
	number("CREATE TEMP TABLE got (%s)", names.text);
	return database_prepare(fixture.db, values.text, &fixture.insert);
}

static struct error *insert_row(void *target, const struct row *row)
{
	(void)target;
	for (int i = 0; i < sqlite3_bind_parameter_count(fixture.insert); i++) {
		const struct cell *cell = &row->cells[i];
		if (cell->type == CELL_INTEGER)
			sqlite3_bind_int64(fixture.insert, i + 1, cell->integer);
		else if (cell->type == CELL_REAL)
			sqlite3_bind_double(fixture.insert, i + 1, cell->real);
		else
			sqlite3_bind_text(fixture.insert, i + 1,
					  cell->type == CELL_TEXT ? cell->text : NULL, -1,
					  SQLITE_STATIC);
	}
	return statement_run(fixture.insert, NULL, 0);
}

void pivot_into_table(const struct selection *selection, const struct arrangement *arrangement,
		      enum layout layout)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(pivot_make(fixture_dataset, selection, arrangement, false, &pivot));
	OK(pivot_emit(pivot, layout, &(struct row_sink){ NULL, create_table, insert_row }));
	sqlite3_finalize(fixture.insert);
}

char *node_sql(const struct pivot *pivot, const struct pivot_node *node)
{
	AUTO(predicate_free) struct predicate *predicate = NULL;
	char *sql;
	OK(node_condition(fixture_dataset, &pivot->plan, node, &predicate));
	OK(predicate_print(pivot->plan.table, predicate, &sql));
	return sql;
}
