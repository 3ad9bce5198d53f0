#include "store/trace.h"

#include "store/sql_functions.h"

struct error *harden_connection(sqlite3 *db)
{
	if (sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL) != SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL) != SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) != SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL) != SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL) != SQLITE_OK ||
	    sqlite3_drop_modules(db, (const char *[]){ "json_each", "json_tree", NULL }) !=
		    SQLITE_OK)
		return database_error(db);
	TRY(database_execute(db, "PRAGMA cell_size_check = ON"));
	return add_sql_functions(db);
}

struct error *trace_damaged(const struct trace *trace, const char *how)
{
	if (trace->facts.missing_log)
		return error_new("%s is damaged or cut short (%s), and %s is missing; copy both "
				 "from where they were made",
				 trace->facts.path, how, trace->facts.missing_log);
	return error_new("%s is damaged or cut short (%s); copy it again from where it was made",
			 trace->facts.path, how);
}

struct error *trace_blame(const struct trace *trace, struct error *error)
{
	if (!error)
		return NULL;
	if (error->kind != ERROR_DAMAGED)
		return error_wrap(error, "cannot read %s", trace->facts.path);
	struct error *explained = trace_damaged(trace, error->message);
	error_free(error);
	return explained;
}

struct error *trace_each_row(const struct trace *trace, const char *sql, row_callback *take,
			     void *target)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	TRY(trace_blame(trace, database_prepare(trace->db, sql, &statement)));
	for (bool has_row;;) {
		TRY(trace_blame(trace, statement_step(statement, &has_row)));
		if (!has_row)
			return NULL;
		TRY(take(target, statement));
	}
}

struct table_copy {
	const struct trace *trace;
	const char *table;
	sqlite3_stmt *insert;
	text_rewriter *rewrite;
	void *target;
};

/* SQLite lets any column hold text or bytes, so the value's type decides and not the column's. */
static struct error *bind_value(const struct table_copy *copy, sqlite3_stmt *row, int column)
{
	int type = sqlite3_column_type(row, column), status;
	if (copy->rewrite && (type == SQLITE_TEXT || type == SQLITE_BLOB)) {
		struct text_place place = { copy->table, sqlite3_column_name(row, column),
					    column_number(row, 0) };
		const char *text = column_text(row, column);
		text = text ? text : "";
		TRY(place.column ? copy->rewrite(copy->target, &place, &text) : error_no_memory());
		status = sqlite3_bind_text(copy->insert, column + 1, text, -1, SQLITE_TRANSIENT);
	} else {
		status = sqlite3_bind_value(copy->insert, column + 1,
					    sqlite3_column_value(row, column));
	}
	return status == SQLITE_OK ? NULL : database_error(sqlite3_db_handle(copy->insert));
}

static struct error *copy_row(void *target, sqlite3_stmt *row)
{
	const struct table_copy *copy = target;
	for (int column = 0, count = sqlite3_column_count(row); column < count; column++)
		TRY(bind_value(copy, row, column));
	struct error *error = statement_run(copy->insert, NULL, 0);
	if (!error || sqlite3_errcode(sqlite3_db_handle(copy->insert)) != SQLITE_CONSTRAINT)
		return error;
	struct error *explained = trace_damaged(copy->trace, error->message);
	error_free(error);
	return explained;
}

struct error *trace_copy_table(const struct trace *trace, sqlite3 *db, const char *table,
			       text_rewriter *rewrite, void *target)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *shape = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	TRY(database_select_all(db, table, &shape));
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (?", table);
	for (int column = 1; column < sqlite3_column_count(shape); column++)
		sqlite3_str_appendall(sql, ",?");
	sqlite3_str_appendall(sql, ")");
	TRY(database_prepare_built(db, sql, &insert));
	return trace_each_row(trace, sqlite3_sql(shape), copy_row,
			      &(struct table_copy){ trace, table, insert, rewrite, target });
}
