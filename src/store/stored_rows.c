/*
 * Where the file's pages cannot be read directly, rows reach C through an SQL function that the
 * query calls for each, which costs far less than stepping out of SQLite and fetching columns.
 */
#include "store/stored_rows.h"

#include "store/schema.h"

void bind_range(sqlite3_stmt *statement, struct id_range ids)
{
	sqlite3_reset(statement);
	sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":ioledger_first"),
			   ids.first);
	sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":ioledger_last"),
			   ids.last);
}

/* Format 1 kept a row's file in its context. */
static struct error *prepare_context_files(struct stored_rows *rows)
{
	struct trace *trace = rows->trace;
	if (!trace->context_files &&
	    !(trace->context_files = calloc(trace->facts.context_count, sizeof(int64_t))))
		return error_no_memory();
	return trace_blame(trace,
			   database_prepare(trace->db, "SELECT file FROM main.context WHERE id = ?",
					    &rows->find_file));
}

/* A context that is out of range is left to the visitor. */
static struct error *find_context_file(struct stored_rows *rows)
{
	struct trace *trace = rows->trace;
	int64_t context = rows->values[IO_CONTEXT];
	if ((uint64_t)context >= trace->facts.context_count)
		return NULL;
	int64_t *found = &trace->context_files[context];
	if (!*found) {
		AUTO(sqlite3_reset) sqlite3_stmt *find = rows->find_file;
		bool has_row;
		sqlite3_bind_int64(find, 1, context);
		TRY(trace_blame(trace, statement_step(find, &has_row)));
		*found = 1 + (has_row ? file_number(&trace->facts.file_numbers,
						    column_number(find, 0)) :
					0);
	}
	rows->values[IO_FILE] = *found - 1;
	return NULL;
}

static struct error *take_row(void *target)
{
	struct stored_rows *rows = target;
	struct error *error =
		rows->is_packed ? unpack_row(&rows->unpacker, rows->words, rows->values) : NULL;
	if (error)
		return trace_blame(rows->trace, error);
	if (rows->find_file)
		TRY(find_context_file(rows));
	else
		rows->values[IO_FILE] =
			file_number(&rows->trace->facts.file_numbers, rows->values[IO_FILE]);
	return rows->visit(rows->target);
}

/* Gives NULL, so that the query itself yields no rows. */
static void visit_function(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct stored_rows *rows = sqlite3_user_data(context);
	for (int i = 0; i < count; i++) {
		int64_t value = sqlite3_value_int64(arguments[i]);
		if (!value && sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			value = UNKNOWN;
		*rows->places[i] = value;
	}
	rows->error = take_row(rows);
	if (rows->error)
		sqlite3_result_error_code(context, SQLITE_ERROR);
}

static int set_visit_function(sqlite3 *db, struct stored_rows *rows)
{
	return sqlite3_create_function(db, "ioledger_visit", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
				       rows, rows ? visit_function : NULL, NULL, NULL);
}

static struct error *prepare_select(struct stored_rows *rows, const char *table,
				    const struct stored_field *fields, int64_t *const *places)
{
	sqlite3 *db = rows->trace->db;
	if (set_visit_function(db, rows) != SQLITE_OK)
		return database_error(db);
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendf(sql, "SELECT 1 FROM %s WHERE ioledger_visit(", table);
	for (size_t i = 0, count = 0; fields[i].name; i++) {
		if (!places[i])
			continue;
		sqlite3_str_appendf(sql, count ? ", %s" : "%s", fields[i].name);
		rows->places[count++] = places[i];
	}
	sqlite3_str_appendf(sql, ") AND id %s ORDER BY id%s",
			    rows->only_merged ? "IN (SELECT io FROM part WHERE io " IN_RANGE ")" :
						IN_RANGE,
			    rows->backwards ? " DESC" : "");
	struct error *error = database_prepare_built(db, sql, &rows->select);
	if (error)
		set_visit_function(db, NULL);
	return trace_blame(rows->trace, error);
}

struct error *stored_rows_open(struct stored_rows *rows)
{
	struct trace *trace = rows->trace;
	bool is_old = trace->facts.format < NEWEST_FORMAT;
	rows->is_packed = rows->table->is_packed && !is_old;
	const char *table = rows->is_packed ? PACKED_TABLE : rows->table->stored_name;
	const struct stored_field *fields = rows->is_packed ? word_fields : rows->table->fields;
	int64_t *places[IO_FIELD_COUNT] = { 0 };
	for (size_t i = 0; fields[i].name; i++)
		places[i] = rows->is_packed		     ? &rows->words[i] :
			    rows->fields & BIT(fields[i].id) ? &rows->values[fields[i].id] :
							       NULL;
	if (rows->is_packed)
		TRY(trace_blame(trace, unpacker_open(&rows->unpacker, trace->db, rows->fields)));
	/* The pages of format 1's calls hold guesses, which only its views correct. */
	if (!trace->is_settled || rows->only_merged || (is_old && !rows->table->is_default))
		return prepare_select(rows, table, fields, places);
	TRY(page_reader_open(&rows->pages, trace, table, fields, places));
	rows->pages.visit = take_row;
	rows->pages.target = rows;
	return is_old ? prepare_context_files(rows) : NULL;
}

void stored_rows_close(struct stored_rows *rows)
{
	unpacker_close(&rows->unpacker);
	sqlite3_finalize(rows->find_file);
	sqlite3_finalize(rows->select);
	if (rows->select)
		set_visit_function(rows->trace->db, NULL);
}

struct error *stored_rows_scan(struct stored_rows *rows, struct id_range ids)
{
	if (!rows->select)
		return page_reader_scan(&rows->pages, ids, rows->backwards);
	bool has_row;
	bind_range(rows->select, ids);
	struct error *error = statement_step(rows->select, &has_row);
	return error_first(TAKE(rows->error), trace_blame(rows->trace, error));
}
