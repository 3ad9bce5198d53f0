/* SQL that a user wrote: whole queries, and the conditions of --where. */
#include "base/suggest.h"
#include "base/text.h"
#include "store/reader.h"
#include "store/trace.h"

struct watcher {
	const char *view;				/* whose columns are meant */
	void (*uses)(void *target, const char *column); /* may be NULL */
	void *target;
	bool refused;
	column_reader *reads; /* may be NULL */
};

/* The table that a public view shows, however its name is spelt; or NULL. */
static const struct trace_table *table_of_view(const char *view)
{
	for (int i = 0; view && i < TABLE_COUNT; i++) {
		if (!sqlite3_stricmp(view, trace_tables[i].name) ||
		    !sqlite3_stricmp(view, table_part_view(&trace_tables[i]).text))
			return &trace_tables[i];
	}
	return NULL;
}

/* Whether a read of `table` is one of our views' own, and not the user's. */
static bool is_within_our_view(const char *view, const char *table)
{
	/* A temporary view of format 1 may have the name of the table that it reads. */
	return view && (table_of_view(view) || !sqlite3_stricmp(view, "file_io_link") ||
			!sqlite3_stricmp(view, "io_wait_link") ||
			!sqlite3_stricmp(view, "trace_info") || !sqlite3_stricmp(view, "io") ||
			!sqlite3_stricmp(view, table) || text_starts_with(view, "named_") ||
			text_starts_with(view, "format1_") || text_starts_with(table, "format1_"));
}

static bool is_harmless_pragma(const char *name)
{
	static const char *const names[] = { "table_info", "table_xinfo", "table_list",
					     "quick_check", "integrity_check" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (sqlite3_stricmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

static int authorize(void *target, int action, const char *first, const char *second,
		     const char *database, const char *view)
{
	(void)database;
	struct watcher *watcher = target;
	/* SQLite looks into the views of a query before it looks for the query's own columns. */
	const struct trace_table *shown = table_of_view(view);
	if (!watcher->uses && shown && !shown->is_default)
		watcher->view = shown->name;
	if (action == SQLITE_READ && watcher->reads) {
		bool is_ours = is_within_our_view(view, first);
		watcher->reads(watcher->target,
			       shown   ? shown->name :
			       is_ours ? view :
					 first,
			       is_ours ? "" : second);
	}
	if (action == SQLITE_READ && watcher->uses && strcmp(first, watcher->view) == 0)
		watcher->uses(watcher->target, second);
	/* These count as read-only to SQLite, but reach other files or end the snapshot. */
	if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
	    action == SQLITE_SAVEPOINT ||
	    (action == SQLITE_PRAGMA && second && !is_harmless_pragma(first))) {
		watcher->refused = true;
		return SQLITE_DENY;
	}
	return SQLITE_OK;
}

static struct error *unknown_column(struct trace *trace, const char *view, const char *name)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *all = NULL;
	TRY(database_select_all(trace->db, view, &all));
	struct suggestion suggestion = { .typed = name };
	for (int i = 0; i < sqlite3_column_count(all); i++) {
		const char *candidate = sqlite3_column_name(all, i);
		if (!candidate || strcmp(candidate, name) == 0)
			continue;
		suggestion_offer(&suggestion, candidate);
		/* The likeliest slip is to leave the unit off, as the command line does. */
		if (text_starts_with(candidate, name) &&
		    candidate + strlen(name) == strrchr(candidate, '_')) {
			suggestion.best = candidate;
			break;
		}
	}
	return suggestion_error(&suggestion, "column",
				"'ioledger columns' lists them, and text goes in single quotes");
}

static struct error *explain_refusal(struct trace *trace, const char *view)
{
	static const char no_column[] = "no such column: ";
	if (sqlite3_errcode(trace->db) != SQLITE_ERROR)
		return trace_blame(trace, database_error(trace->db));
	AUTO_FREE char *message = strdup(sqlite3_errmsg(trace->db));
	if (!message)
		return error_no_memory();
	if (text_starts_with(message, no_column))
		return unknown_column(trace, view, message + strlen(no_column));
	if (text_starts_with(message, "no such table"))
		return error_usage(
			"%s; the views are disk_io, disk_io_part, file_io, file_io_link, io_wait, io_wait_link and trace_info",
			message);
	return error_usage("%s", message);
}

static struct error *prepare_one(struct trace *trace, const char *sql, struct watcher *watcher,
				 sqlite3_stmt **statement)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *next = NULL;
	sqlite3_set_authorizer(trace->db, authorize, watcher);
	int status = sqlite3_prepare_v2(trace->db, sql, -1, statement, &sql);
	bool has_more = status == SQLITE_OK &&
			(sqlite3_prepare_v2(trace->db, sql, -1, &next, NULL) != SQLITE_OK || next);
	sqlite3_set_authorizer(trace->db, NULL, NULL);
	if (has_more)
		return error_usage("give one SQL statement at a time");
	if (watcher->refused || (*statement && !sqlite3_stmt_readonly(*statement)) ||
	    (status != SQLITE_OK && text_starts_with(sqlite3_errmsg(trace->db), "cannot modify")))
		return error_usage("SQL may only read the trace; use SELECT");
	if (status != SQLITE_OK)
		return explain_refusal(trace, watcher->view);
	if (!*statement)
		return error_usage("the query is empty; try 'SELECT * FROM disk_io LIMIT 5'");
	return NULL;
}

