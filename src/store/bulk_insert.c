#include "store/bulk_insert.h"

#include <string.h>

#include "base/text.h"

struct source_table {
	sqlite3_vtab base;
	const struct bulk_insert *bulk;
};

struct source_cursor {
	sqlite3_vtab_cursor base;
	const int64_t *row, *end;
	size_t column_count;
};

static int source_connect(sqlite3 *db, void *bulk_pointer, int argument_count,
			  const char *const *arguments, sqlite3_vtab **result, char **message)
{
	(void)argument_count, (void)arguments, (void)message;
	const struct bulk_insert *bulk = bulk_pointer;
	sqlite3_str *text = sqlite3_str_new(db);
	for (size_t i = 0; i < bulk->column_count; i++)
		sqlite3_str_appendf(text, "%sc%d", i ? "," : "CREATE TABLE x(", (int)i);
	sqlite3_str_appendall(text, ")");
	char *declaration = sqlite3_str_finish(text);
	int status = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
	sqlite3_free(declaration);
	if (status != SQLITE_OK)
		return status;
	struct source_table *table = calloc(1, sizeof(*table));
	if (!table)
		return SQLITE_NOMEM;
	table->bulk = bulk;
	*result = &table->base;
	return SQLITE_OK;
}

static int source_disconnect(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static int source_plan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
	(void)table, (void)plan;
	return SQLITE_OK;
}

static int source_open(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
	(void)table;
	struct source_cursor *cursor = calloc(1, sizeof(*cursor));
	*result = (sqlite3_vtab_cursor *)cursor;
	return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int source_close(sqlite3_vtab_cursor *cursor)
{
	free(cursor);
	return SQLITE_OK;
}

static int source_start(sqlite3_vtab_cursor *base, int plan, const char *plan_text,
			int argument_count, sqlite3_value **arguments)
{
	(void)plan, (void)plan_text, (void)argument_count, (void)arguments;
	struct source_cursor *cursor = (struct source_cursor *)base;
	const struct bulk_insert *bulk = ((struct source_table *)base->pVtab)->bulk;
	cursor->row = bulk->values;
	cursor->end = bulk->values + bulk->row_count * bulk->column_count;
	cursor->column_count = bulk->column_count;
	return SQLITE_OK;
}

static int source_next(sqlite3_vtab_cursor *base)
{
	struct source_cursor *cursor = (struct source_cursor *)base;
	cursor->row += cursor->column_count;
	return SQLITE_OK;
}

static int source_at_end(sqlite3_vtab_cursor *base)
{
	const struct source_cursor *cursor = (struct source_cursor *)base;
	return cursor->row == cursor->end;
}

static int source_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
	int64_t value = ((struct source_cursor *)base)->row[column];
	if (known(value))
		sqlite3_result_int64(result, value);
	return SQLITE_OK;
}

static const sqlite3_module source_module = {
	.xConnect = source_connect,
	.xBestIndex = source_plan,
	.xDisconnect = source_disconnect,
	.xOpen = source_open,
	.xClose = source_close,
	.xFilter = source_start,
	.xNext = source_next,
	.xEof = source_at_end,
	.xColumn = source_column,
};

struct error *bulk_insert_open(struct bulk_insert *bulk, sqlite3 *db, const char *table,
			       const char *columns)
{
	bulk->column_count = 1;
	for (const char *comma = columns; (comma = strchr(comma, ',')); comma++)
		bulk->column_count++;
	AUTO_FREE char *source = text_format("new_%s", table);
	/* OR FAIL spares SQLite a journal for the statement; a failure ends the transaction anyway.
	 */
	AUTO_FREE char *sql = text_format("INSERT OR FAIL INTO %s (%s) SELECT * FROM new_%s", table,
					  columns, table);
	if (!source || !sql)
		return error_no_memory();
	if (sqlite3_create_module(db, source, &source_module, bulk) != SQLITE_OK)
		return database_error(db);
	return database_prepare(db, sql, &bulk->statement);
}

struct error *bulk_insert_run(struct bulk_insert *bulk, const int64_t *values, size_t row_count)
{
	bulk->values = values;
	bulk->row_count = row_count;
	return statement_run(bulk->statement, NULL, 0);
}

void bulk_insert_close(struct bulk_insert *bulk)
{
	sqlite3_finalize(TAKE(bulk->statement));
}
