/*
 * The copy is a new database, filled value by value from the tables of the format. So free pages
 * and whatever a user has added cannot reach it.
 */
#include "store/redaction.h"

#include "base/draft.h"
#include "base/text.h"
#include "store/info_keys.h"
#include "store/kernel_text.h"
#include "store/redaction_rules.h"
#include "store/schema.h"
#include "store/trace.h"
#include "store/trace_file.h"
#include "store/upgrade.h"

struct copy {
	struct trace *original;
	struct aliases *aliases;
	const struct kernel_rows *kernel; /* NULL unless its names are kept */
	sqlite3 *db;
};

static struct error *redact(void *target, const struct text_place *place, const char **text)
{
	const struct copy *copy = target;
	bool done = false;
	if (copy->kernel)
		TRY(keep_kernel_text(copy->kernel, copy->aliases, place, text, &done));
	return done ? NULL : redact_text(copy->aliases, place->table, place->column, text);
}

static struct error *copy_table(void *target, sqlite3_stmt *row)
{
	const struct copy *copy = target;
	const char *table = column_text(row, 0);
	return table ? trace_copy_table(copy->original, copy->db, table, redact, target) :
		       error_no_memory();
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
	char note[200];
	snprintf(note, sizeof(note), "Every name is an alias%s.%s",
		 copy->kernel ? ", except those of the kernel's threads and functions" : "",
		 had_notes ? " The original has notes on how to read it, which were left out." :
			     "");
	return STATEMENT_RUN(insert, SQL_TEXT(INFO_NOTE_PREFIX "redacted"), SQL_TEXT(note));
}

static struct error *fill(struct copy *copy, const struct trace_file *file, const char *name)
{
	TRY(trace_file_open(file, &copy->db));
	/* secure_delete zeroes the unused parts of pages, which come from the same heap as the
	 * names. */
	TRY(database_execute(copy->db, "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF;"
				       "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"));
	TRY(schema_create(copy->db));
	TRY(database_execute(copy->db, "BEGIN"));
	TRY(copy_info(copy, name));
	/* The histograms of segment_total could hold any bytes, and queries can do without. */
	TRY(database_each_row(copy->db,
			      "SELECT name FROM sqlite_schema WHERE type = 'table' "
			      "AND name NOT IN ('info', 'segment_total')",
			      copy_table, copy));
	if (copy->original->facts.format < NEWEST_FORMAT)
		TRY(upgrade_pack_rows(copy->original, copy->db));
	return database_execute(copy->db, "COMMIT");
}

struct error *trace_redact(struct trace *trace, struct aliases *aliases,
			   const struct redaction_target *target)
{
	__attribute__((cleanup(kernel_rows_free))) struct kernel_rows kernel = { 0 };
	if (target->keeps_kernel)
		TRY(kernel_rows_find(&kernel, trace));
	__attribute__((cleanup(trace_file_release))) struct trace_file file = { 0 };
	TRY(trace_file_draft(&file, target->path, target->replace));
	note_draft(file.draft_path);
	struct copy copy = { trace, aliases, target->keeps_kernel ? &kernel : NULL };
	struct error *error = fill(&copy, &file, target->name);
	sqlite3_close_v2(copy.db);
	note_draft(NULL);
	return error ? error_wrap(error, "cannot make %s", target->path) :
		       trace_file_publish(&file);
}