struct error *trace_check_condition(struct trace *trace, enum table_id table, const char *condition,
				    void (*uses)(void *target, const char *column), void *target)
{
	if (!condition[strspn(condition, " \t\r\n")])
		return error_usage("the condition is empty; try 'size_bytes > 4096'");
	/* With and without brackets, so that it is one whole expression wherever it is put. */
	static const char *const forms[] = { "SELECT 1 FROM %s WHERE (%s\n)",
					     "SELECT 1 FROM %s WHERE %s\n" };
	struct short_text name = table_part_view(&trace_tables[table]);
	const char *view = name.text;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
		AUTO_FREE char *sql = text_format(forms[i], view, condition);
		if (!sql)
			return error_no_memory();
		TRY(prepare_one(trace, sql, &(struct watcher){ view, uses, target }, &statement));
	}
	return NULL;
}

struct error *trace_columns_read(struct trace *trace, const char *sql, column_reader *reads,
				 void *target)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	return prepare_one(trace, sql,
			   &(struct watcher){ "disk_io", .target = target, .reads = reads },
			   &statement);
}

static struct cell column_cell(sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return (struct cell){ CELL_INTEGER,
				      .integer = sqlite3_column_int64(statement, column) };
	case SQLITE_FLOAT:
		return real_cell(sqlite3_column_double(statement, column));
	default:
		return text_cell(column_text(statement, column));
	}
}

static struct error *check_whole(sqlite3_stmt *statement, int column, struct cell cell)
{
	if (cell.type != CELL_TEXT ||
	    strlen(cell.text) == (size_t)sqlite3_column_bytes(statement, column))
		return NULL;
	return error_new("a value of %s holds a zero byte, which text cannot; select its hex()",
			 sqlite3_column_name(statement, column));
}

static struct error *step(struct trace *trace, sqlite3_stmt *statement, bool *has_row)
{
	struct error *error = statement_step(statement, has_row);
	return sqlite3_errcode(trace->db) == SQLITE_ERROR ? error : trace_blame(trace, error);
}

struct error *trace_run_sql(struct trace *trace, const char *sql, const struct row_sink *sink)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	bool has_row;
	TRY(prepare_one(trace, sql, &(struct watcher){ "disk_io" }, &statement));
	TRY(step(trace, statement, &has_row));
	int count = sqlite3_column_count(statement);
	if (!count)
		return error_usage("the statement gives no columns; use SELECT");
	AUTO_FREE struct field *fields = calloc(count, sizeof(*fields));
	AUTO_FREE struct cell *cells = calloc(count, sizeof(*cells));
	if (!fields || !cells)
		return error_no_memory();
	for (int i = 0; i < count; i++) {
		const char *name = sqlite3_column_name(statement, i);
		if (!name)
			return error_no_memory();
		fields[i] = (struct field){ .name = name, .title = name, .unit = UNIT_NONE };
	}
	TRY(sink->begin(sink->target, fields, count));
	while (has_row) {
		for (int i = 0; i < count; i++) {
			cells[i] = column_cell(statement, i);
			TRY(check_whole(statement, i, cells[i]));
		}
		TRY(sink->row(sink->target, &(struct row){ cells }));
		TRY(step(trace, statement, &has_row));
	}
	return NULL;
}
