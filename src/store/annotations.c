/* The one change that can be made to a finished trace. */
#include "store/reader.h"
#include "store/replacement.h"

enum statement {
	CLEAR_REQUEST,
	CLEAR_PARTS,
	CLEAR_PART,
	SET_REQUEST,
	SET_PART,
	COPY_TO_PARTS,
	STATEMENT_COUNT,
};

static const char *const statement_sql[STATEMENT_COUNT] = {
	[CLEAR_REQUEST] = "DELETE FROM annotation WHERE io = ?",
	[CLEAR_PARTS] = "DELETE FROM part_annotation WHERE io = ?",
	[CLEAR_PART] = "DELETE FROM part_annotation WHERE io = ? AND before_bytes = ?",
	[SET_REQUEST] = "INSERT OR REPLACE INTO annotation VALUES (?,?)",
	[SET_PART] = "INSERT OR REPLACE INTO part_annotation VALUES (?,?,?)",
	[COPY_TO_PARTS] = ("INSERT OR REPLACE INTO part_annotation SELECT io, before_bytes, note "
			   "FROM annotation JOIN part USING (io) WHERE io = ?"),
};

/* Parts that have come to agree share their request's note again. One text may have several ids. */
static const char tidy_sql[] =
	"INSERT OR REPLACE INTO annotation SELECT io, min(note) "
	"FROM part_annotation a CROSS JOIN note ON note.id = a.note GROUP BY io "
	"HAVING min(text) = max(text) AND count(*) = (SELECT count(*) FROM part WHERE part.io = a.io);"
	"DELETE FROM part_annotation WHERE io IN (SELECT io FROM annotation);"
	"DELETE FROM note WHERE id NOT IN "
	"(SELECT note FROM annotation UNION SELECT note FROM part_annotation)";

struct annotator {
	sqlite3_stmt *statements[STATEMENT_COUNT];
	int64_t note; /* UNKNOWN to clear */
};

static void annotator_free(struct annotator *annotator)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(annotator->statements[i]);
}

static struct error *annotate_part(const struct annotator *annotator, const struct part_id *part)
{
	sqlite3_stmt *const *statements = annotator->statements;
	const struct sql_value io = SQL_NUMBER(part->io_id), note = SQL_NUMBER(annotator->note),
			       before = SQL_NUMBER(part->before_bytes);
	if (!known(part->before_bytes)) {
		TRY(STATEMENT_RUN(statements[CLEAR_PARTS], io));
		return known(annotator->note) ? STATEMENT_RUN(statements[SET_REQUEST], io, note) :
						STATEMENT_RUN(statements[CLEAR_REQUEST], io);
	}
	TRY(STATEMENT_RUN(statements[COPY_TO_PARTS], io));
	TRY(STATEMENT_RUN(statements[CLEAR_REQUEST], io));
	return known(annotator->note) ? STATEMENT_RUN(statements[SET_PART], io, before, note) :
					STATEMENT_RUN(statements[CLEAR_PART], io, before);
}

static struct error *add_note(sqlite3 *db, const char *text, int64_t *id)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
	TRY(database_prepare(db, "INSERT INTO note (text) VALUES (?)", &insert));
	TRY(STATEMENT_RUN(insert, SQL_TEXT(text)));
	*id = sqlite3_last_insert_rowid(db);
	return NULL;
}

struct change {
	const struct part_id *parts;
	size_t count;
	const char *text;
};

static struct error *annotate(void *target, sqlite3 *db)
{
	const struct change *change = target;
	__attribute__((cleanup(annotator_free))) struct annotator annotator = { .note = UNKNOWN };
	for (int i = 0; i < STATEMENT_COUNT; i++)
		TRY(database_prepare(db, statement_sql[i], &annotator.statements[i]));
	if (change->text)
		TRY(add_note(db, change->text, &annotator.note));
	for (size_t i = 0; i < change->count; i++)
		TRY(annotate_part(&annotator, &change->parts[i]));
	return database_execute(db, tidy_sql);
}

struct error *trace_annotate(struct trace *trace, const struct part_id *parts, size_t count,
			     const char *text)
{
	return trace_replace(trace, annotate, &(struct change){ parts, count, text });
}
