/*
 * The copy is a new database, filled value by value from the tables of the format. So free pages
 * and whatever a user has added cannot reach it.
 */
#include "store/redaction.h"

#include "base/draft.h"
#include "base/text.h"
#include "store/info_keys.h"
#include "store/reader_private.h"
#include "store/redaction_rules.h"
#include "store/schema.h"
#include "store/trace_file.h"

#define MAX_COLUMNS 64

struct copy {
	struct trace *original;
	struct aliases *aliases;
	sqlite3 *db;
	/* Of the table in hand. */
	sqlite3_stmt *insert;
	const struct redaction_rule *rules[MAX_COLUMNS];
};

/* SQLite lets any column hold text or bytes, so the value's type decides and not the column's. */
static struct error *bind_value(struct copy *copy, sqlite3_stmt *row, int column)
{
	int type = sqlite3_column_type(row, column), status;
	if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
		const char *text = column_text(row, column), *redacted;
		TRY(redact_text(copy->aliases, copy->rules[column], text ? text : "", &redacted));
		status =
			sqlite3_bind_text(copy->insert, column + 1, redacted, -1, SQLITE_TRANSIENT);
	} else {
		status = sqlite3_bind_value(copy->insert, column + 1,
					    sqlite3_column_value(row, column));
	}
	return status == SQLITE_OK ? NULL : database_error(copy->db);
}

static struct error *copy_row(void *target, sqlite3_stmt *row)
{
	struct copy *copy = target;
	for (int column = 0, count = sqlite3_column_count(row); column < count; column++)
		TRY(bind_value(copy, row, column));
	struct error *error = statement_run(copy->insert, NULL, 0);
	if (!error || sqlite3_errcode(copy->db) != SQLITE_CONSTRAINT)
		return error;
	struct error *explained = trace_damaged(copy->original, error->message);
	error_free(error);
	return explained;
}

static struct error *copy_table(struct copy *copy, const char *table)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *shape = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	char select[128], values[2 * MAX_COLUMNS + 128];
	snprintf(select, sizeof(select), "SELECT * FROM \"%.64s\"", table);
	TRY(database_prepare(copy->db, select, &shape));
	char *end = values + sprintf(values, "INSERT INTO \"%.64s\" VALUES ", table);
	for (int column = 0; column < MIN(sqlite3_column_count(shape), MAX_COLUMNS); column++) {
		const char *name = sqlite3_column_name(shape, column);
		if (!name)
			return error_no_memory();
		copy->rules[column] = redaction_rule_for(table, name);
		end = stpcpy(end, column ? ",?" : "(?");
	}
	stpcpy(end, ")");
	TRY(database_prepare(copy->db, values, &insert));
	copy->insert = insert;
	return trace_each_row(copy->original, select, copy_row, copy);
}

static struct error *copy_tables(struct copy *copy)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *tables = NULL;
	TRY(database_prepare(
		copy->db, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'info'",
		&tables));
	for (bool has_row;;) {
		TRY(statement_step(tables, &has_row));
		if (!has_row)
			return NULL;
		const char *table = column_text(tables, 0);
		TRY(table ? copy_table(copy, table) : error_no_memory());
	}
}

static struct error *copy_info(const struct copy *copy, const char *name)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	TRY(database_prepare(copy->db, "INSERT OR REPLACE INTO info VALUES (?, ?)", &insert));
	bool had_notes = false;
	vector_for_each(entry, &copy->original->facts.info) {
		bool is_number = known(entry->number);
		had_notes |= text_starts_with(entry->key, INFO_NOTE_PREFIX);
		if (info_is_harmless(entry->key, entry->text, is_number))
			TRY(STATEMENT_RUN(insert, SQL_TEXT(entry->key),
					  is_number ? SQL_NUMBER(entry->number) :
						      SQL_TEXT(entry->text)));
	}
	TRY(STATEMENT_RUN(insert, SQL_TEXT(INFO_NAME), SQL_TEXT(name)));
	TRY(STATEMENT_RUN(insert, SQL_TEXT(INFO_VERSION), SQL_TEXT(IOLEDGER_VERSION)));
	return STATEMENT_RUN(
		insert, SQL_TEXT(INFO_NOTE_PREFIX "redacted"),
		SQL_TEXT(
			had_notes ?
				"Every name is an alias. The original has notes on how to read it, which were left out." :
				"Every name is an alias."));
}

static struct error *fill(struct copy *copy, const struct trace_file *file, const char *name)
{
	TRY(trace_file_open(file, &copy->db));
	/* secure_delete zeroes the unused parts of pages, which come from the same heap as the
	 * names. */
	TRY(database_execute(copy->db, "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF;"
				       "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"));
	TRY(schema_migrate(copy->db, schema_steps, 0));
	TRY(database_execute(copy->db, "BEGIN"));
	TRY(copy_info(copy, name));
	TRY(copy_tables(copy));
	return database_execute(copy->db, "COMMIT");
}

struct error *trace_redact(struct trace *trace, struct aliases *aliases,
			   const struct redaction_target *target)
{
	__attribute__((cleanup(trace_file_release))) struct trace_file file = { 0 };
	TRY(trace_file_draft(&file, target->path, target->replace));
	note_draft(file.draft_path);
	struct copy copy = { trace, aliases };
	struct error *error = fill(&copy, &file, target->name);
	sqlite3_close_v2(copy.db);
	note_draft(NULL);
	return error ? error_wrap(error, "cannot make %s", target->path) :
		       trace_file_publish(&file);
}
