#include "store/upgrade.h"

#include "base/text.h"
#include "store/block_writer.h"
#include "store/schema.h"

/* The two formats side by side, and what is to be done with each object of the newest. */
struct comparison {
	sqlite3 *old, *newest;
	sqlite3_str *views;
	const struct trace *trace;
	sqlite3 *copy;
};

static void comparison_close(struct comparison *comparison)
{
	sqlite3_close_v2(comparison->old);
	sqlite3_close_v2(comparison->newest);
	sqlite3_free(sqlite3_str_finish(comparison->views));
}

#define AUTO_COMPARISON __attribute__((cleanup(comparison_close)))

static struct error *comparison_open(struct comparison *comparison)
{
	TRY(schema_model(1, &comparison->old));
	TRY(database_execute(comparison->old, schema_files[SCHEMA_FORMAT_1_UPGRADE]));
	return schema_model(NEWEST_FORMAT, &comparison->newest);
}

/* Sets *source to what holds a table's rows in format 1, or to NULL. */
static struct error *find_source(const struct comparison *comparison, sqlite3_stmt *object,
				 char **source, bool *is_same)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *find = NULL;
	TRY(database_prepare(
		comparison->old,
		"SELECT name, 0 FROM sqlite_temp_schema WHERE name = 'format1_' || ?1 UNION ALL "
		"SELECT 'main.' || name, sql = ?2 FROM sqlite_schema WHERE name = ?1",
		&find));
	for (int i = 0; i < 2; i++)
		sqlite3_bind_value(find, i + 1, sqlite3_column_value(object, i));
	bool found;
	TRY(statement_step(find, &found));
	*is_same = found && sqlite3_column_int(find, 1);
	*source = found && column_text(find, 0) ? strdup(column_text(find, 0)) : NULL;
	return found && !*source ? error_no_memory() : NULL;
}

static struct error *put_table_view(void *target, sqlite3_stmt *object)
{
	const struct comparison *comparison = target;
	AUTO(sqlite3_finalize) sqlite3_stmt *wanted = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *held = NULL;
	AUTO_FREE char *source = NULL;
	bool is_same;
	TRY(find_source(comparison, object, &source, &is_same));
	if (is_same)
		return NULL;
	TRY(database_select_all(comparison->newest, column_text(object, 0), &wanted));
	if (source)
		TRY(database_select_all(comparison->old, source, &held));
	sqlite3_str_appendf(comparison->views, "CREATE TEMP VIEW %s AS SELECT ",
			    column_text(object, 0));
	for (int i = 0; i < sqlite3_column_count(wanted); i++) {
		const char *name = sqlite3_column_name(wanted, i);
		sqlite3_str_appendf(comparison->views, "%s%s%s", i ? ", " : "",
				    column_position(held, name) < 0 ? "NULL AS " : "", name);
	}
	sqlite3_str_appendf(comparison->views, source ? " FROM %s;\n" : " WHERE 0;\n", source);
	return NULL;
}

/* The file's own views see only the file's tables, so each is made again. `io` was a table. */
static struct error *put_view(void *target, sqlite3_stmt *object)
{
	const struct comparison *comparison = target;
	if (strcmp(column_text(object, 0), trace_tables[TABLE_DISK_IO].stored_name) == 0)
		return put_table_view(target, object);
	sqlite3_str_appendf(comparison->views, "CREATE TEMP%s;\n",
			    column_text(object, 1) + strlen("CREATE"));
	return NULL;
}

#define TABLES "SELECT name, sql FROM sqlite_schema WHERE type = 'table'"
#define VIEWS "SELECT name, sql FROM sqlite_schema WHERE type = 'view'"

struct error *upgrade_views(char **sql)
{
	AUTO_COMPARISON struct comparison comparison = { .views = sqlite3_str_new(NULL) };
	TRY(comparison_open(&comparison));
	sqlite3_str_appendall(comparison.views, schema_files[SCHEMA_FORMAT_1_UPGRADE]);
	TRY(database_each_row(comparison.newest, TABLES, put_table_view, &comparison));
	TRY(database_each_row(comparison.newest, VIEWS, put_view, &comparison));
	*sql = sqlite3_str_finish(TAKE(comparison.views));
	return *sql ? NULL : error_no_memory();
}

