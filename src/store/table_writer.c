#include "store/table_writer.h"

#define MAX_GATHERED_ROWS 4096

struct source_table {
	sqlite3_vtab base;
	const struct table_writer *writer;
};

struct source_cursor {
	sqlite3_vtab_cursor base;
	const int64_t *row, *end;
	size_t column_count;
};

static int source_connect(sqlite3 *db, void *target, int argument_count,
			  const char *const *arguments, sqlite3_vtab **result, char **message)
{
	(void)argument_count, (void)arguments, (void)message;
	const struct table_writer *writer = target;
	sqlite3_str *text = sqlite3_str_new(db);
	for (size_t i = 0; i < writer->row_length; i++)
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
	table->writer = writer;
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
	const struct table_writer *writer = ((struct source_table *)base->pVtab)->writer;
	cursor->row = writer->values.items;
	cursor->end = cursor->row + writer->values.count;
	cursor->column_count = writer->row_length;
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

struct error *table_writer_open(struct table_writer *writer, sqlite3 *db, const char *table,
				const struct stored_field *fields)
{
	const struct stored_field *first = (writer->fields = fields) + 1;
	while (first[writer->row_length].name)
		writer->row_length++;
	char source[64];
	snprintf(source, sizeof(source), "new_%s", table);
	if (sqlite3_create_module(db, source, &source_module, writer) != SQLITE_OK)
		return database_error(db);

	/*
	 * SQLite appends faster when it is left to number the rows. OR FAIL spares it a journal for
	 * the statement; a failure ends the transaction anyway.
	 */
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendf(sql, "INSERT OR FAIL INTO %s ", table);
	for (const struct stored_field *field = first; field->name; field++)
		sqlite3_str_appendf(sql, "%c%s", field == first ? '(' : ',', field->name);
	sqlite3_str_appendf(sql, ") SELECT * FROM %s", source);
	TRY(database_prepare_built(db, sql, &writer->insert));

	sql = sqlite3_str_new(db);
	sqlite3_str_appendf(sql, "UPDATE %s SET", table);
	const char *joint = "";
	for (const struct stored_field *field = first; field->name; field++) {
		if (field->traits & FIELD_DERIVED)
			sqlite3_str_appendf(sql, "%s %s = ?", TAKE_VALUE(joint, ","), field->name);
	}
	sqlite3_str_appendall(sql, " WHERE id = ?");
	if (*joint)
		return database_prepare_built(db, sql, &writer->update);
	sqlite3_free(sqlite3_str_finish(sql));
	return NULL;
}

void table_writer_close(struct table_writer *writer)
{
	sqlite3_finalize(TAKE(writer->insert));
	sqlite3_finalize(TAKE(writer->update));
	vector_free(&writer->values);
}

struct error *table_writer_flush(struct table_writer *writer)
{
	if (!writer->values.count)
		return NULL;
	struct error *error = statement_run(writer->insert, NULL, 0);
	writer->inserted_id += TAKE_VALUE(writer->values.count, 0) / writer->row_length;
	return error;
}

struct error *table_writer_add(struct table_writer *writer, const int64_t *values)
{
	if (writer->values.count >= MAX_GATHERED_ROWS * writer->row_length)
		TRY(table_writer_flush(writer));
	TRY(vector_reserve(&writer->values, writer->values.count + writer->row_length));
	memcpy(writer->values.items + writer->values.count, values,
	       writer->row_length * sizeof(*values));
	writer->values.count += writer->row_length;
	return NULL;
}

struct error *table_writer_correct(struct table_writer *writer, int64_t id, const void *derived)
{
	struct sql_value values[IO_FIELD_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < writer->row_length; i++) {
		if (!(writer->fields[i + 1].traits & FIELD_DERIVED))
			continue;
		int64_t value;
		memcpy(&value, (const char *)derived + count * sizeof(value), sizeof(value));
		values[count++] = SQL_NUMBER(value);
		if (id > writer->inserted_id)
			writer->values
				.items[(id - writer->inserted_id - 1) * writer->row_length + i] =
				value;
	}
	values[count++] = SQL_NUMBER(id);
	return id > writer->inserted_id ? NULL : statement_run(writer->update, values, count);
}