static struct error *drop(sqlite3 *db, const char *type, sqlite3_stmt *object)
{
	AUTO_FREE char *sql = text_format("DROP %s IF EXISTS %s", type, column_text(object, 0));
	return sql ? database_execute(db, sql) : error_no_memory();
}

static struct error *drop_view(void *copy, sqlite3_stmt *object)
{
	return drop(copy, "VIEW", object);
}

static struct error *create(void *copy, sqlite3_stmt *object)
{
	return database_execute(copy, column_text(object, 1));
}

/* The old table is dropped in a transaction of its own, so that its pages need no journal. */
static struct error *rewrite_table(void *target, sqlite3_stmt *object)
{
	const struct comparison *comparison = target;
	AUTO_FREE char *source = NULL;
	bool is_same;
	TRY(find_source(comparison, object, &source, &is_same));
	if (is_same)
		return NULL;
	if (source)
		TRY(drop(comparison->copy, "TABLE", object));
	TRY(create(comparison->copy, object));
	TRY(database_execute(comparison->copy, "BEGIN"));
	TRY(trace_copy_table(comparison->trace, comparison->copy, column_text(object, 0), NULL,
			     NULL));
	return database_execute(comparison->copy, "COMMIT");
}

/* The newest format has names that the old one left free for the user's own tables and views. */
static struct error *check_name_is_free(void *target, sqlite3_stmt *object)
{
	const struct comparison *comparison = target;
	sqlite3 *dbs[] = { comparison->old, comparison->copy };
	bool has_name[2];
	for (int i = 0; i < 2; i++) {
		AUTO(sqlite3_finalize) sqlite3_stmt *find = NULL;
		TRY(database_prepare(
			dbs[i], "SELECT 1 FROM main.sqlite_schema WHERE name = ? COLLATE NOCASE",
			&find));
		sqlite3_bind_value(find, 1, sqlite3_column_value(object, 0));
		TRY(statement_step(find, &has_name[i]));
	}
	if (has_name[0] || !has_name[1])
		return NULL;
	return error_new(
		"format %d needs the name '%s', which something that was added to this trace has; rename that",
		NEWEST_FORMAT, column_text(object, 0));
}

static struct error *pack_row(void *writer, sqlite3_stmt *row)
{
	int64_t values[PACKED_FIELD_END];
	for (int field = 0; field < PACKED_FIELD_END; field++)
		values[field] = column_number(row, field);
	if (values[IO_ID] != block_writer_last_id(writer) + 1)
		return error_new("some of its I/Os have been deleted, which format %d cannot hold",
				 NEWEST_FORMAT);
	return block_writer_add(writer, values);
}

struct error *upgrade_pack_rows(const struct trace *trace, sqlite3 *db)
{
	AUTO_FREE struct block_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return error_no_memory();
	struct error *error = block_writer_open(writer, db);
	if (!error)
		error = trace_each_row(trace, "SELECT * FROM io ORDER BY id", pack_row, writer);
	if (!error)
		error = block_writer_flush(writer);
	block_writer_close(writer);
	return error;
}

struct error *upgrade_copy(const struct trace *trace, sqlite3 *copy)
{
	AUTO_COMPARISON struct comparison comparison = { .trace = trace, .copy = copy };
	TRY(comparison_open(&comparison));
	TRY(database_each_row(comparison.newest, "SELECT name FROM sqlite_schema",
			      check_name_is_free, &comparison));
	TRY(database_execute(copy, "PRAGMA secure_delete = OFF"));
	TRY(database_each_row(comparison.old, VIEWS, drop_view, copy));
	TRY(database_execute(copy, "DROP TABLE io"));
	TRY(database_each_row(comparison.newest, TABLES, rewrite_table, &comparison));
	TRY(database_execute(copy, "BEGIN"));
	TRY(upgrade_pack_rows(trace, copy));
	TRY(database_execute(copy, "COMMIT"));
	TRY(database_each_row(comparison.newest, VIEWS, create, copy));
	return schema_stamp(copy);
}
